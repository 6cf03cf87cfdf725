//! What a stable tool promises its callers and its operator, and how a new version can break that.
//!
//! Types are compared as callers meet them, in JSON: their WIT names and order do not matter.

use std::collections::BTreeSet;
use std::mem::discriminant;

use serde_json::{Number, Value};

use crate::Stability::{Deprecated, Preliminary, Stable};
use crate::shape::{Bounds, Case, Field};
use crate::{Access, Declaration, Function, Need, Shape};

/// What [`compare`] found, a sentence to each change.
#[derive(Debug, Default)]
pub struct Findings {
    pub breaks: Vec<String>,
    /// Changes that are allowed, but worth knowing.
    pub notes: Vec<String>,
}

/// Holds `new` to what `old` promised.
pub fn compare(old: &Declaration, new: &Declaration) -> Findings {
    let mut findings = Findings::default();
    let Findings { breaks, notes } = &mut findings;
    let old_needs = old.needs();
    if old_needs.is_some() && new.needs().is_none() {
        breaks.push("the plugin no longer declares its needs, so it gets all it is granted".into());
    }

    let promised = |tool: &&Function| tool.stability != Preliminary;
    for before in old.tools.iter().filter(promised) {
        let name = &before.name;
        let Some(after) = new.tools.iter().find(|tool| tool.name == *name) else {
            match before.stability {
                Deprecated => notes.push(format!("`{name}`, which was deprecated, is removed")),
                _ => breaks.push(format!("`{name}` is removed: deprecate it first")),
            }
            continue;
        };
        match (before.stability, after.stability) {
            (_, Preliminary) => breaks.push(format!("`{name}` is demoted to preliminary")),
            (Stable, Deprecated) => notes.push(format!("`{name}` is now deprecated")),
            _ => {}
        }
        breaks.extend(changes(before, after).iter().map(|change| format!("`{name}`: {change}")));
        if old_needs.is_some() {
            let more = beyond(&after.needs, &before.needs.iter().cloned().collect());
            breaks.extend(more.iter().map(|need| format!("`{name}` now needs `{need}`")));
            if more.is_empty() && whole_grant(after) > whole_grant(before) {
                breaks.push(format!("`{name}` is no longer confined to a directory argument"));
            }
        }
    }

    let is_new =
        |tool: &&Function| old.tools.iter().filter(promised).all(|it| it.name != tool.name);
    for tool in new.tools.iter().filter(is_new) {
        let more = old_needs.iter().flat_map(|old_needs| beyond(&tool.needs, old_needs));
        let mut more = more.peekable();
        let list = if tool.stability == Preliminary { &mut *notes } else { &mut *breaks };
        let widest = old.tools.iter().filter_map(whole_grant).max();
        if old_needs.is_some() && more.peek().is_none() && whole_grant(tool) > widest {
            let name = &tool.name;
            list.push(format!(
                "`{name}` is not confined to a directory argument, and the plugin was"
            ));
        }
        list.extend(
            more.map(|need| format!("`{}` needs `{need}`, and the plugin did not", tool.name)),
        );
    }
    findings
}

/// What a tool may do in all that is granted. None if a file or directory argument always
/// confines it.
fn whole_grant(tool: &Function) -> Option<Access> {
    let is_confined = tool.parameters.iter().any(|it| matches!(it.shape, Shape::Path(..)));
    Need::widest_workspace(&tool.needs).filter(|_| !is_confined)
}

/// Whether each of two functions takes and returns exactly what the other does, tags aside.
pub(super) fn have_same_types(one: &Function, other: &Function) -> bool {
    let whole = |tool: &Function| {
        let types = tool.parameters.iter().map(|parameter| parameter.shape.clone());
        Shape::Tuple(types.chain(tool.result.clone()).collect())
    };
    let names = |tool: &Function| Vec::from_iter(tool.parameters.iter().map(|it| it.name.clone()));
    let mut comparison = Comparison { reads_tags: false, ..Comparison::new(Direction::Input) };
    comparison.shapes("", &whole(one), &whole(other));
    comparison.shapes("", &whole(other), &whole(one));
    names(one) == names(other) && comparison.changes.is_empty()
}

