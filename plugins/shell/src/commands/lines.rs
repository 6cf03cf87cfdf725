//! Commands that pass on, pick or count whole lines.

use unicode_width::UnicodeWidthChar;

use super::call::{Call, Demand, Doing, Outcome, lines, size, unsupported, whole_lines};
use crate::escape;

pub fn cat(call: &mut Call) -> Outcome {
    if call.args.flags.is_empty() && call.operands_or("-") == ["-"] {
        call.out = call.stdin(Demand::Pieces)?;
        return Ok(());
    }
    let shows = |keys| !call.last_of(keys).is_empty();
    let (ends, tabs, controls) = (shows("A e E"), shows("A t T"), shows("A e t v"));
    let (numbers, skips_blank, squeezes) = (shows("n b"), call.has("b"), call.has("s"));
    let is_plain = call.args.flags.iter().all(|flag| flag.0 == "u");
    call.each_input(&mut |call, _, content| {
        call.print(content);
        Ok(())
    })?;
    if is_plain {
        return Ok(());
    }
    let text = std::mem::take(&mut call.out);
    let (mut number, mut was_blank) = (0, false);
    for line in whole_lines(&text, b'\n') {
        let is_blank = line == b"\n";
        if std::mem::replace(&mut was_blank, is_blank) && is_blank && squeezes {
            continue;
        }
        if numbers && !(is_blank && skips_blank) {
            number += 1;
            call.print(format!("{number:6}\t").as_bytes());
        }
        for (at, &byte) in line.iter().enumerate() {
            match byte {
                b'\n' if ends => call.print(b"$\n"),
                b'\r' if ends && line[at + 1..] == *b"\n" => call.print(b"^M"),
                b'\t' if tabs => call.print(b"^I"),
                _ if controls && byte != b'\n' && byte != b'\t' => {
                    call.print(visible(byte).as_bytes())
                }
                _ => call.out.push(byte),
            }
        }
    }
    Ok(())
}

/// A byte in the notation of `cat -v`.
pub fn visible(byte: u8) -> String {
    match byte {
        128.. => format!("M-{}", visible(byte - 128)),
        ..32 | 127 => format!("^{}", char::from(byte ^ 64)),
        _ => char::from(byte).into(),
    }
}

pub fn head_or_tail(call: &mut Call) -> Outcome {
    let (is_head, end, in_bytes) =
        (call.name == "head", call.line_end(), call.last_of("n c") == "c");
    let given = call.value(if in_bytes { "c" } else { "n" }).unwrap_or("10");
    let is_inverted = given.starts_with(if is_head { '-' } else { '+' });
    let count = size(given.trim_start_matches(['-', '+']))?;
    let names = call.operands_or("-");
    let has_titles = matches!((call.last_of("q v"), names.len()), ("v", _) | ("", 2..));
    let mut gap = "";
    call.each(&names, &mut |call, name| {
        let content = match (name, is_head && !is_inverted, in_bytes) {
            ("-", true, true) => call.stdin(Demand::Bytes(count))?,
            ("-", true, false) => call.stdin(Demand::Records(count, end))?,
            _ => call.read(name)?,
        };
        if has_titles {
            let title = if name == "-" { "standard input" } else { name };
            call.say(&format!("{}==> {title} <==", std::mem::replace(&mut gap, "\n")));
        }
        let lines = if in_bytes { Vec::new() } else { whole_lines(&content, end) };
        let total = if in_bytes { content.len() } else { lines.len() };
        let cut = match (is_head, is_inverted) {
            (true, false) => count.min(total),
            (false, true) => count.saturating_sub(1).min(total),
            _ => total.saturating_sub(count),
        };
        let cut = if in_bytes { cut } else { lines[..cut].iter().map(|line| line.len()).sum() };
        call.print(if is_head { &content[..cut] } else { &content[cut..] });
        Ok(())
    })
}

