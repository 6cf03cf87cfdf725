//! How a pattern wants to see line endings.

use std::borrow::Cow;

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{self, AssertionKind, Ast, ClassSetItem, Span, Visitor};

use crate::text::LineEndings;

/// Holds before a CRLF, and inside one, as in `\r$`.
const ANY_LINE_END: &str = "(?:$|(?-R:$))";

/// The pattern to compile, and the endings of the text that it is for. One that names CR, in any
/// spelling, is about the endings as they are stored.
pub fn with_endings(pattern: &str) -> (Cow<'_, str>, LineEndings) {
    let found =
        Parser::new().parse(pattern).ok().and_then(|it| ast::visit(&it, Found::default()).ok());
    let Some(Found { names_cr: true, line_ends }) = found else {
        return (pattern.into(), LineEndings::Unified);
    };
    let mut rewritten = pattern.to_owned();
    for Span { start, end } in line_ends.into_iter().rev() {
        rewritten.replace_range(start.offset..end.offset, ANY_LINE_END);
    }
    (rewritten.into(), LineEndings::Verbatim)
}

#[derive(Default)]
struct Found {
    names_cr: bool,
    line_ends: Vec<Span>,
}

impl Visitor for Found {
    type Output = Self;
    type Err = ();

    fn finish(self) -> Result<Self, ()> {
        Ok(self)
    }

    fn visit_pre(&mut self, part: &Ast) -> Result<(), ()> {
        match part {
            Ast::Literal(literal) => self.names_cr |= literal.c == '\r',
            Ast::Assertion(it) if it.kind == AssertionKind::EndLine => self.line_ends.push(it.span),
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), ()> {
        self.names_cr |= matches!(item, ClassSetItem::Literal(literal) if literal.c == '\r');
        Ok(())
    }
}