/// Those of `needs` that `allowed` does not cover.
fn beyond<'a>(needs: &'a [Need], allowed: &BTreeSet<Need>) -> Vec<&'a Need> {
    let covers = |wide: &Need, narrow: &Need| match (wide, narrow) {
        (Need::Workspace(wide), Need::Workspace(narrow)) => wide >= narrow,
        (Need::Net(wide), Need::Net(narrow)) => {
            // A rule without a port admits every port.
            let host = narrow.rsplit_once(':').map_or(narrow.as_str(), |(host, _)| host);
            [narrow.as_str(), host].iter().any(|narrow| {
                wide == narrow || wide.strip_prefix('*').is_some_and(|end| narrow.ends_with(end))
            })
        }
        _ => wide == narrow,
    };
    needs.iter().filter(|need| !allowed.iter().any(|wide| covers(wide, need))).collect()
}

fn changes(old: &Function, new: &Function) -> Vec<String> {
    let mut input = Comparison::new(Direction::Input);
    if new.effect > old.effect {
        input.changes.push(format!("its effect grew from {} to {}", old.effect, new.effect));
    }
    input.fields("input", &old.parameters, &new.parameters);

    // Text, a record and any other value each have their own place in an answer.
    let place = |shape: &Shape| {
        matches!(shape, Shape::String | Shape::Record(_)).then(|| discriminant(shape))
    };
    let mut output = Comparison { changes: input.changes, ..Comparison::new(Direction::Output) };
    match (old.success(), new.success()) {
        (None, _) => {}
        (Some(_), None) => output.changes.push("it no longer returns anything".into()),
        (Some(old), Some(new)) if place(old) != place(new) => output.differ("output", old, new),
        (Some(old), Some(new)) => output.shapes("output", old, new),
    }
    output.changes
}

/// An input may come to accept more, and an output may come to hold less.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Input,
    Output,
}

struct Comparison {
    direction: Direction,
    reads_tags: bool,
    changes: Vec<String>,
}

impl Comparison {
    fn new(direction: Direction) -> Self {
        Self { direction, reads_tags: true, changes: Vec::new() }
    }

