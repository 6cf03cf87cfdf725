//! `sort` and `uniq`, in byte order.

use std::cmp::Ordering;
use std::hash::{BuildHasher, RandomState};

use super::call::{Call, Outcome, is_blank, lines, size, unsupported};
use crate::escape;

const ORDERS: &str = "bdfghiMnRrV";

#[derive(Default)]
struct Key {
    /// A field and a character in it, both from 0, and whether blanks before it are skipped.
    start: (usize, usize, bool),
    /// The same, but the character is a count, and 0 means the field's end.
    end: Option<(usize, usize, bool)>,
    order: String,
}

impl Key {
    fn parse(text: &str, inherited: &str) -> Outcome<Self> {
        let mut order = String::new();
        let mut place = |text: &str| -> Outcome<_> {
            let (digits, letters) =
                text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
            let (field, character) = digits.split_once('.').unwrap_or((digits, "0"));
            if !letters.chars().all(|letter| ORDERS.contains(letter)) {
                return Err(format!("invalid field specification '{text}'").into());
            }
            order.push_str(letters);
            Ok((
                size(field)?.checked_sub(1).ok_or("field number is zero")?,
                size(character)?,
                letters.contains('b'),
            ))
        };
        let (start, end) = text.split_once(',').map_or((text, None), |it| (it.0, Some(it.1)));
        let (mut start, mut end) = (place(start)?, end.map(place).transpose()?);
        start.1 = start.1.saturating_sub(1);
        if order.is_empty() {
            order = inherited.into();
            start.2 = order.contains('b');
            end.iter_mut().for_each(|end| end.2 = start.2);
        }
        Ok(Self { start, end, order })
    }

    fn of(&self, line: &[u8], separator: Option<u8>, random: &RandomState) -> Vec<u8> {
        let blanks = |at: usize| at + line[at..].iter().take_while(|it| is_blank(it)).count();
        let field_end = |at: usize| match separator {
            Some(separator) => at + line[at..].iter().take_while(|it| **it != separator).count(),
            None => blanks(at) + line[blanks(at)..].iter().take_while(|it| !is_blank(it)).count(),
        };
        let field_start = |field: usize| {
            let next = |at, _| (field_end(at) + usize::from(separator.is_some())).min(line.len());
            (0..field.min(line.len())).fold(0, next)
        };
        let place = |(field, character, skips): (usize, usize, bool)| {
            let at = field_start(field);
            (if skips { blanks(at) } else { at }).saturating_add(character).min(line.len())
        };
        let end = match self.end {
            None => line.len(),
            Some((field, 0, _)) => field_end(field_start(field)),
            Some(end) => place(end),
        };
        let mut key = line[place(self.start).min(end)..end].to_vec();
        for letter in self.order.bytes() {
            match letter {
                b'd' => key.retain(|byte| byte.is_ascii_alphanumeric() || is_blank(byte)),
                b'i' => key.retain(|byte| matches!(byte, 32..127)),
                b'f' => key.make_ascii_uppercase(),
                _ => {}
            }
        }
        if self.order.contains('R') { random.hash_one(key).to_be_bytes().into() } else { key }
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let order = match self.order.bytes().find(|letter| b"nghMV".contains(letter)) {
            Some(b'n') => numerically(a, b),
            Some(b'h') => unit(a).cmp(&unit(b)).then_with(|| numerically(a, b)),
            Some(b'g') => float(a).partial_cmp(&float(b)).unwrap_or(Ordering::Equal),
            Some(b'M') => month(a).cmp(&month(b)),
            Some(_) => by_version(a, b),
            None => a.cmp(b),
        };
        if self.order.as_bytes().contains(&b'r') { order.reverse() } else { order }
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn without_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|byte| **byte == b'0').count()..]
}

/// How many whole digits a number has, those digits, and the ones after the point.
type Magnitude<'a> = (usize, &'a [u8], &'a [u8]);

