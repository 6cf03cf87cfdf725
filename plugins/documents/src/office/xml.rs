//! An XML part, as a tree that can be searched and changed in place. Names are matched without
//! their prefixes. Nothing here recurses.

use std::cell::RefCell;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::{escape, unescape};
use quick_xml::events::Event;
use quick_xml::events::attributes::Attributes;

use super::marks::Mark;

/// The converter refuses a part that is nested deeper, or has more nodes.
const DEEPEST: usize = 256;
const MOST_NODES: usize = 2_000_000;

pub struct Xml {
    source: String,
    /// In document order, after one that stands for the whole.
    places: Vec<Place>,
    edits: RefCell<Vec<(Range<usize>, String)>>,
}

/// Text has no tags and no name, so its inner range is its outer one.
struct Place {
    outer: Range<usize>,
    inner: Range<usize>,
    name: Range<usize>,
    parent: usize,
    /// The index after that of its last descendant.
    next: usize,
}

impl Xml {
    pub fn parse(source: String) -> Option<Self> {
        let place = |at: Range<usize>, name, parent, index: usize| Place {
            outer: at.clone(),
            inner: at,
            name,
            parent,
            next: index + 1,
        };
        let mut reader = Reader::from_str(&source);
        reader.config_mut().check_end_names = false;
        let (mut places, mut open) = (vec![place(0..0, 0..0, 0, 0)], vec![0]);
        while open.len() <= DEEPEST + 1 && places.len() <= MOST_NODES {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event().ok()?;
            let (end, index) = (reader.buffer_position() as usize, places.len());
            let parent = *open.last()?;
            match &event {
                Event::Start(tag) | Event::Empty(tag) => {
                    let name_end = start + 1 + tag.name().as_ref().len();
                    let name = name_end - tag.local_name().as_ref().len()..name_end;
                    places
                        .push(Place { inner: end..end, ..place(start..end, name, parent, index) });
                    open.extend(matches!(event, Event::Start(_)).then_some(index));
                }
                Event::End(_) => {
                    let closed = &mut places[open.pop()?];
                    (closed.inner.end, closed.outer.end, closed.next) = (start, end, index);
                }
                Event::Text(_) | Event::GeneralRef(_) | Event::CData(_) => {
                    match &mut places[index - 1] {
                        last if last.name.is_empty() && last.outer.end == start && index > 1 => {
                            (last.inner.end, last.outer.end) = (end, end);
                        }
                        _ => places.push(place(start..end, 0..0, parent, index)),
                    }
                }
                Event::Eof => {
                    places[0].next = index;
                    return (open == [0]).then(|| Self { source, places, edits: <_>::default() });
                }
                _ => {}
            }
        }
        None
    }

    pub fn root(&self) -> Node<'_> {
        Node { xml: self, index: 0 }
    }

    /// The source with its changes, if there are any. One inside what was replaced is dropped.
    pub fn changed(&self) -> Option<String> {
        let mut edits = self.edits.take();
        edits.first()?;
        edits.sort_by_key(|(range, _)| (range.start, range.end));
        let added: usize = edits.iter().map(|(_, text)| text.len()).sum();
        let (mut changed, mut copied) = (String::with_capacity(self.source.len() + added), 0);
        for (range, text) in edits {
            if range.start >= copied {
                changed.extend([&self.source[copied..range.start], &text]);
                copied = range.end;
            }
        }
        Some(changed + &self.source[copied..])
    }

    /// The tree with its changes made.
    pub fn settled(self) -> Self {
        let Some(changed) = self.changed() else { return self };
        let Some(settled) = Self::parse(changed) else { return self };
        // It still differs from the file.
        settled.root().edit(0..0, "");
        settled
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    xml: &'a Xml,
    index: usize,
}

impl<'a> Node<'a> {
    fn place(self) -> &'a Place {
        &self.xml.places[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// Empty for text.
    pub fn name(self) -> &'a str {
        &self.xml.source[self.place().name.clone()]
    }

