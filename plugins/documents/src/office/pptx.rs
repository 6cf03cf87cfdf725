//! PowerPoint files, and the drawings in any Office file.

use std::collections::BTreeMap;

use super::marks::Mark;
use super::package::{Package, Relation};
use super::xml::Xml;
use super::{chart, ooxml};
use crate::markdown::{comment, slide_start};

pub fn prepare(package: &mut Package) -> Option<()> {
    let main = package.main_part("ppt/presentation.xml");
    let (presentation, relations) = (package.read(&main)?, package.relations(&main));
    let lists = ["commentAuthors", "authors"].map(|kind| package.read_all(&relations, kind));
    let authors = lists.iter().flatten().flat_map(|xml| xml.root().descendants());
    let authors = authors.filter_map(|it| Some((it.attr("id")?, it.attr("name")?))).collect();
    let list = presentation.root().child("presentation")?.child("sldIdLst");
    package.notes.is_blank = !relations.iter().any(|it| it.kind == "slide")
        && list.is_none_or(|it| it.first("sldId").is_none());
    let slides = list.into_iter().flat_map(|it| it.all("sldId"));
    for (number, slide) in (1..).zip(slides) {
        let id = slide.attr(":id");
        if let Some(slide) = relations.iter().find(|it| Some(&it.id) == id.as_ref()) {
            prepare_slide(package, &slide.part, number, &authors);
        }
    }
    Some(())
}

fn prepare_slide(
    package: &mut Package,
    part: &str,
    number: u32,
    authors: &BTreeMap<String, String>,
) -> Option<()> {
    let (xml, relations) = (package.read(part)?, package.relations(part));
    let shapes = xml.root().first("spTree")?;
    let p = shapes.prefix();
    let shape = |token: String| {
        format!(
            "<{p}sp><{p}txBody><p xmlns='http://schemas.openxmlformats.org/drawingml/2006/main'>\
             <pPr><buNone/></pPr><r><t>{token}</t></r></p></{p}txBody></{p}sp>"
        )
    };
    let is_hidden = xml.root().child("sld")?.has("show", &["0", "false"]);
    let before = shape(package.notes.place(slide_start(number, is_hidden)));
    let mut after = String::new();
    for list in package.read_all(&relations, "comments") {
        for it in list.root().descendants().filter(|it| matches!(it.name(), "cm" | "reply")) {
            let author = it.attr("authorId").and_then(|id| authors.get(&id).cloned());
            let text = it.child("text").or(it.child("txBody")).map(ooxml::line);
            let note = comment(&format!("slide {number}"), author, &text.unwrap_or_default());
            after += &shape(package.notes.place(note));
        }
    }
    for it in shapes.all("sp") {
        if it.first("ph").is_some_and(|place| place.has("type", &["ftr", "dt"])) {
            package.notes.margin("footer", &ooxml::line(it));
        }
    }
    shapes.retag(&format!("<{p}spTree>{before}"), &format!("{after}</{p}spTree>"));
    mark_runs(&xml);
    package.write(part, &xml);
    prepare_drawings(package, &relations);
    Some(())
}

pub fn prepare_drawings(package: &mut Package, relations: &[Relation]) {
    let has_text = |it: &&Relation| matches!(&*it.kind, "notesSlide" | "chart" | "diagramData");
    if relations.iter().any(|it| it.kind == "chartEx") {
        package.notes.open_with(super::OBJECTS_LEFT_OUT.into());
    }
    for Relation { part, kind, .. } in relations.iter().filter(has_text) {
        if let Some(mut xml) = package.read(part) {
            mark_runs(&xml);
            if kind == "chart" {
                xml = xml.settled();
                chart::flatten(&xml);
            }
            package.write(part, &xml);
        }
    }
}

pub fn mark_runs(xml: &Xml) {
    for text in xml.root().all("t").filter(|it| !it.is_within("oMath")) {
        let shift = text.parent().child("rPr").and_then(|it| it.number("baseline"));
        text.mark(shift.and_then(Mark::shifted).as_slice());
    }
}
