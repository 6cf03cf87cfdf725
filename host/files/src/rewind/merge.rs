//! Taking a change out of a file that has been edited since, by a three-way merge.
//!
//! The merge's base is the file as the change left it. History has no copy of that, so it is made
//! from the old bytes and the change's diff, and believed only if it has the recorded digest.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use similar::TextMerge;

use crate::diff;
use crate::edit::{NewEntry, digest};

pub(super) const LARGEST: u64 = 4 * diff::LARGEST_FILE;
pub(super) const IMPOSSIBLE: &str =
    "it has been edited, and cannot be merged, as it is binary or its change was too large";
const MOST_PLACES: usize = 5;

/// `now`, less the change that turned `old` into `new`. The error says why there is no such thing.
pub(super) fn take_back(
    old: &[u8],
    new: &NewEntry,
    diff: &str,
    now: &[u8],
) -> Result<Vec<u8>, String> {
    let base = left_by_change(old, new, diff).ok_or(IMPOSSIBLE)?;
    let width = unit_width(&base);
    if unit_width(old) != width || unit_width(now) != width {
        return Err(IMPOSSIBLE.into());
    }
    let [base, now, old] = [&base[..], now, old].map(|bytes| width.spell(bytes));
    let (base, now, old) =
        (base.ok_or(IMPOSSIBLE)?, now.ok_or(IMPOSSIBLE)?, old.ok_or(IMPOSSIBLE)?);
    let merge = TextMerge::from_lines(&base, &now, &old);
    if merge.is_conflicted() {
        let starts = merge.conflicts().map(|it| (it.ours_range().start + 1).to_string());
        let lines = Vec::from_iter(starts.take(MOST_PLACES)).join(", ");
        let noun = if merge.conflict_count() == 1 { "line" } else { "lines" };
        let more = if merge.conflict_count() > MOST_PLACES { " and more" } else { "" };
        // Only near, since later changes have been taken out of `now` already.
        let place = format!("near {noun} {lines}{more}");
        return Err(format!("the edits overlap, or are on neighbouring lines ({place})"));
    }
    Ok(width.bytes(&merge.to_string()))
}

/// How bytes become characters, so that line ends are found and no byte is lost.
#[derive(Clone, Copy, PartialEq)]
enum Units {
    Bytes,
    Utf16(&'static Encoding),
}

fn unit_width(bytes: &[u8]) -> Units {
    match Encoding::for_bom(bytes) {
        Some((encoding, 2)) => Units::Utf16(encoding),
        _ => Units::Bytes,
    }
}

impl Units {
    fn spell(self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Bytes => Some(bytes.iter().copied().map(char::from).collect()),
            Self::Utf16(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(bytes).map(Into::into)
            }
        }
    }

    fn bytes(self, text: &str) -> Vec<u8> {
        match self {
            Self::Bytes => text.chars().map(|c| c as u8).collect(),
            Self::Utf16(order) if order == UTF_16LE => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Self::Utf16(_) => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

fn left_by_change(old: &[u8], new: &NewEntry, diff: &str) -> Option<Vec<u8>> {
    let is_it = |bytes: &Vec<u8>| digest(&bytes[..]).ok() == new.digest;
    let old = diff::decode(old, old.len() as u64).ok()?;
    let heading = format!("{}\n", diff::quote(&new.path.file_name()?.to_string_lossy()));
    // Several files may have this name, and a line of text may look like a heading.
    diff.match_indices(&heading).find_map(|(at, _)| {
        diff[..at].rsplit('\n').next().filter(|line| line.starts_with("+++ "))?;
        let text = apply(&old, &diff[at + heading.len()..])?;
        let utf16 = [UTF_16LE, UTF_16BE].into_iter().map(|order| Units::Utf16(order).bytes(&text));
        let legacy =
            std::iter::once_with(|| encoding_rs::WINDOWS_1252.encode(&text).0.into_owned());
        [text.as_bytes().to_vec()].into_iter().chain(legacy).chain(utf16).find(is_it)
    })
}

/// Applies the hunks that `diff` starts with.
fn apply(old: &str, diff: &str) -> Option<String> {
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let (mut new, mut done) = (String::new(), 0);
    let mut lines = diff.split_inclusive('\n').peekable();
    while let Some(hunk) = lines.next().and_then(diff::HunkSpan::parse) {
        new.extend(old.get(done..hunk.lines_above)?.iter().copied());
        done = hunk.lines_above + hunk.old_lines;
        let (mut old_lines, mut new_lines) = (hunk.old_lines, hunk.new_lines);
        while old_lines + new_lines > 0 {
            let (sign, mut text) = lines.next()?.split_at_checked(1)?;
            if lines.next_if(|line| line.starts_with('\\')).is_some() {
                text = text.strip_suffix('\n')?;
            }
            old_lines = old_lines.checked_sub(usize::from(sign != "+"))?;
            new_lines = new_lines.checked_sub(usize::from(sign != "-"))?;
            new += if sign == "-" { "" } else { text };
        }
    }
    new.extend(old.get(done..)?.iter().copied());
    Some(new)
}
