//! Commands that cut lines into fields or bytes, or put them side by side.

use std::cmp::Ordering;

use super::call::{Call, Demand, Outcome, is_blank, lines, size};
use crate::escape;

pub fn cut(call: &mut Call) -> Outcome {
    let unit = call.last_of("b c f");
    if call.args.flags.iter().filter(|flag| matches!(flag.0, "b" | "c" | "f")).count() != 1 {
        return Err("you must specify one list of bytes, characters, or fields".into());
    }
    if unit != "f" && (call.has("d") || call.has("s")) {
        return Err("-d and -s make sense only when operating on fields".into());
    }
    let mut ranges = Vec::new();
    for range in call.value(unit).unwrap_or_default().split([',', ' ']) {
        let (from, to) = range.split_once('-').unwrap_or((range, range));
        let bound = |text: &str, open| {
            if text.is_empty() && range.len() > 1 { Ok(open) } else { size(text) }
        };
        match (bound(from, 1)?, bound(to, usize::MAX)?) {
            (0, _) => return Err("fields and positions are numbered from 1".into()),
            (from, to) if from > to => return Err("invalid decreasing range".into()),
            (from, to) => ranges.push(from - 1..to),
        }
    }
    let delimiter = match call.bytes("d").as_deref() {
        None => b'\t',
        Some([]) => 0,
        Some([byte]) => *byte,
        Some(_) => return Err("the delimiter must be a single character".into()),
    };
    let glue = call.bytes("output-delimiter").unwrap_or(if unit == "f" {
        vec![delimiter]
    } else {
        vec![]
    });
    let (end, is_complement, only_delimited) =
        (call.line_end(), call.has("complement"), call.has("s"));
    let is_picked = |at: usize| ranges.iter().any(|range| range.contains(&at)) != is_complement;
    let continues =
        |at: usize| is_complement || ranges.iter().any(|it| it.start < at && at < it.end);
    call.each_input(&mut |call, _, content| {
        for line in lines(content, end) {
            if unit != "f" {
                let mut previous = None;
                for at in (0..line.len()).filter(|at| is_picked(*at)) {
                    if previous
                        .replace(at)
                        .is_some_and(|it| it + 1 < at || !glue.is_empty() && !continues(at))
                    {
                        call.print(&glue);
                    }
                    call.out.push(line[at]);
                }
                call.out.push(end);
            } else if line.contains(&delimiter) {
                let fields = line.split(|byte| *byte == delimiter).enumerate();
                let picked: Vec<_> =
                    fields.filter(|field| is_picked(field.0)).map(|field| field.1).collect();
                call.record(&picked.join(&glue[..]), end);
            } else if !only_delimited {
                call.record(line, end);
            }
        }
        Ok(())
    })
}

pub fn paste(call: &mut Call) -> Outcome {
    let given = call.bytes("d").unwrap_or(b"\t".into());
    let mut delimiters: Vec<_> = unescape(&given).into_iter().map(|(byte, _)| vec![byte]).collect();
    delimiters.iter_mut().for_each(|delimiter| delimiter.retain(|byte| *byte != 0));
    delimiters.resize(delimiters.len().max(1), Vec::new());
    let (names, end) = (call.operands_or("-"), call.line_end());
    let contents = names.iter().map(|name| call.read(name)).collect::<Outcome<Vec<_>>>()?;
    let mut sources: Vec<_> =
        contents.iter().map(|content| lines(content, end).into_iter()).collect();
    let mut print = |cells: &[&[u8]]| {
        for (at, cell) in cells.iter().enumerate() {
            if at > 0 {
                call.out.extend(&delimiters[(at - 1) % delimiters.len()]);
            }
            call.out.extend(*cell);
        }
        call.out.push(end);
    };
    if call.args.flags.iter().any(|flag| flag.0 == "s") {
        sources.iter().for_each(|source| print(source.as_slice()));
        return Ok(());
    }
    // Every `-` takes the next line of the one standard input.
    let stdin = names.iter().position(|name| name == "-");
    while sources.iter().any(|source| source.len() > 0) {
        let source = |at: usize| stdin.filter(|_| names[at] == "-").unwrap_or(at);
        print(
            &(0..names.len())
                .map(|at| sources[source(at)].next().unwrap_or_default())
                .collect::<Vec<_>>(),
        );
    }
    Ok(())
}