pub fn tac(call: &mut Call) -> Outcome {
    let separator = call.bytes("s").unwrap_or(b"\n".into());
    if separator.is_empty() {
        return Err(unsupported("an empty separator"));
    }
    let after = if call.has("b") { 0 } else { separator.len() };
    call.each_input(&mut |call, _, content| {
        let (mut end, mut searched) = (content.len(), content.len());
        while let Some(at) =
            content[..searched].windows(separator.len()).rposition(|it| it == separator)
        {
            call.print(&content[at + after..end]);
            (end, searched) = (at + after, at);
        }
        call.print(&content[..end]);
        Ok(())
    })
}

pub fn rev(call: &mut Call) -> Outcome {
    call.each_input(&mut |call, _, content| {
        for line in whole_lines(content, b'\n') {
            let text = line.strip_suffix(b"\n").unwrap_or(line);
            let reversed: String = escape::encode(text).chars().rev().collect();
            call.print(&escape::decode(reversed.as_bytes()));
            call.print(&line[text.len()..]);
        }
        Ok(())
    })
}

pub fn tee(call: &mut Call) -> Outcome {
    let content = call.stdin(Demand::All)?;
    call.print(&content);
    call.each(&call.args.operands.clone(), &mut |call, name| match call.has("a")
        && !name.starts_with("/dev/")
    {
        true => call.files.append(&call.path(name, true), &content).doing("", name),
        false => call.write(name, &content),
    })
}

pub fn wc(call: &mut Call) -> Outcome {
    let keys = ["l", "w", "m", "c", "L"];
    let mut shown = keys.map(|key| call.has(key));
    if call.args.flags.is_empty() {
        shown = [true, true, false, true, false];
    }
    let (mut rows, mut total, mut least_width) = (Vec::new(), [0; 5], 1);
    call.each_input(&mut |call, name, content| {
        if name == "-" || name.starts_with("/dev/") {
            least_width = 7;
        }
        let mut counts =
            [content.iter().filter(|byte| **byte == b'\n').count(), 0, 0, content.len(), 0];
        if shown[1] || shown[2] || shown[4] {
            [counts[1], counts[2], counts[4]] = measure(content);
        }
        (0..4).for_each(|at| total[at] += counts[at]);
        total[4] = total[4].max(counts[4]);
        rows.push((
            counts,
            if call.args.operands.is_empty() { String::new() } else { format!(" {name}") },
        ));
        Ok(())
    })?;
    let mut width = total[3].to_string().len().max(least_width);
    if call.args.operands.len() > 1 {
        rows.push((total, " total".into()));
    } else if shown.iter().filter(|it| **it).count() == 1 {
        width = 1;
    }
    for (counts, name) in rows {
        let cells: Vec<_> =
            (0..5).filter(|at| shown[*at]).map(|at| format!("{:width$}", counts[at])).collect();
        call.say(&(cells.join(" ") + &name));
    }
    Ok(())
}

/// Words, characters and the width of the widest line. Bytes that are no character count for nothing.
fn measure(content: &[u8]) -> [usize; 3] {
    let (mut words, mut characters, mut widest, mut column, mut is_in_word) = (0, 0, 0, 0, false);
    for c in content.utf8_chunks().flat_map(|chunk| chunk.valid().chars()) {
        characters += 1;
        column = match c {
            '\n' | '\r' | '\x0c' => 0,
            '\t' => column / 8 * 8 + 8,
            _ => column + c.width().unwrap_or(0),
        };
        widest = widest.max(column);
        if c.is_whitespace() && c != '\u{85}' {
            is_in_word = false;
        } else if !c.is_control() && !std::mem::replace(&mut is_in_word, true) {
            words += 1;
        }
    }
    [words, characters, widest]
}