/// The sign of the number that starts a text, its size in a form that can be ordered, and the rest.
fn decimal(text: &[u8]) -> (i32, Magnitude<'_>, &[u8]) {
    let text = text.trim_ascii_start();
    let (whole, rest) = split_digits(text.strip_prefix(b"-").unwrap_or(text));
    let (mut fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
    while let Some(shorter) = fraction.strip_suffix(b"0") {
        fraction = shorter;
    }
    let whole = without_zeros(whole);
    let sign =
        i32::from(whole.len() + fraction.len() > 0) * if text.starts_with(b"-") { -1 } else { 1 };
    (sign, (whole.len(), whole, fraction), rest)
}

fn numerically(a: &[u8], b: &[u8]) -> Ordering {
    let (a, b) = (decimal(a), decimal(b));
    a.0.cmp(&b.0).then(if a.0 < 0 { b.1.cmp(&a.1) } else { a.1.cmp(&b.1) })
}

fn unit(text: &[u8]) -> i32 {
    let (sign, _, rest) = decimal(text);
    let letter = rest.first().map(|letter| if *letter == b'k' { &b'K' } else { letter });
    sign * b"KMGTPEZY".iter().position(|it| Some(it) == letter).map_or(0, |at| at as i32 + 1)
}

/// No number comes first, then NaN, then the rest.
fn float(text: &[u8]) -> Option<Option<f64>> {
    let text = text.trim_ascii_start();
    let number = (1..=text.len().min(64))
        .rev()
        .find_map(|end| str::from_utf8(&text[..end]).ok()?.parse().ok());
    number.map(|number: f64| Some(number).filter(|it| !it.is_nan()))
}

fn month(text: &[u8]) -> Option<usize> {
    let name = text.trim_ascii_start().get(..3)?;
    b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC".chunks(3).position(|it| it.eq_ignore_ascii_case(name))
}

/// The order of `sort -V` and `ls -v`: first without endings such as `.tar.gz`, then with them.
pub fn by_version(a: &[u8], b: &[u8]) -> Ordering {
    fn stem(mut name: &[u8]) -> &[u8] {
        while let Some(dot) = name.iter().rposition(|byte| *byte == b'.').filter(|dot| *dot > 0)
            && let [first, rest @ ..] = &name[dot + 1..]
            && (first.is_ascii_alphabetic() || *first == b'~')
            && rest.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'~')
        {
            name = &name[..dot];
        }
        name
    }
    fn compare(mut a: &[u8], mut b: &[u8]) -> Ordering {
        let rank = |text: &[u8]| match text.first() {
            Some(b'~') => -2,
            None => -1,
            Some(b'0'..=b'9') => 0,
            Some(byte) => i32::from(*byte) + if byte.is_ascii_alphabetic() { 0 } else { 256 },
        };
        while !a.is_empty() || !b.is_empty() {
            while [a, b].iter().any(|text| text.first().is_some_and(|byte| !byte.is_ascii_digit()))
            {
                if rank(a) != rank(b) {
                    return rank(a).cmp(&rank(b));
                }
                (a, b) = (&a[1..], &b[1..]);
            }
            let (left, right) = (split_digits(a), split_digits(b));
            match numerically(left.0, right.0) {
                Ordering::Equal => (a, b) = (left.1, right.1),
                order => return order,
            }
        }
        Ordering::Equal
    }
    let group =
        |name: &[u8]| (!name.is_empty(), name != b".", name != b"..", !name.starts_with(b"."));
    group(a).cmp(&group(b)).then_with(|| compare(stem(a), stem(b))).then_with(|| compare(a, b))
}

/// A line, after its keys.
type Keyed<'a> = (Vec<Vec<u8>>, &'a [u8]);

