//! RTF files.

use std::io::Write;

use anydoc::Format;

use super::marks::{Mark, Notes};
use crate::markdown::comment;

/// Control words that stand for a character.
const CHARACTERS: [&str; 8] =
    ["u", "emdash", "endash", "bullet", "lquote", "rquote", "ldblquote", "rdblquote"];

/// Control words whose group holds no text for the reader.
const DATA: [&str; 7] = ["*", "stylesheet", "pict", "listtext", "pntext", "fldinst", "mmath"];

#[derive(Clone, Copy, Default)]
struct Group<'a> {
    position: Option<Mark>,
    inserted: Option<Mark>,
    deleted: Option<Mark>,
    hidden: Option<Mark>,
    is_data: bool,
    /// Where it starts in what is written.
    start: usize,
    /// The control word that sets its text apart, and where that text starts.
    aside: Option<(&'a str, usize)>,
}

enum Token<'a> {
    Open,
    Close,
    Word(&'a str, Option<i64>),
    Text,
    LineFeed,
}

pub fn prepare(mut rest: &[u8], notes: &mut Notes) -> Vec<u8> {
    let (mut written, mut outer) = (Vec::with_capacity(rest.len()), Vec::new());
    let (mut group, mut closing) = (Group::default(), None::<String>);
    // The start of the file, which says how text is encoded.
    let (mut prelude, mut author) = (br"{\rtf1 ".to_vec(), None);
    while let Some((token, length)) = token(rest) {
        let source;
        (source, rest) = rest.split_at(length.min(rest.len()));
        match token {
            Token::LineFeed => {}
            Token::Text if closing.is_none() && !group.is_data => {
                let marks = [group.deleted.or(group.inserted), group.hidden, group.position];
                let (open, close) = Mark::around(&Vec::from_iter(marks.into_iter().flatten()));
                write_text(&mut written, &open);
                closing = Some(close);
            }
            Token::Text => {}
            _ => write_text(&mut written, &closing.take().unwrap_or_default()),
        }
        written.extend(source);
        match token {
            Token::Open => {
                outer.push(group);
                (group.start, group.aside) = (written.len() - 1, None);
            }
            Token::Word(word, number) => group.apply(word, number, written.len()),
            Token::Close => {
                match group.aside {
                    Some(("fonttbl", _)) => prelude.clone_from(&written),
                    Some((kind, start)) => {
                        let text = line(&[&prelude, &written[start..]].concat());
                        written.truncate(group.start);
                        match kind {
                            "atnauthor" => author = Some(text),
                            "annotation" => {
                                let note = format!(" {}", comment("", author.take(), &text));
                                write_text(&mut written, &notes.place(note));
                            }
                            _ => notes.margin(kind, &text),
                        }
                    }
                    None => {}
                }
                group = outer.pop().unwrap_or_default();
            }
            _ => {}
        }
    }
    written
}

impl<'a> Group<'a> {
    fn apply(&mut self, word: &'a str, number: Option<i64>, at: usize) {
        let switch = |mark| (number != Some(0)).then_some(mark);
        match word {
            "super" => self.position = switch(Mark::Raised),
            "sub" => self.position = switch(Mark::Lowered),
            "up" => self.position = Mark::moved(number.unwrap_or(6)),
            "dn" => self.position = Mark::moved(number.unwrap_or(6).saturating_neg()),
            "nosupersub" => self.position = None,
            "revised" => self.inserted = switch(Mark::Inserted),
            "deleted" => self.deleted = switch(Mark::Deleted),
            "v" => self.hidden = switch(Mark::Hidden),
            "plain" | "footnote" | "shptxt" => {
                (self.position, self.inserted, self.deleted, self.hidden) =
                    (None, None, None, None);
                self.is_data &= word == "plain";
            }
            "fonttbl" => (self.is_data, self.aside) = (true, Some((word, at))),
            "annotation" | "atnauthor" | "header" | "headerl" | "headerr" | "headerf"
            | "footer" | "footerl" | "footerr" | "footerf" => {
                *self = Self { start: self.start, aside: Some((word, at)), ..Self::default() };
            }
            _ => self.is_data |= DATA.contains(&word),
        }
    }
}

fn line(rtf: &[u8]) -> String {
    let markdown = anydoc::to_markdown_bytes(rtf, Format::Rtf).unwrap_or_default();
    let words = markdown.split_whitespace().filter(|it| !matches!(*it, "|" | "---"));
    words.collect::<Vec<_>>().join(" ")
}

fn write_text(written: &mut Vec<u8>, text: &str) {
    for unit in text.encode_utf16() {
        _ = write!(written, r"{{\uc0\u{}}}", unit as i16);
    }
}

/// The first token, and its length.
fn token(rtf: &[u8]) -> Option<(Token<'_>, usize)> {
    let count = |from: usize, is: fn(&u8) -> bool| rtf[from..].iter().take_while(|c| is(c)).count();
    Some(match rtf {
        [] => return None,
        [b'{', ..] => (Token::Open, 1),
        [b'}', ..] => (Token::Close, 1),
        [b'\r' | b'\n', ..] => (Token::LineFeed, 1),
        [b'\\', b'\'', ..] => (Token::Text, 4),
        [b'\\', b'*', ..] => (Token::Word("*", None), 2),
        [b'\\', b'\r' | b'\n', ..] => (Token::Word("par", None), 2),
        [b'\\', letter, ..] if letter.is_ascii_alphabetic() => {
            let word_end = 1 + count(1, u8::is_ascii_alphabetic);
            let digits = word_end + usize::from(rtf.get(word_end) == Some(&b'-'));
            let end = digits + count(digits, u8::is_ascii_digit);
            let word = str::from_utf8(&rtf[1..word_end]).ok()?;
            let number = str::from_utf8(&rtf[word_end..end]).ok()?.parse().ok();
            let length = end + usize::from(rtf.get(end) == Some(&b' '));
            match word {
                "bin" => {
                    let size = number.unwrap_or(0).clamp(0, rtf.len() as i64);
                    (Token::Word(word, number), length + size as usize)
                }
                _ if CHARACTERS.contains(&word) => (Token::Text, length),
                _ => (Token::Word(word, number), length),
            }
        }
        [b'\\', ..] => (Token::Text, 2),
        _ => (Token::Text, count(0, |c| !b"{}\\\r\n".contains(c))),
    })
}