pub fn nl(call: &mut Call) -> Outcome {
    let style = |key, default: &str| match call.value(key).unwrap_or(default) {
        style @ ("a" | "t" | "n") => Ok(style.to_owned()),
        other => Err(unsupported(&format!("the numbering style '{other}'"))),
    };
    let styles = [style("f", "n")?, style("b", "t")?, style("h", "n")?];
    let signed =
        |key| call.value(key).unwrap_or("1").parse::<i64>().map_err(|_| "invalid line number");
    let (first, step, width) =
        (signed("v")?, signed("i")?, call.number("w")?.unwrap_or(6).min(1000));
    let separator = call.bytes("s").unwrap_or(b"\t".into());
    let layout = call.value("n").unwrap_or("rn").to_owned();
    let (mut number, mut section) = (first, 1);
    call.each_input(&mut |call, _, content| {
        for line in lines(content, b'\n') {
            if let Some(found) =
                [&b"\\:"[..], b"\\:\\:", b"\\:\\:\\:"].iter().position(|it| *it == line)
            {
                (section, number) = (found, if call.has("p") { number } else { first });
                call.say("");
                continue;
            }
            if styles[section] == "a" || styles[section] == "t" && !line.is_empty() {
                let label = match layout.as_str() {
                    "ln" => format!("{number:<width$}"),
                    "rn" => format!("{number:width$}"),
                    "rz" => format!("{number:0width$}"),
                    other => return Err(format!("invalid line numbering format: '{other}'").into()),
                };
                call.print(&[label.as_bytes(), &separator].concat());
                number = number.saturating_add(step);
            } else {
                call.print(&vec![b' '; width + separator.len()]);
            }
            call.record(line, b'\n');
        }
        Ok(())
    })
}

pub fn split(call: &mut Call) -> Outcome {
    call.at_most(2)?;
    let content = call.read(&call.operands_or("-")[0])?;
    let way = call.last_of("l b n");
    if call.value("n").is_some_and(|it| it.contains('/')) {
        return Err(unsupported("a slash in -n"));
    }
    let count = Some(call.number(way)?.unwrap_or(1000))
        .filter(|it| *it > 0)
        .ok_or("invalid number: '0'")?;
    let pieces: Vec<Vec<u8>> = match way {
        "b" => content.chunks(count).map(Vec::from).collect(),
        "n" => {
            let edge = |at: usize| match at == count {
                true => content.len(),
                false => (at * (content.len() / count).max(1)).min(content.len()),
            };
            (0..count).map(|at| content[edge(at)..edge(at + 1)].to_vec()).collect()
        }
        _ => whole_lines(&content, b'\n').chunks(count).map(<[_]>::concat).collect(),
    };
    let digits: &[u8] = if call.has("d") { b"0123456789" } else { b"abcdefghijklmnopqrstuvwxyz" };
    let mut prefix = call.args.operands.get(1).cloned().unwrap_or("x".into());
    let ending = call.value("additional-suffix").unwrap_or_default().to_owned();
    let (mut length, mut index) = (call.number("a")?.unwrap_or(2).clamp(1, 12) as u32, 0);
    let base = digits.len() as u64;
    while way == "n" && !call.has("a") && base.pow(length) < count as u64 {
        length += 1;
    }
    for piece in pieces {
        // Names get longer before they run out, in a way that keeps them in order.
        if !call.has("a") && way != "n" && index == base.pow(length - 1) * (base - 1) {
            prefix.push(digits[digits.len() - 1].into());
            (length, index) = (length + 1, 0);
        }
        if index == base.pow(length) {
            return Err("output file suffixes exhausted".into());
        }
        let digit = |place| char::from(digits[(index / base.pow(place) % base) as usize]);
        let suffix: String = (0..length).rev().map(digit).collect();
        call.write(&format!("{prefix}{suffix}{ending}"), &piece)?;
        index += 1;
    }
    Ok(())
}