    /// With its colon.
    pub fn prefix(self) -> &'a str {
        self.xml.source.get(self.place().outer.start + 1..self.place().name.start).unwrap_or("")
    }

    /// Its attributes as they are written.
    fn attributes(self) -> &'a str {
        let Place { name, inner, .. } = self.place();
        let written = self.xml.source.get(name.end..inner.start).filter(|_| !name.is_empty());
        written.unwrap_or("").trim_end_matches(['/', '>'])
    }

    /// `name` may start with a colon, to pass over an attribute that has no prefix.
    pub fn attr(self, name: &str) -> Option<String> {
        let written = Some(self.attributes()).filter(|written| written.contains(name))?;
        let mut attributes = Attributes::new(written, 0);
        let found = attributes.with_checks(false).map_while(Result::ok).find(|it| {
            it.key.local_name().as_ref() == name.as_bytes()
                || name.starts_with(':') && it.key.as_ref().ends_with(name.as_bytes())
        })?;
        Some(unescaped(&String::from_utf8_lossy(&found.value)))
    }

    pub fn number(self, name: &str) -> Option<i64> {
        self.attr(name)?.trim_end_matches('%').parse().ok()
    }

    pub fn has(self, name: &str, values: &[&str]) -> bool {
        self.attr(name).is_some_and(|value| values.contains(&value.as_str()))
    }

    pub fn parent(self) -> Self {
        self.at(self.place().parent)
    }

    /// The nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.parent()), |it| Some(it.parent()))
            .take_while(|it| it.index > 0)
    }

    pub fn is_within(self, name: &str) -> bool {
        self.ancestors().any(|it| it.name() == name)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let inside = move |index| (index < self.place().next).then(|| self.at(index));
        std::iter::successors(inside(self.index + 1), move |child| inside(child.place().next))
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name() == name)
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index + 1..self.place().next).map(move |index| self.at(index))
    }

    pub fn all(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.name() == name)
    }

    pub fn first(self, name: &'static str) -> Option<Self> {
        self.all(name).next()
    }

    /// The text of a text node, or of an element that holds nothing else.
    pub fn text(self) -> String {
        unescaped(&self.xml.source[self.place().inner.clone()])
    }

    /// The text below it that `is_shown`, on one line.
    pub fn line(self, is_shown: fn(Node) -> bool) -> String {
        let mut line = String::new();
        for node in self.descendants() {
            match node.name() {
                "" if is_shown(node) => line += &node.text(),
                "p" | "h" | "s" | "br" | "tab" | "line-break" => line.push(' '),
                _ => {}
            }
        }
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn edit(self, range: Range<usize>, xml: &str) {
        self.xml.edits.borrow_mut().push((range, xml.to_owned()));
    }

    pub fn replace(self, xml: &str) {
        self.edit(self.place().outer.clone(), xml);
    }

    pub fn surround(self, before: &str, after: &str) {
        let Range { start, end } = self.place().outer;
        self.edit(start..start, before);
        self.edit(end..end, after);
    }

    /// Puts other tags in the place of its own.
    pub fn retag(self, open: &str, close: &str) {
        let Place { outer, inner, .. } = self.place();
        self.edit(outer.start..inner.start, open);
        self.edit(inner.end..outer.end, close);
    }

    pub fn rename(self, name: &str) {
        let (prefix, attributes) = (self.prefix(), self.attributes());
        self.retag(&format!("<{prefix}{name}{attributes}>"), &format!("</{prefix}{name}>"));
    }

    /// Gives it these attributes, and none of its others.
    pub fn set_attributes(self, kept: &[(&str, &str)]) {
        let written = kept.iter().map(|(name, value)| format!(" {name}=\"{}\"", escape(*value)));
        let start = self.place().name.end;
        self.edit(start..start + self.attributes().len(), &written.collect::<String>());
    }

    /// Marks a text node, or the text of an element that holds nothing else.
    pub fn mark(self, marks: &[Mark]) {
        if !marks.is_empty() && !self.text().trim().is_empty() {
            let (Range { start, end }, (open, close)) = (&self.place().inner, Mark::around(marks));
            self.edit(*start..*start, &open);
            self.edit(*end..*end, &close);
        }
    }
}

fn unescaped(text: &str) -> String {
    unescape(text).map_or_else(|_| text.to_owned(), String::from)
}