/// Walks two sorted lists of keys together, and complains as GNU's tools do if one is not sorted.
struct Merge<'a> {
    keys: [Vec<&'a [u8]>; 2],
    at: [usize; 2],
    /// Disorder is harmless for as long as every line has had a partner.
    checks: bool,
    has_complained: [bool; 2],
}

impl<'a> Merge<'a> {
    fn new(call: &Call, keys: [Vec<&'a [u8]>; 2]) -> Self {
        let has_complained = [call.has("nocheck-order"); 2];
        Self { keys, at: [0; 2], checks: call.has("check-order"), has_complained }
    }

    fn order(&mut self) -> Option<Ordering> {
        let order = match [0, 1].map(|side| self.keys[side].get(self.at[side])) {
            [Some(left), Some(right)] => left.cmp(right),
            [Some(_), None] => Ordering::Less,
            [None, Some(_)] => Ordering::Greater,
            [None, None] => return None,
        };
        self.checks |= order != Ordering::Equal;
        Some(order)
    }

    /// Steps past a side's line, and gives its index.
    fn take(&mut self, call: &mut Call, side: usize) -> Outcome<usize> {
        let (keys, at) = (&self.keys[side], self.at[side]);
        self.at[side] += 1;
        let is_wrong = keys.get(at + 1).is_some_and(|next| *next < keys[at]);
        if self.checks && is_wrong && !std::mem::replace(&mut self.has_complained[side], true) {
            let message = format!("file {} is not in sorted order", side + 1);
            if call.has("check-order") {
                return Err(message.into());
            }
            call.fail(&message);
        }
        Ok(at)
    }
}

pub fn comm(call: &mut Call) -> Outcome {
    let [left, right] = call.two_operands()?;
    let (contents, end) = ([call.read(&left)?, call.read(&right)?], call.line_end());
    let glue = call.bytes("output-delimiter").unwrap_or(b"\t".into());
    let shown = ["1", "2", "3"].map(|key| !call.has(key));
    let mut merge = Merge::new(call, [lines(&contents[0], end), lines(&contents[1], end)]);
    let mut totals = [0; 3];
    while let Some(order) = merge.order() {
        let column = [0, 2, 1][(order as isize + 1) as usize];
        totals[column] += 1;
        if shown[column] {
            call.print(&glue.repeat(shown[..column].iter().filter(|it| **it).count()));
            call.record(merge.keys[column % 2][merge.at[column % 2]], end);
        }
        for side in (0..2).filter(|side| column == 2 || column == *side) {
            merge.take(call, side)?;
        }
    }
    if call.has("total") {
        totals.iter().for_each(|total| call.print(&[total.to_string().as_bytes(), &glue].concat()));
        call.record(b"total", end);
    }
    Ok(())
}

type Row<'a> = Vec<&'a [u8]>;

pub fn join(call: &mut Call) -> Outcome {
    let [left, right] = call.two_operands()?;
    let (contents, end) = ([call.read(&left)?, call.read(&right)?], call.line_end());
    let separator = match call.bytes("t").as_deref() {
        None => None,
        Some([]) => Some(b'\n'),
        Some([byte]) => Some(*byte),
        Some(_) => return Err("multi-character tab".into()),
    };
    let field = |text: &str| {
        size(text)?
            .checked_sub(1)
            .ok_or_else(|| super::call::Stop::from("invalid field number: '0'"))
    };
    let key_of = |side| field(call.value(side).or(call.value("j")).unwrap_or("1"));
    let key = [key_of("1")?, key_of("2")?];
    let rows: [Vec<Row>; 2] = [0, 1].map(|side| {
        let lines = lines(&contents[side], end).into_iter();
        lines
            .map(|line| match separator {
                _ if line.is_empty() => Vec::new(),
                Some(separator) => line.split(|byte| *byte == separator).collect(),
                None => {
                    let mut fields: Row =
                        line.split(is_blank).filter(|it| !it.is_empty()).collect();
                    fields.extend(
                        (!fields.is_empty() && line.last().is_some_and(is_blank))
                            .then_some(&[][..]),
                    );
                    fields
                }
            })
            .collect()
    });
    // Each column is a side's field, or else the key.
    let mut format: Vec<Option<(usize, usize)>> = Vec::new();
    let others = |side: usize, count: usize| {
        (0..count).filter(move |at| *at != key[side]).map(move |at| Some((side, at)))
    };
    for column in call.values("o").join(",").split([',', ' ']).filter(|it| !it.is_empty()) {
        match column.split_once('.') {
            Some((side @ ("1" | "2"), at)) => format.push(Some(((side == "2").into(), field(at)?))),
            None if column == "0" => format.push(None),
            None if column == "auto" => {
                format.push(None);
                (0..2).for_each(|side| {
                    format.extend(others(side, rows[side].first().map_or(0, Vec::len)))
                });
            }
            _ => return Err(format!("invalid field specifier: '{column}'").into()),
        }
    }
    let filler = call.bytes("e").unwrap_or_default();
    let print = |call: &mut Call, pair: [Option<&Row>; 2]| {
        let mut columns = format.clone();
        if columns.is_empty() {
            columns.push(None);
            (0..2).for_each(|side| columns.extend(others(side, pair[side].map_or(0, Vec::len))));
        }
        let keyed = usize::from(pair[0].is_none());
        let cells = columns.into_iter().map(|column| {
            let (side, at) = column.unwrap_or((keyed, key[keyed]));
            pair[side]
                .and_then(|row| row.get(at).copied())
                .filter(|it| !it.is_empty())
                .unwrap_or(&filler)
        });
        call.record(&cells.collect::<Row>().join(&separator.unwrap_or(b' ')), end);
    };
    let skipped = usize::from(call.has("header"));
    if skipped > 0 && rows.iter().any(|rows| !rows.is_empty()) {
        print(call, [rows[0].first(), rows[1].first()]);
    }
    let folded = [0, 1].map(|side| {
        let keys = rows[side]
            .iter()
            .skip(skipped)
            .map(|row| row.get(key[side]).copied().unwrap_or_default());
        keys.map(|key| if call.has("i") { key.to_ascii_uppercase() } else { key.to_vec() })
            .collect::<Vec<_>>()
    });
    let mut merge =
        Merge::new(call, [0, 1].map(|side| folded[side].iter().map(Vec::as_slice).collect()));
    let unpaired = ["1", "2"]
        .map(|side| [call.values("a"), call.values("v")].concat().iter().any(|it| it == side));
    while let Some(order) = merge.order() {
        let first = usize::from(order == Ordering::Greater);
        let shared = merge.keys[first][merge.at[first]];
        let mut groups = [Vec::new(), Vec::new()];
        for side in (0..2).filter(|side| order == Ordering::Equal || *side == first) {
            while merge.keys[side].get(merge.at[side]) == Some(&shared) {
                groups[side].push(Some(&rows[side][skipped + merge.take(call, side)?]));
            }
        }
        match order {
            Ordering::Equal if call.has("v") => continue,
            Ordering::Equal => {}
            _ if unpaired[first] => groups[1 - first].push(None),
            _ => continue,
        }
        groups[0]
            .iter()
            .for_each(|left| groups[1].iter().for_each(|right| print(call, [*left, *right])));
    }
    Ok(())
}

/// Each byte after backslash escapes are read, and whether it was written as one.
fn unescape(mut text: &[u8]) -> Vec<(u8, bool)> {
    let mut bytes = Vec::new();
    while let [first, rest @ ..] = text {
        let digits = rest.iter().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        let (byte, used) = match (first, rest) {
            (b'\\', _) if digits > 0 => {
                (rest[..digits].iter().fold(0u8, |all, it| all << 3 | it & 7), digits)
            }
            (b'\\', [letter, ..]) => (
                b"abtnvfr".iter().position(|it| it == letter).map_or(*letter, |at| 7 + at as u8),
                1,
            ),
            _ => (*first, 0),
        };
        bytes.push((byte, used > 0));
        text = &rest[used..];
    }
    bytes
}

fn class(name: &[u8]) -> Outcome<fn(&u8) -> bool> {
    Ok(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => is_blank,
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, 32..127),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| matches!(byte, 9..=13 | 32),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return Err(format!("invalid character class '{}'", escape::encode(name)).into()),
    })
}

