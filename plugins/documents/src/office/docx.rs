//! Word files.

use std::collections::BTreeMap;

use quick_xml::escape::escape;

use super::marks::Mark;
use super::package::{Package, Relation};
use super::xml::{Node, Xml};
use super::{ooxml, pptx};
use crate::markdown::comment;

/// How many styles a style may be based on, in case they form a ring.
const LONGEST_CHAIN: usize = 16;

/// The Symbol font, from code 0x20 and from 0xA0.
const SYMBOLS: [(u32, &str); 2] = [
    (
        0x20,
        " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
    ),
    (0xa0, "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑"),
];

type ById<T> = BTreeMap<String, T>;

pub fn prepare(package: &mut Package) -> Option<()> {
    let main = package.main_part("word/document.xml");
    let relations = package.relations(&main);
    let styles = package.read_all(&relations, "styles");
    let styles = styles.iter().flat_map(|xml| xml.root().all("style"));
    let styles: ById<_> = styles.filter_map(|it| Some((it.attr("styleId")?, it))).collect();
    let mut comments = ById::new();
    for kind in ["header", "footer", "comments"] {
        for xml in package.read_all(&relations, kind) {
            mend(&xml, &styles, &comments);
            let xml = xml.settled();
            if kind != "comments" {
                package.notes.margin(kind, &ooxml::line(xml.root()));
            }
            for it in xml.root().all("comment") {
                let note = format!(" {}", comment("", it.attr("author"), &ooxml::line(it)));
                comments.insert(it.attr("id").unwrap_or_default(), package.notes.place(note));
            }
        }
    }
    let notes = relations.iter().filter(|it| matches!(&*it.kind, "footnotes" | "endnotes"));
    for part in notes.map(|it| &it.part).chain([&main]) {
        let Some(xml) = package.read(part) else { continue };
        mend(&xml, &styles, &comments);
        keep_fragments(&xml, &package.relations(part));
        if xml.root().first("altChunk").is_some() {
            package.notes.open_with("[Another file is embedded as text, and is not shown.]".into());
        }
        package.write(part, &xml);
    }
    pptx::prepare_drawings(package, &relations);
    Some(())
}

fn mend(xml: &Xml, styles: &ById<Node>, comments: &ById<String>) {
    for node in xml.root().descendants() {
        let (w, parent) = (node.prefix(), node.parent());
        let put = |text: &str| {
            let (open, close) = Mark::around(&marks(parent, styles));
            node.replace(&format!("<{w}t>{open}{}{close}</{w}t>", escape(text)));
        };
        match node.name() {
            "t" if node.is_within("oMath") => {}
            "t" if has_symbol_font(parent) => {
                put(&node
                    .text()
                    .chars()
                    .map(|c| in_symbol_font(c.into()).unwrap_or(c))
                    .collect::<String>());
            }
            "t" => node.mark(&marks(parent, styles)),
            "fldChar" => {
                if let Some(answer) = node.child("ffData").and_then(form_answer) {
                    node.surround(&format!("<{w}t>{}</{w}t>", escape(answer)), "");
                }
            }
            "delText" => put(&node.text()),
            // The converter reads insertions, and passes over deletions.
            "del" | "moveFrom" if !node.is_within("oMath") => node.rename("ins"),
            "noBreakHyphen" => put("-"),
            "sym" => put(&symbol(node).map_or("[symbol]".into(), String::from)),
            "ruby" => {
                let part = |name| node.child(name).map(ooxml::line).unwrap_or_default();
                put(&format!("{}({})", part("rubyBase"), part("rt")));
            }
            "commentReference" => {
                if let Some(token) = node.attr("id").and_then(|id| comments.get(&id)) {
                    node.replace(&format!("<{w}t>{token}</{w}t>"));
                }
            }
            // It also passes over the rows in a content control.
            "sdt" | "sdtContent" | "customXml" if holds_rows(node) => node.retag("", ""),
            _ => {}
        }
    }
}