pub fn seq(call: &mut Call) -> Outcome {
    call.at_most(3)?;
    let words = call.operands()?;
    let (first, step, last) = match words.as_slice() {
        [first, step, last] => (&**first, &**step, last),
        [first, last] => (&**first, "1", last),
        _ => ("1", "1", &words[0]),
    };
    let places = |word: &str| word.split_once('.').map_or(0, |it| it.1.len());
    let (shown, scale) =
        (places(first).max(places(step)), places(first).max(places(step)).max(places(last)));
    let scaled = |word: &str| {
        let digits = word.replacen('.', "", 1) + &"0".repeat(scale - places(word));
        let number = digits.parse::<i128>().ok().filter(|_| scale < 30);
        number.ok_or_else(|| unsupported(&format!("'{word}', which is no plain decimal number,")))
    };
    let (first, step, last) = (scaled(first)?, scaled(step)?, scaled(last)?);
    if step == 0 {
        return Err("invalid Zero increment value".into());
    }
    let show = move |number: i128, width: usize| {
        let sign = if number < 0 { "-" } else { "" };
        let digits = number.unsigned_abs() / 10u128.pow((scale - shown) as u32);
        let mut digits = format!("{digits:00$}", shown + 1);
        if shown > 0 {
            digits.insert(digits.len() - shown, '.');
        }
        format!("{sign}{digits:0>0$}", width.saturating_sub(sign.len()))
    };
    let width = if call.has("w") { show(first, 0).len().max(show(last, 0).len()) } else { 0 };
    let format = call.value("f").map(Format::parse).transpose()?;
    let separator = call.bytes("s").unwrap_or(b"\n".into());
    let is_within = move |number: &i128| if step > 0 { *number <= last } else { *number >= last };
    let mut next = Some(first).filter(is_within);
    call.more = Some(Box::new(std::iter::from_fn(move || {
        let mut piece = Vec::new();
        while let Some(number) = next.filter(|_| piece.len() < 4000) {
            piece.extend(
                match &format {
                    Some(format) => format.apply(number as f64 / 10f64.powi(scale as i32)),
                    None => show(number, width),
                }
                .bytes(),
            );
            next = number.checked_add(step).filter(is_within);
            piece.extend(if next.is_some() { &separator[..] } else { b"\n" });
        }
        Some(piece).filter(|piece| !piece.is_empty())
    })));
    Ok(())
}

/// The format of `seq -f`: text around one `%f` or `%g`.
struct Format {
    around: [String; 2],
    width: String,
    precision: usize,
    is_general: bool,
}

impl Format {
    fn parse(text: &str) -> Outcome<Self> {
        let parse = || {
            let (before, rest) = text.split_once('%')?;
            let (size, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
            let after = rest.strip_prefix(['f', 'g']).filter(|after| !after.contains('%'))?;
            let (width, precision) = size.split_once('.').unwrap_or((size, "6"));
            Some(Self {
                around: [before.into(), after.into()],
                width: Some(width).filter(|it| it.len() < 5)?.into(),
                precision: precision.parse::<u8>().ok()?.into(),
                is_general: rest.starts_with('g'),
            })
        };
        parse().ok_or_else(|| unsupported(&format!("the format '{text}'")))
    }

    fn apply(&self, number: f64) -> String {
        let trimmed = |text: &str| match text.contains('.') {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text.to_owned(),
        };
        let significant = self.precision.max(1);
        let scientific = format!("{number:.0$e}", significant - 1);
        let (digits, power) = scientific.split_once('e').unwrap_or_default();
        let text = match power.parse::<i32>().unwrap_or(0) {
            _ if !self.is_general => format!("{number:.0$}", self.precision),
            power if power < -4 || power >= significant as i32 => {
                format!("{}e{power:+03}", trimmed(digits))
            }
            power => trimmed(&format!("{number:.0$}", (significant as i32 - 1 - power) as usize)),
        };
        let padding = self.width.parse().unwrap_or(0usize).saturating_sub(text.len());
        let (sign, digits) = text.split_at(text.starts_with('-').into());
        let [before, after] = &self.around;
        match self.width.starts_with('0') {
            true => format!("{before}{sign}{}{digits}{after}", "0".repeat(padding)),
            false => format!("{before}{}{text}{after}", " ".repeat(padding)),
        }
    }
}