/// The bytes of one of tr's sets. `[c*]` fills it up to `length`.
fn set(text: &str, length: usize) -> Outcome<Vec<u8>> {
    let marked = unescape(&escape::decode(text.as_bytes()));
    let bytes: Vec<u8> = marked.iter().map(|it| it.0).collect();
    let (mut set, mut filler, mut at) = (Vec::new(), None, 0);
    while at < bytes.len() {
        let closing = bytes[at..]
            .iter()
            .skip(2)
            .position(|it| *it == b']')
            .filter(|_| marked[at] == (b'[', false));
        let inside = closing.map_or(&[][..], |found| &bytes[at + 1..at + 2 + found]);
        match (inside, &marked[at..]) {
            ([b':', name @ .., b':'], _) => set.extend((0..=255).filter(class(name)?)),
            ([b'=', byte, b'='], _) => set.push(*byte),
            ([byte, b'*'], _) => filler = Some((set.len(), *byte)),
            ([byte, b'*', count @ ..], _) => {
                set.extend(vec![*byte; size(&escape::encode(count))?.min(1 << 16)])
            }
            (_, [(from, _), (b'-', false), (to, _), ..]) => {
                if from > to {
                    return Err("range-endpoints are in reverse collating sequence order".into());
                }
                set.extend(*from..=*to);
                at += 3;
                continue;
            }
            _ => {
                set.push(bytes[at]);
                at += 1;
                continue;
            }
        }
        at += inside.len() + 2;
    }
    if let Some((at, byte)) = filler {
        set.splice(at..at, vec![byte; length.saturating_sub(set.len())]);
    }
    Ok(set)
}

