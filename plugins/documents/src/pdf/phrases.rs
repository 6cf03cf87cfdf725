//! A page's text, as the pieces that stand together on a line.

use pdf_inspector::TextItem;
use pdf_inspector::types::ItemType;

// Distances are in ems, which are multiples of the font's size.

/// A wider gap parts two phrases.
const WIDEST_SPACE: f32 = 0.8;
const NARROWEST_SPACE: f32 = 0.15;

/// Baselines that are nearer than this are one.
const SAME_LINE: f32 = 0.25;

/// Longer text beside a large letter is a paragraph with an initial.
const LONGEST_SCRIPT: usize = 30;

pub struct Phrase {
    /// With the tags that the converter writes.
    pub text: String,
    pub left: f32,
    pub right: f32,
    /// It grows towards the top of the page.
    pub baseline: f32,
    pub size: f32,
}

impl Phrase {
    pub fn is_level_with(&self, other: &Self) -> bool {
        (self.baseline - other.baseline).abs() < SAME_LINE * self.size.max(other.size)
    }

    pub fn is_right_to_left(&self) -> bool {
        is_right_to_left(&self.text)
    }
}

/// The upright phrases from the top left on, and the text that is turned or fills in a form.
pub fn of(mut items: Vec<TextItem>) -> (Vec<Phrase>, Vec<String>) {
    items.retain(|it| matches!(it.item_type, ItemType::Text | ItemType::FormField));
    items.retain(|it| !it.text.trim().is_empty());
    let is_upright = |it: &&TextItem| {
        matches!(it.item_type, ItemType::Text) && !(10.0..350.0).contains(&it.rotation)
    };
    let (mut upright, others): (Vec<_>, Vec<_>) = items.iter().partition(is_upright);
    upright.sort_by(|one, other| one.x.total_cmp(&other.x));
    let (mut open, mut phrases) = (Vec::<Chain>::new(), Vec::new());
    for item in upright {
        let is_passed = |it: &mut Chain| item.x - it.right > WIDEST_SPACE * it.base.font_size;
        phrases.extend(open.extract_if(.., is_passed).map(Chain::finish));
        let distance = |it: &Chain| (it.base.y - item.y).abs().to_bits();
        match open.iter_mut().filter(|it| it.takes(item)).min_by_key(|it| distance(it)) {
            Some(chain) => chain.add(item),
            None => open.push(Chain { items: vec![item], base: item, right: item.x + item.width }),
        }
    }
    phrases.extend(open.into_iter().map(Chain::finish));
    phrases.sort_by(|one, other| other.baseline.total_cmp(&one.baseline));
    for row in phrases.chunk_by_mut(Phrase::is_level_with) {
        row.sort_by(|one, other| one.left.total_cmp(&other.left));
    }
    (phrases, others.into_iter().map(|it| it.text.trim().to_owned()).collect())
}

/// A phrase that is being gathered, from the left.
struct Chain<'a> {
    items: Vec<&'a TextItem>,
    /// The item that the others are raised or lowered against.
    base: &'a TextItem,
    right: f32,
}

impl<'a> Chain<'a> {
    fn takes(&self, item: &TextItem) -> bool {
        let (base, em) = (self.base, self.base.font_size.max(item.font_size));
        // A power and an index may stand above each other.
        let last = self.items[self.items.len() - 1];
        let edge = if script(last, base).is_some() { last.x } else { self.right };
        let is_level = (item.y - base.y).abs() < SAME_LINE * em;
        item.x > edge - em / 2.0
            && (is_level || script(item, base).is_some() || script(base, item).is_some())
    }

    fn add(&mut self, item: &'a TextItem) {
        if item.font_size > self.base.font_size {
            self.base = item;
        }
        self.right = self.right.max(item.x + item.width);
        self.items.push(item);
    }

    fn finish(mut self) -> Phrase {
        let (left, size) = (self.items[0].x, self.base.font_size.max(1.0));
        if self.items.iter().any(|it| is_right_to_left(&it.text)) {
            self.items.reverse();
        }
        let (mut text, mut before) = (String::new(), None::<&TextItem>);
        for item in self.items {
            if let Some(before) = before {
                let gap = (item.x - before.x - before.width).max(before.x - item.x - item.width);
                let is_spaced = before.text.ends_with(' ') || item.text.starts_with(' ');
                text.extend((is_spaced || gap > NARROWEST_SPACE * size).then_some(' '));
            }
            let mut own = item.text.trim().to_owned();
            for tag in script(item, self.base).into_iter().chain(item.is_strikeout.then_some("s")) {
                own = format!("<{tag}>{own}</{tag}>");
            }
            text += &own;
            before = Some(item);
        }
        for seam in ["</sup><sup>", "</sub><sub>", "</s><s>"] {
            text = text.replace(seam, "");
        }
        Phrase { text, left, right: self.right, baseline: self.base.y, size }
    }
}

/// The tag for `item`, if it is smaller than `base` and off its line.
fn script(item: &TextItem, base: &TextItem) -> Option<&'static str> {
    let is_small = (0.4..0.88).contains(&(item.font_size / base.font_size));
    match (item.y - base.y) / base.font_size {
        _ if !is_small || item.text.chars().count() > LONGEST_SCRIPT => None,
        0.1..0.7 => Some("sup"),
        -0.5..-0.04 => Some("sub"),
        _ => None,
    }
}

fn is_right_to_left(text: &str) -> bool {
    text.contains(
        |c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}'),
    )
}