    fn shapes(&mut self, at: &str, old: &Shape, new: &Shape) {
        use Shape::{Bounded, Enum, Flags, List, Map, Option, Record, Result, Tuple, Variant};
        // An option directly in another is written differently.
        let is_option = |shape: &Shape| matches!(shape, Option(_));
        match (old, new, self.direction) {
            (Bounded(old, _), new, _) if !self.reads_tags => self.shapes(at, old, new),
            (old, Bounded(new, _), _) if !self.reads_tags => self.shapes(at, old, new),
            (Option(old), Option(new), _) if is_option(old) == is_option(new) => {
                self.shapes(at, old, new);
            }
            (_, Option(new), Direction::Input) if !is_option(old) && !is_option(new) => {
                self.shapes(at, old, new);
            }
            (Option(old), _, Direction::Output) if !is_option(old) && !is_option(new) => {
                self.shapes(at, old, new);
            }
            (List(old), List(new), _) => self.shapes(&format!("{at}[]"), old, new),
            (Map(old), Map(new), _) => self.shapes(&format!("{at}.*"), old, new),
            (Tuple(old), Tuple(new), _) if old.len() == new.len() => {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    self.shapes(&format!("{at}[{index}]"), old, new);
                }
            }
            (Record(old), Record(new), _) => self.fields(at, old, new),
            (Enum(old), Enum(new), _)
            | (Flags(old), Flags(new), _)
            | (Variant(old) | Result(old), Variant(new) | Result(new), _) => {
                self.cases(at, old, new)
            }
            (_, _, Direction::Input) if fits(old, new) => {}
            (_, _, Direction::Output) if fits(new, old) => {}
            _ => self.differ(at, old, new),
        }
    }

    fn fields(&mut self, at: &str, old: &[Field], new: &[Field]) {
        for before in old {
            let at = format!("{at}.{}", before.name);
            match new.iter().find(|field| field.name == before.name) {
                Some(after) => self.field(&at, before, after),
                None => self.changes.push(format!("{at} is removed")),
            }
        }
        for added in new.iter().filter(|field| old.iter().all(|it| it.name != field.name)) {
            if self.direction == Direction::Input && added.is_required() {
                self.changes.push(format!("{at}.{} is new and required", added.name));
            }
        }
    }

    fn field(&mut self, at: &str, old: &Field, new: &Field) {
        if !self.reads_tags {
            return self.shapes(at, &old.shape, &new.shape);
        }
        // The same call would do something else.
        match (&old.default, &new.default) {
            (Some(was), Some(is)) if !is_same_value(was, is) => {
                self.changes.push(format!("{at} had the default {was}, and now has {is}"));
            }
            (Some(was), None) => self.changes.push(format!("{at} has lost its default, {was}")),
            _ => {}
        }
        match &old.shape {
            // A default takes the place of null, and of leaving it out.
            Shape::Option(inner)
                if new.default.is_some() && !matches!(**inner, Shape::Option(_)) =>
            {
                self.shapes(at, inner, &new.shape);
            }
            shape => self.shapes(at, shape, &new.shape),
        }
    }

    fn cases(&mut self, at: &str, old: &[Case], new: &[Case]) {
        for case in if self.direction == Direction::Input { old } else { new } {
            let name = &case.name;
            let payload =
                |cases: &[Case]| Some(cases.iter().find(|it| it.name == *name)?.shape.clone());
            match (payload(old), payload(new)) {
                (Some(None), Some(None)) => {}
                (Some(Some(old)), Some(Some(new))) => {
                    self.shapes(&format!("{at}.{name}"), &old, &new)
                }
                (Some(_), Some(_)) => {
                    self.changes.push(format!("{at}.{name} gained or lost its value"))
                }
                (Some(_), None) => self.changes.push(format!("{at} no longer accepts `{name}`")),
                (None, _) => self.changes.push(format!("{at} can now be `{name}`")),
            }
        }
    }

    fn differ(&mut self, at: &str, old: &Shape, new: &Shape) {
        self.changes.push(format!("{at} was {}, and is now {}", old.expected(), new.expected()));
    }
}

/// 1 and 1.0 are one number.
fn is_same_value(one: &Value, other: &Value) -> bool {
    one == other || (one.is_f64() != other.is_f64() && one.as_f64() == other.as_f64())
}

/// Whether every value that is `sent` is one that is `accepted`, for shapes with no parts in common.
fn fits(sent: &Shape, accepted: &Shape) -> bool {
    if let Some(((sent, has), (accepted, allows))) = numbers(sent).zip(numbers(accepted)) {
        let is_exact = Bounds { low: Some(i32::MIN.into()), high: Some(u32::MAX.into()) };
        let is_same_kind = match (sent, accepted) {
            (Shape::Integer(_), Shape::Integer(_)) | (Shape::F32, Shape::F64) => true,
            (Shape::Integer(_), Shape::F64) => is_exact.covers(&has),
            _ => sent == accepted,
        };
        return is_same_kind && allows.covers(&has);
    }
    match (sent, accepted) {
        (_, Shape::Json) | (Shape::Char | Shape::Enum(_), Shape::String) => true,
        (Shape::Path(kind, was), Shape::Path(same, is)) => kind == same && is <= was,
        _ => sent == accepted,
    }
}

/// A number's type, and the ends that the type and its range leave.
fn numbers(shape: &Shape) -> Option<(&Shape, Bounds)> {
    let (number, bounds) = match shape {
        Shape::Bounded(number, bounds) => (&**number, bounds.clone()),
        number => (number, Bounds::default()),
    };
    match number {
        Shape::Integer(integer) => {
            let ends = bounds.of_integer(*integer).into_inner();
            let [low, high] = <[i128; 2]>::from(ends).map(Number::from_i128);
            Some((number, Bounds { low, high }))
        }
        Shape::F32 | Shape::F64 => Some((number, bounds)),
        _ => None,
    }
}