pub fn tr(call: &mut Call) -> Outcome {
    let (deletes, squeezes, sets) = (call.has("d"), call.has("s"), call.operands()?);
    call.at_most(if deletes && !squeezes { 1 } else { 2 })?;
    if sets.len() < 2 && deletes == squeezes {
        return Err("missing operand".into());
    }
    let mut from = set(&sets[0], 0)?;
    if call.has("c") {
        from = (0..=255).filter(|byte| !from.contains(byte)).collect();
    }
    let to = sets.get(1).map(|text| set(text, from.len())).transpose()?;
    let mut map: [Option<u8>; 256] = std::array::from_fn(|byte| Some(byte as u8));
    for (at, &byte) in from.iter().enumerate() {
        map[usize::from(byte)] = match &to {
            _ if deletes => None,
            Some(to) if at < to.len() || !call.has("t") => Some(
                *to.get(at)
                    .or(to.last())
                    .ok_or("when not truncating set1, string2 must be non-empty")?,
            ),
            _ => continue,
        };
    }
    let squeezed = if squeezes { to.unwrap_or(from) } else { Vec::new() };
    let input = call.stdin(if squeezes { Demand::All } else { Demand::Pieces })?;
    call.out.extend(input.into_iter().filter_map(|byte| map[usize::from(byte)]));
    call.out.dedup_by(|next, last| next == last && squeezed.contains(next));
    Ok(())
}
