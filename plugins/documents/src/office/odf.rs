//! OpenDocument texts, presentations and spreadsheets.

use std::collections::BTreeMap;

use super::marks::{Mark, Notes};
use super::package::Package;
use super::sheet::{self, Sheet};
use super::xml::{Node, Xml};
use crate::markdown::{comment, slide_start};

/// How many styles a style may be based on, in case they form a ring.
const LONGEST_CHAIN: usize = 16;

const TEXT: &str = "xmlns='urn:oasis:names:tc:opendocument:xmlns:text:1.0'";
const DRAWING: &str = "xmlns='urn:oasis:names:tc:opendocument:xmlns:drawing:1.0'";

const SHAPES: [&str; 9] =
    ["frame", "g", "custom-shape", "rect", "ellipse", "polygon", "line", "connector", "caption"];

struct Styles<'a>(BTreeMap<String, Node<'a>>);

impl<'a> Styles<'a> {
    /// A later part's style takes the place of an earlier one's.
    fn of(parts: &[&'a Xml]) -> Self {
        let styles = parts.iter().flat_map(|xml| xml.root().all("style"));
        Self(styles.filter_map(|it| Some((it.attr("name")?, it))).collect())
    }

    fn property(&self, node: Node, name: &str) -> Option<String> {
        let style = self.0.get(&node.attr("style-name")?);
        let chain = std::iter::successors(style, |it| self.0.get(&it.attr("parent-style-name")?));
        chain.take(LONGEST_CHAIN).find_map(|style| style.children().find_map(|it| it.attr(name)))
    }
}

pub fn prepare(package: &mut Package) -> Option<()> {
    let (content, shared) = (package.read("content.xml")?, package.read("styles.xml"));
    let shared = shared.or_else(|| Xml::parse(String::new()))?;
    mark_text(&content, &Styles::of(&[&shared, &content]));
    mark_text(&shared, &Styles::of(&[&shared]));
    // Comments and deletions are moved with their marks.
    let (content, shared) = (content.settled(), shared.settled());
    let styles = Styles::of(&[&shared, &content]);
    for margin in shared.root().all("master-page").flat_map(Node::children) {
        let is_margin = ["header", "footer"].iter().any(|it| margin.name().starts_with(it));
        if is_margin && !margin.has("display", &["false"]) {
            package.notes.margin(margin.name(), &margin.line(is_fixed_text));
        }
    }
    let body = content.root().first("body")?;
    for object in body.all("object") {
        let folder = object.attr("href").unwrap_or_default();
        let part = package.bytes(&format!("{}/content.xml", folder.trim_start_matches("./")));
        if part.is_some_and(|it| memchr::memmem::find(&it, b"office:body").is_some()) {
            package.notes.open_with(super::OBJECTS_LEFT_OUT.into());
        }
    }
    match body.child("spreadsheet") {
        Some(sheets) => prepare_sheets(sheets, &styles, &mut package.notes),
        None => prepare_text(body, &styles, &mut package.notes),
    }
    package.write("content.xml", &content);
    Some(())
}

fn is_in_paragraph(node: Node) -> bool {
    let mut around = node.ancestors().map(Node::name);
    let nearest = around.find(|it| matches!(*it, "p" | "h" | "annotation") || SHAPES.contains(it));
    matches!(nearest, Some("p" | "h"))
}

fn line(node: Node) -> String {
    node.line(|text| is_in_paragraph(text) && !text.is_within("change-info"))
}

/// A field in a header holds only a sample of what is printed.
fn is_fixed_text(text: Node) -> bool {
    let fields = ["page-number", "page-count", "sheet-name", "title", "date", "time"];
    is_in_paragraph(text) && !fields.contains(&text.parent().name())
}

fn changes(root: Node<'_>) -> BTreeMap<String, Node<'_>> {
    root.all("changed-region").filter_map(|it| Some((it.attr("id")?, it))).collect()
}

fn mark_text(xml: &Xml, styles: &Styles) {
    let (changes, mut change) = (changes(xml.root()), None);
    for node in xml.root().descendants() {
        match node.name() {
            "change-start" => {
                let region = node.attr("change-id").and_then(|id| changes.get(&id));
                let kind = |name, mark| region?.child(name).map(|_| mark);
                change = kind("insertion", Mark::Inserted).or(kind("deletion", Mark::Deleted));
            }
            "change-end" => change = None,
            "" if is_in_paragraph(node) && !node.is_within("math") => {
                let inline = node.ancestors().take_while(|it| !matches!(it.name(), "p" | "h"));
                let around = || node.ancestors().find(|it| matches!(it.name(), "p" | "h"));
                let layers = Vec::from_iter(inline.chain(around()));
                let property = |name| layers.iter().find_map(|it| styles.property(*it, name));
                let hidden = property("display").filter(|it| it == "none").map(|_| Mark::Hidden);
                let position = property("text-position").and_then(|it| Mark::positioned(&it));
                // The converter knows a line through text only by its style.
                let struck = property("text-line-through-type")
                    .filter(|it| it != "none" && property("text-line-through-style").is_none());
                let marks = [change, hidden, struck.map(|_| Mark::Struck), position];
                node.mark(&Vec::from_iter(marks.into_iter().flatten()));
            }
            _ => {}
        }
    }
}

fn prepare_text(body: Node, styles: &Styles, notes: &mut Notes) {
    let (changes, mut slide) = (changes(body), 0);
    let paragraph = |text: &str| format!("<p {TEXT}>{text}</p>");
    let frame = |text| format!("<frame {DRAWING}><text-box>{text}</text-box></frame>");
    for node in body.descendants().filter(|it| !it.is_within("tracked-changes")) {
        let put = |text: String| match node.parent().name() {
            "page" => node.replace(&frame(paragraph(&text))),
            _ if is_in_paragraph(node) => node.replace(&text),
            _ => node.replace(&paragraph(&text)),
        };
        match node.name() {
            "annotation" => {
                let author = node.child("creator").map(Node::text);
                let place = if slide > 0 { format!("slide {slide}") } else { String::new() };
                let space = if is_in_paragraph(node) { " " } else { "" };
                put(notes.place(format!("{space}{}", comment(&place, author, &line(node)))));
            }
            "change" => {
                let region = node.attr("change-id").and_then(|id| changes.get(&id));
                if let Some(deleted) = region.map(|it| line(*it)).filter(|it| !it.is_empty()) {
                    let (open, close) = Mark::around(&[Mark::Deleted]);
                    put(format!("{open}{}{close}", quick_xml::escape::escape(deleted)));
                }
            }
            "page" => {
                slide += 1;
                let is_hidden =
                    styles.property(node, "visibility").is_some_and(|it| it == "hidden");
                let note = paragraph(&notes.place(slide_start(slide, is_hidden)));
                node.surround(&format!("<page {DRAWING}>{}</page>", frame(note)), "");
            }
            "header-decl" | "footer-decl" | "date-time-decl" => {
                notes.margin(node.name(), &node.text());
            }
            "frame" if node.has("class", &["header", "footer"]) => {
                notes.margin(&node.attr("class").unwrap_or_default(), &line(node));
            }
            "ruby-text" => node.surround("(", ")"),
            // The converter passes over these, and runs a shape's paragraphs together.
            "table-index" | "object-index" | "user-index" | "numbered-paragraph" => {
                node.rename("section");
            }
            "p" if SHAPES.contains(&node.parent().name()) => node.surround(" ", " "),
            name if SHAPES.contains(&name)
                && matches!(node.parent().name(), "text" | "section") =>
            {
                node.surround(&format!("<p {TEXT}>"), "</p>");
            }
            _ => {}
        }
    }
}

fn prepare_sheets(sheets: Node, styles: &Styles, notes: &mut Notes) {
    let tables: Vec<_> = sheets.children().filter(|it| it.name() == "table").collect();
    for table in &tables {
        let is_hidden = styles.property(*table, "display").is_some_and(|it| it == "false");
        let mut sheet = Sheet::new(table.attr("name").unwrap_or_default(), is_hidden);
        prepare_cells(*table, styles, &mut sheet, notes);
        let heading = sheet.heading(tables.len() == 1, notes);
        table.set_attributes(&[(&format!("{}name", table.prefix()), &heading)]);
    }
}

fn prepare_cells(table: Node, styles: &Styles, sheet: &mut Sheet, notes: &mut Notes) {
    // The first and last that the latest element stands for.
    let (mut rows, mut columns) = ((0, 0), (0, 0));
    for node in table.descendants() {
        let after = |(_, last): (i64, i64), repeats| {
            (last + 1, last + node.number(repeats).unwrap_or(1).clamp(1, 1 << 24))
        };
        let is_hidden = || node.has("visibility", &["collapse", "filter"]);
        match node.name() {
            "table-column" => {
                columns = after(columns, "number-columns-repeated");
                sheet.hidden_columns.extend(is_hidden().then_some(columns));
            }
            "table-row" => {
                (rows, columns) = (after(rows, "number-rows-repeated"), (0, 0));
                sheet.hidden_rows.extend(is_hidden().then_some(rows));
            }
            "table-cell" | "covered-table-cell" => {
                columns = after(columns, "number-columns-repeated");
                if node.child("p").is_some() {
                    let property = |name| styles.property(node, name);
                    let struck = property("text-line-through-style").filter(|it| it != "none");
                    let position = property("text-position").and_then(|it| Mark::positioned(&it));
                    let marks = struck.map(|_| Mark::Struck).into_iter().chain(position);
                    sheet.marked.extend(marks.map(|mark| (mark, (rows.0, columns.0))));
                } else if let (Some(formula), None) =
                    (node.attr("formula"), node.attr("value-type"))
                {
                    let token = sheet::uncalculated(formula.trim_start_matches("of:"), notes);
                    let cell = format!("{}{}", node.prefix(), node.name());
                    let repeats =
                        format!("number-columns-repeated='{}'", columns.1 - columns.0 + 1);
                    node.replace(&format!("<{cell} {repeats}><p {TEXT}>{token}</p></{cell}>"));
                }
            }
            "annotation" => {
                let author = node.child("creator").map(Node::text);
                sheet.comment(&sheet::address((rows.0, columns.0)), author, &line(node));
            }
            name if SHAPES.contains(&name) && node.parent().name() != "g" => {
                sheet.drawing(&line(node));
            }
            _ => {}
        }
    }
}