pub fn sort(call: &mut Call) -> Outcome {
    let order: String =
        call.args.flags.iter().map(|flag| flag.0).filter(|key| ORDERS.contains(key)).collect();
    let mut keys =
        call.values("k").iter().map(|key| Key::parse(key, &order)).collect::<Outcome<Vec<_>>>()?;
    if keys.is_empty() {
        keys.push(Key::parse("1", &order)?);
    }
    if keys.iter().any(|key| "nghMV".chars().filter(|it| key.order.contains(*it)).count() > 1) {
        return Err("the options for the order are incompatible".into());
    }
    let separator = match call.bytes("t").as_deref() {
        None => None,
        Some(b"\\0") => Some(0),
        Some([byte]) => Some(*byte),
        Some(_) => return Err("the separator must be a single character".into()),
    };
    let (names, end, is_unique) = (call.operands_or("-"), call.line_end(), call.has("u"));
    let contents = names.iter().map(|name| call.read(name)).collect::<Outcome<Vec<_>>>()?;
    let random = RandomState::new();
    let keyed = |line| (keys.iter().map(|key| key.of(line, separator, &random)).collect(), line);
    let all: Vec<Keyed> =
        contents.iter().flat_map(|content| lines(content, end)).map(keyed).collect();
    let (is_stable, is_reversed) = (is_unique || call.has("s"), call.has("r"));
    let compare = |a: usize, b: usize| {
        let (a, b) = (&all[a], &all[b]);
        let mut orders = keys.iter().enumerate().map(|(at, key)| key.compare(&a.0[at], &b.0[at]));
        orders.find(|order| order.is_ne()).unwrap_or_else(|| match (is_stable, is_reversed) {
            (true, _) => Ordering::Equal,
            (_, true) => b.1.cmp(a.1),
            _ => a.1.cmp(b.1),
        })
    };
    if call.has("c") || call.has("C") {
        let least = if is_unique { Ordering::Equal } else { Ordering::Greater };
        if let Some(at) = (1..all.len()).find(|at| compare(at - 1, *at) >= least) {
            if call.has("c") {
                call.warn(&format!(
                    "{}:{}: disorder: {}",
                    names[0],
                    at + 1,
                    escape::encode(all[at].1)
                ));
            }
            call.status = 1;
        }
        return Ok(());
    }
    if call.has("m") {
        let mut start = 0;
        for count in contents.iter().map(|content| lines(content, end).len()) {
            if (start + 1..start + count).any(|at| compare(at - 1, at).is_gt()) {
                return Err(unsupported("merging files that are not sorted"));
            }
            start += count;
        }
    }
    let mut sorted = ordered(all.len(), &compare);
    if is_unique {
        sorted.dedup_by(|a, b| compare(*a, *b).is_eq());
    }
    sorted.into_iter().for_each(|at| call.record(all[at].1, end));
    write_output(call, call.value("o").map(String::from))
}

/// The indexes up to `count`, sorted stably. Every sort shares this one, whose code is large.
pub fn ordered(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indexes: Vec<_> = (0..count).collect();
    indexes.sort_by(|a, b| compare(*a, *b));
    indexes
}

/// Sends what was printed to a file, if one is named.
pub fn write_output(call: &mut Call, file: Option<String>) -> Outcome {
    let Some(file) = file.filter(|file| file != "-") else { return Ok(()) };
    let output = std::mem::take(&mut call.out);
    call.write(&file, &output)
}

pub fn uniq(call: &mut Call) -> Outcome {
    call.at_most(2)?;
    let (content, end) = (call.read(&call.operands_or("-")[0])?, call.line_end());
    let (fields, skipped) = (call.number("f")?.unwrap_or(0), call.number("s")?.unwrap_or(0));
    let width = call.number("w")?.unwrap_or(usize::MAX);
    let [folds, counts, repeated, all, unique] = ["i", "c", "d", "D", "u"].map(|key| call.has(key));
    if all && (counts || unique) {
        return Err(unsupported("-D with -c or -u"));
    }
    let key = |mut line: &[u8]| {
        for _ in 0..fields.min(line.len()) {
            line = &line[line.iter().take_while(|it| is_blank(it)).count()..];
            line = &line[line.iter().take_while(|it| !is_blank(it)).count()..];
        }
        let bytes = line.iter().skip(skipped).take(width);
        bytes.map(|byte| if folds { byte.to_ascii_uppercase() } else { *byte }).collect::<Vec<_>>()
    };
    for group in lines(&content, end).chunk_by(|a, b| key(a) == key(b)) {
        if if group.len() > 1 { unique } else { repeated || all } {
            continue;
        }
        if counts {
            call.print(format!("{:7} ", group.len()).as_bytes());
        }
        group[..if all { group.len() } else { 1 }].iter().for_each(|line| call.record(line, end));
    }
    write_output(call, call.args.operands.get(1).cloned())
}