/// Word stores what follows a link's `#` apart, where the converter does not look.
fn keep_fragments(xml: &Xml, relations: &[Relation]) {
    for link in xml.root().all("hyperlink") {
        let Some((fragment, id)) = link.attr("anchor").zip(link.attr(":id")) else { continue };
        let Some(relation) = relations.iter().find(|it| it.id == id) else { continue };
        let address = relation.target.split('#').next().unwrap_or_default();
        let url = format!("{address}#{fragment}").replace('\\', r"\\").replace('"', "%22");
        let (w, field) = (link.prefix(), escape(format!("HYPERLINK \"{url}\"")));
        link.retag(&format!("<{w}fldSimple {w}instr='{field}'>"), &format!("</{w}fldSimple>"));
    }
}

/// A form's check box or list, whose state is not stored as text.
fn form_answer(field: Node) -> Option<String> {
    if let Some(it) = field.child("checkBox") {
        let is_checked = ooxml::is_on(it.child("checked").or(it.child("default")));
        return Some(if is_checked { "☒" } else { "☐" }.into());
    }
    let list = field.child("ddList")?;
    let chosen = list.child("result").or(list.child("default")).and_then(|it| it.number("val"));
    list.all("listEntry").nth(chosen.unwrap_or(0) as usize)?.attr("val")
}

fn has_symbol_font(run: Node) -> bool {
    let fonts = run.child("rPr").and_then(|it| it.child("rFonts"));
    fonts.is_some_and(|it| it.has("ascii", &["Symbol"]))
}

fn holds_rows(control: Node) -> bool {
    let mut around = control.ancestors().map(Node::name);
    around.find(|name| !matches!(*name, "sdt" | "sdtContent" | "customXml")) == Some("tbl")
}

fn marks(run: Node, styles: &ById<Node>) -> Vec<Mark> {
    let own = run.child("rPr");
    let named = |link: Option<Node>| styles.get(&link?.attr("val")?).copied();
    let paragraph = run.ancestors().find(|it| it.name() == "p").and_then(|it| it.child("pPr"));
    let links =
        [own.and_then(|it| it.child("rStyle")), paragraph.and_then(|it| it.child("pStyle"))];
    let chain = links.into_iter().flat_map(|link| {
        std::iter::successors(named(link), |it| named(it.child("basedOn"))).take(LONGEST_CHAIN)
    });
    let layers = Vec::from_iter(own.into_iter().chain(chain.filter_map(|it| it.child("rPr"))));
    let property = |name| layers.iter().find_map(|layer| layer.child(name));
    let change = run.ancestors().find_map(|it| match it.name() {
        "ins" | "moveTo" => Some(Mark::Inserted),
        "del" | "moveFrom" => Some(Mark::Deleted),
        _ => None,
    });
    // A paragraph's style moves whole lines, which raises nothing against its neighbours.
    let style = named(links[0]).and_then(|it| it.child("rPr"));
    let shift = own.into_iter().chain(style).find_map(|it| it.child("position"));
    let shift = shift.and_then(|it| it.number("val")).unwrap_or(0);
    let position = property("vertAlign").and_then(|it| Mark::positioned(&it.attr("val")?));
    let hidden = ooxml::is_on(property("vanish")).then_some(Mark::Hidden);
    [change, hidden, position.or(Mark::moved(shift))].into_iter().flatten().collect()
}

fn symbol(node: Node) -> Option<char> {
    let code = u32::from_str_radix(&node.attr("char")?, 16).ok()?;
    if !node.has("font", &["Symbol"]) {
        return char::from_u32(code).filter(|_| (0x100..0xe000).contains(&code));
    }
    in_symbol_font(code)
}

/// What the Symbol font draws for a code, which Word may have moved to the private use area.
fn in_symbol_font(code: u32) -> Option<char> {
    let mut rows = SYMBOLS.iter().filter(|_| matches!(code >> 8, 0 | 0xf0));
    rows.find_map(|(first, row)| row.chars().nth((code & 0xff).checked_sub(*first)? as usize))
}
