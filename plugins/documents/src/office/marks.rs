//! What the converter has no place for is carried through it as noncharacters, which Unicode keeps
//! for such use, and spelled out in its Markdown.

const FIRST_MARK: u32 = 0xfdd0;
const NOTE_START: char = '\u{fdee}';
const NOTE_END: char = '\u{fdef}';

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Raised,
    Lowered,
    Struck,
    Inserted,
    Deleted,
    Hidden,
}

const SPELLINGS: [(Mark, &str, &str); 6] = [
    (Mark::Raised, "<sup>", "</sup>"),
    (Mark::Lowered, "<sub>", "</sub>"),
    (Mark::Struck, "~~", "~~"),
    (Mark::Inserted, "<ins>", "</ins>"),
    (Mark::Deleted, "<del>", "</del>"),
    (Mark::Hidden, "[Hidden: ", "]"),
];

impl Mark {
    /// For text that is moved up by `height`, in any unit.
    pub fn shifted(height: i64) -> Option<Self> {
        (height != 0).then_some(if height > 0 { Self::Raised } else { Self::Lowered })
    }

    /// For text that is moved up by `half_points`. Less than two points only adjusts a line.
    pub fn moved(half_points: i64) -> Option<Self> {
        Self::shifted(half_points / 4)
    }

    /// For a position as the binary formats number it.
    pub fn numbered(position: usize) -> Option<Self> {
        [Self::Raised, Self::Lowered].get(position.checked_sub(1)?).copied()
    }

    /// For a position such as `superscript`, `sub` or `-33% 58%`.
    pub fn positioned(position: &str) -> Option<Self> {
        match position.trim() {
            it if it.starts_with("super") => Some(Self::Raised),
            it if it.starts_with("sub") => Some(Self::Lowered),
            it => Self::shifted(it.split_once('%')?.0.parse::<f32>().ok()? as i64),
        }
    }

    fn sign(self, closes: bool) -> char {
        char::from_u32(FIRST_MARK + 2 * self as u32 + u32::from(closes)).unwrap_or_default()
    }

    /// `text` with `marks` inside its outer white space.
    pub fn apply(marks: &[Self], text: &str) -> String {
        let (inner, (open, close)) = (text.trim(), Self::around(marks));
        if inner.is_empty() {
            text.into()
        } else {
            text.replacen(inner, &(open + inner + &close), 1)
        }
    }

    /// What goes before and after text that has all of `marks`.
    pub fn around(marks: &[Self]) -> (String, String) {
        let open = marks.iter().map(|mark| mark.sign(false)).collect();
        (open, marks.iter().rev().map(|mark| mark.sign(true)).collect())
    }
}

/// What the answer says beside the converter's text.
#[derive(Default)]
pub struct Notes {
    /// The file is sound but has no content, which the converter would take for damage.
    pub is_blank: bool,
    opening: Vec<String>,
    placed: Vec<String>,
}

impl Notes {
    /// Says `note` once, before the text.
    pub fn open_with(&mut self, note: String) {
        if !self.opening.contains(&note) {
            self.opening.push(note);
        }
    }

    /// A page's header or footer, unless it is a bare page number.
    pub fn margin(&mut self, kind: &str, text: &str) {
        if text.split(|c: char| !c.is_alphanumeric()).any(|word| !matches!(word, "" | "Page")) {
            let kind = if kind.to_lowercase().contains("header") { "header" } else { "footer" };
            self.open_with(format!("[Page {kind}: {text}]"));
        }
    }

    /// A token to put where `note` belongs. If it gets lost, the note comes after the text.
    pub fn place(&mut self, note: String) -> String {
        self.placed.push(note);
        format!("{NOTE_START}{}{NOTE_END}", self.placed.len() - 1)
    }

    pub fn spell_out(self, markdown: &str) -> String {
        let mut text: String = self.opening.iter().flat_map(|note| [note, "\n\n"]).collect();
        let mut is_shown = vec![false; self.placed.len()];
        for line in markdown.split_inclusive('\n') {
            let mut pieces = line.split(NOTE_START);
            text.extend(pieces.next());
            for piece in pieces {
                let (number, rest) = piece.split_once(NOTE_END).unwrap_or(("", piece));
                if let Some(index) = number.parse().ok().filter(|&it: &usize| it < is_shown.len()) {
                    let bar = if line.starts_with('|') { r"\|" } else { "|" };
                    text += &self.placed[index].replace('|', bar);
                    is_shown[index] = true;
                }
                text += rest;
            }
        }
        for (note, _) in self.placed.iter().zip(is_shown).filter(|(_, is_shown)| !is_shown) {
            text.extend(["\n", note.trim(), "\n"]);
        }
        spell_marks(&text)
    }
}

fn spell_marks(text: &str) -> String {
    let number = |c: char| (c as usize).wrapping_sub(FIRST_MARK as usize);
    // Where one run ends and a like one starts, the marks cancel.
    let mut joined = String::with_capacity(text.len());
    for c in text.chars() {
        let opens = number(c) < 2 * SPELLINGS.len() && number(c).is_multiple_of(2);
        match opens && joined.ends_with(|last| number(last) == number(c) + 1) {
            true => _ = joined.pop(),
            false => joined.push(c),
        }
    }
    let mut spelled = String::with_capacity(joined.len());
    for c in joined.chars() {
        match SPELLINGS.iter().find(|(mark, ..)| *mark as usize == number(c) / 2) {
            Some((mark, open, close)) => spelled += if c == mark.sign(true) { close } else { open },
            None => spelled.push(c),
        }
    }
    spelled
}
