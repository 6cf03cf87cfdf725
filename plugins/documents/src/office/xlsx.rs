//! Excel files.

use super::marks::{Mark, Notes};
use super::package::Package;
use super::sheet::{self, Cell, Sheet};
use super::xml::{Node, Xml};
use super::{ooxml, pptx};

const TRUE: &[&str] = &["1", "true"];

#[derive(Default)]
struct Workbook {
    /// The marks of each cell style's font.
    styles: Vec<Vec<Mark>>,
    strings: Vec<Text>,
    /// A library that cannot calculate stores 0 for each formula, and asks for a recalculation.
    has_false_zeros: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Text {
    Empty,
    InCellFont,
    InOwnFonts,
}

pub fn prepare(package: &mut Package) -> Option<()> {
    let main = package.main_part("xl/workbook.xml");
    let (xml, relations) = (package.read(&main)?, package.relations(&main));
    let has_false_zeros =
        xml.root().first("calcPr").is_some_and(|it| it.has("fullCalcOnLoad", TRUE));
    let mut workbook = Workbook { has_false_zeros, ..Workbook::default() };
    for styles in package.read_all(&relations, "styles") {
        let list =
            |name, item| styles.root().first(name).into_iter().flat_map(move |it| it.all(item));
        let fonts: Vec<_> = list("fonts", "font").map(marks).collect();
        let font = |style: Node| fonts.get(style.number("fontId")? as usize).cloned();
        workbook.styles = list("cellXfs", "xf").map(|it| font(it).unwrap_or_default()).collect();
    }
    for shared in relations.iter().filter(|it| it.kind == "sharedStrings") {
        let Some(strings) = package.read(&shared.part) else { continue };
        workbook.strings = strings.root().all("si").map(mark_text).collect();
        package.write(&shared.part, &strings);
    }
    let entries: Vec<_> = xml.root().first("sheets")?.all("sheet").collect();
    for entry in &entries {
        let id = entry.attr(":id");
        let Some(relation) = relations.iter().find(|it| Some(&it.id) == id.as_ref()) else {
            continue;
        };
        let is_hidden = entry.has("state", &["hidden", "veryHidden"]);
        let mut sheet = Sheet::new(entry.attr("name").unwrap_or_default(), is_hidden);
        if let Some(cells) = package.read(&relation.part) {
            prepare_sheet(&cells, &workbook, &mut sheet, &mut package.notes);
            package.write(&relation.part, &cells);
        }
        read_attachments(package, &relation.part, &mut sheet);
        let heading = sheet.heading(entries.len() == 1, &mut package.notes);
        let space = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        entry.set_attributes(&[("name", &heading), ("xmlns:r", space), ("r:id", &relation.id)]);
    }
    package.write(&main, &xml);
    Some(())
}

fn marks(font: Node) -> Vec<Mark> {
    let position = font.child("vertAlign").and_then(|it| Mark::positioned(&it.attr("val")?));
    ooxml::is_on(font.child("strike")).then_some(Mark::Struck).into_iter().chain(position).collect()
}

fn mark_text(string: Node) -> Text {
    let mut kind = Text::Empty;
    for text in string.all("t").filter(|it| it.children().next().is_some()) {
        let font = text.parent().child("rPr");
        text.mark(&font.map(marks).unwrap_or_default());
        if kind != Text::InCellFont {
            kind = if font.is_some() { Text::InOwnFonts } else { Text::InCellFont };
        }
    }
    kind
}

fn prepare_sheet(xml: &Xml, workbook: &Workbook, sheet: &mut Sheet, notes: &mut Notes) {
    let (mut row, mut column) = (0, 0);
    for node in xml.root().descendants() {
        match node.name() {
            "col" if node.has("hidden", TRUE) => {
                sheet.hidden_columns.extend(node.number("min").zip(node.number("max")));
                node.set_attributes(&[]);
            }
            "row" if node.parent().name() == "sheetData" => {
                (row, column) = (node.number("r").unwrap_or(row + 1), 0);
                if node.has("hidden", TRUE) {
                    sheet.hidden_rows.push((row, row));
                    node.set_attributes(&[("r", &row.to_string())]);
                }
            }
            "c" => {
                let cell = node.attr("r").and_then(|it| sheet::cell_at(&it));
                let cell = cell.unwrap_or((row, column + 1));
                column = cell.1;
                let text = prepare_cell(node, cell, workbook, notes);
                if text != Text::Empty {
                    let marks = workbook.styles.get(node.number("s").unwrap_or(0) as usize);
                    sheet.fill(cell, marks.filter(|_| text == Text::InCellFont));
                }
            }
            "mergeCell" => {
                let range = node.attr("ref").unwrap_or_default();
                let (from, to) = range.split_once(':').unwrap_or_default();
                sheet.merged.extend(sheet::cell_at(from).zip(sheet::cell_at(to)));
            }
            _ if node.parent().name() == "headerFooter" => {
                notes.margin(node.name(), &sheet::without_codes(&node.text()));
            }
            _ => {}
        }
    }
}

fn prepare_cell(node: Node, cell: Cell, workbook: &Workbook, notes: &mut Notes) -> Text {
    if let Some(string) = node.child("is") {
        return mark_text(string);
    }
    let (value, kind) = (node.child("v").map(Node::text), node.attr("t"));
    let is_stored = match value.as_deref() {
        None => false,
        Some("") => kind.as_deref() == Some("str"),
        Some(value) => value != "0" || !workbook.has_false_zeros,
    };
    if let Some(formula) = node.child("f").filter(|_| !is_stored) {
        let formula = Some(formula.text()).filter(|it| !it.is_empty());
        let token = sheet::uncalculated(formula.as_deref().unwrap_or("(filled in)"), notes);
        let (x, address) = (node.prefix(), sheet::address(cell));
        node.replace(&format!("<{x}c r='{address}' t='str'><{x}v>{token}</{x}v></{x}c>"));
        return Text::InCellFont;
    }
    match value.filter(|it| !it.is_empty()) {
        None => Text::Empty,
        Some(index) if kind.as_deref() == Some("s") => {
            let string = index.trim().parse().ok().and_then(|it: usize| workbook.strings.get(it));
            string.copied().unwrap_or(Text::InCellFont)
        }
        Some(_) => Text::InCellFont,
    }
}

fn read_attachments(package: &mut Package, part: &str, sheet: &mut Sheet) {
    let relations = package.relations(part);
    for xml in package.read_all(&relations, "comments") {
        xml.root().all("comment").for_each(|it| _ = mark_text(it));
        let xml = xml.settled();
        let authors: Vec<_> = xml.root().all("author").map(Node::text).collect();
        for it in xml.root().all("comment") {
            let author = it.number("authorId").and_then(|id| authors.get(id as usize).cloned());
            sheet.comment(&it.attr("ref").unwrap_or_default(), author, &ooxml::line(it));
        }
    }
    for xml in package.read_all(&relations, "drawing") {
        pptx::mark_runs(&xml);
        let xml = xml.settled();
        xml.root().all("txBody").for_each(|it| sheet.drawing(&ooxml::line(it)));
        xml.root().all("chart").for_each(|_| sheet.drawing(sheet::CHART));
    }
}
