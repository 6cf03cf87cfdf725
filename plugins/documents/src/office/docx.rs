//! Word files.

use std::collections::BTreeMap;

use super::marks::Mark;
use super::package::Package;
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
            node.replace(&format!("<{w}t>{open}{}{close}</{w}t>", quick_xml::escape::escape(text)));
        };
        match node.name() {
            "t" if !node.is_within("oMath") => node.mark(&marks(parent, styles)),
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

fn holds_rows(control: Node) -> bool {
    let mut around = control.ancestors().map(Node::name);
    around.find(|name| !matches!(*name, "sdt" | "sdtContent" | "customXml")) == Some("tbl")
}

fn marks(run: Node, styles: &ById<Node>) -> Vec<Mark> {
    let own = run.child("rPr");
    let named = |link: Option<Node>| styles.get(&link?.attr("val")?).copied();
    let style = named(own.and_then(|it| it.child("rStyle")));
    let chain = std::iter::successors(style, |it| named(it.child("basedOn"))).take(LONGEST_CHAIN);
    let layers = Vec::from_iter(own.into_iter().chain(chain.filter_map(|it| it.child("rPr"))));
    let property = |name| layers.iter().find_map(|layer| layer.child(name));
    let change = run.ancestors().find_map(|it| match it.name() {
        "ins" | "moveTo" => Some(Mark::Inserted),
        "del" | "moveFrom" => Some(Mark::Deleted),
        _ => None,
    });
    let shift = property("position").and_then(|it| it.number("val")).unwrap_or(0);
    let position = property("vertAlign").and_then(|it| Mark::positioned(&it.attr("val")?));
    let hidden = ooxml::is_on(property("vanish")).then_some(Mark::Hidden);
    [change, hidden, position.or(Mark::moved(shift))].into_iter().flatten().collect()
}

fn symbol(node: Node) -> Option<char> {
    let code = u32::from_str_radix(&node.attr("char")?, 16).ok()?;
    if !node.has("font", &["Symbol"]) {
        return char::from_u32(code).filter(|_| (0x100..0xe000).contains(&code));
    }
    let mut rows = SYMBOLS.iter();
    rows.find_map(|(first, row)| row.chars().nth((code & 0xff).checked_sub(*first)? as usize))
}
