//! Commands that write bytes in another form.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::call::{Call, Outcome, lines, unsupported};
use super::sort::write_output;
use crate::disk::View;

pub fn xxd(call: &mut Call) -> Outcome {
    call.at_most(2)?;
    let content = call.read(&call.operands_or("-")[0])?;
    let number = |key| {
        let parse = |text: &str| {
            text.strip_prefix("0x").map_or(text.parse(), |hex| i64::from_str_radix(hex, 16))
        };
        call.value(key)
            .map(|text| parse(text).map_err(|_| format!("invalid number: '{text}'")))
            .transpose()
    };
    let count = |key, default: usize| {
        number(key).map(|it| it.map_or(default, |it| it.try_into().unwrap_or(usize::MAX)))
    };
    let (is_plain, seek, length) =
        (call.has("p"), number("s")?.unwrap_or(0), count("l", usize::MAX)?);
    let columns = match count("c", if is_plain { 30 } else { 16 })? {
        0 if is_plain => usize::MAX,
        columns @ 1.. if is_plain || columns <= 256 => columns,
        _ => return Err("invalid number of columns".into()),
    };
    let group = Some(count("g", 2)?).filter(|it| *it > 0 && !is_plain).unwrap_or(columns);
    if call.has("r") {
        if !call.last_of("l s").is_empty()
            || call.args.operands.get(1).is_some_and(|it| call.exists(it))
        {
            return Err(unsupported("-r with -l, -s or an output file that exists"));
        }
        call.out = undump(&content, is_plain)?;
    } else {
        let start = (if seek < 0 { content.len() as i64 + seek } else { seek })
            .clamp(0, content.len() as i64) as usize;
        let content = &content[start..content.len().min(start.saturating_add(length))];
        for (row, bytes) in content.chunks(columns).enumerate() {
            let hex =
                |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
            let mut line = bytes.chunks(group).map(hex).collect::<Vec<_>>().join(" ");
            if call.has("u") {
                line.make_ascii_uppercase();
            }
            if !is_plain {
                let text: String = bytes
                    .iter()
                    .map(|it| if matches!(it, 32..127) { char::from(*it) } else { '.' })
                    .collect();
                let width = 2 * columns + columns.div_ceil(group);
                line = format!("{:08x}: {line:width$} {text}", start + row * columns);
            }
            call.say(&line);
        }
    }
    write_output(call, call.args.operands.get(1).cloned())
}

fn undump(dump: &[u8], is_plain: bool) -> Outcome<Vec<u8>> {
    let invalid = || unsupported("input that is no hex dump in order");
    let mut digits = Vec::new();
    for line in lines(dump, b'\n').into_iter().filter(|line| !line.is_empty()) {
        let line = String::from_utf8_lossy(line);
        let hex = match line.split_once(':') {
            _ if is_plain => &line,
            Some((place, rest)) if usize::from_str_radix(place, 16) == Ok(digits.len() / 2) => {
                rest.split("  ").next().unwrap_or(rest)
            }
            _ => return Err(invalid()),
        };
        for digit in hex.replace("0x", "").chars().filter(|c| !c.is_whitespace() && *c != ',') {
            digits.push(digit.to_digit(16).ok_or_else(invalid)? as u8);
        }
    }
    Ok(digits.chunks_exact(2).map(|pair| pair[0] << 4 | pair[1]).collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Ascii,
    Latin1,
    Windows1252,
    Utf8,
    /// Whether it is big-endian, if no byte order mark says.
    Utf16(Option<bool>),
}

/// What Windows-1252 has from 0x80 to 0x9F. A NUL marks a gap.
const WINDOWS: &str = "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ";

impl Encoding {
    fn named(name: &str) -> Outcome<Self> {
        Ok(match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "ascii" | "usascii" => Self::Ascii,
            "latin1" | "iso88591" | "l1" => Self::Latin1,
            "cp1252" | "windows1252" => Self::Windows1252,
            "utf8" => Self::Utf8,
            "utf16" => Self::Utf16(None),
            "utf16le" => Self::Utf16(Some(false)),
            "utf16be" => Self::Utf16(Some(true)),
            _ => return Err(unsupported(&format!("the encoding '{name}'"))),
        })
    }

    fn of_byte(self, byte: u8) -> Option<char> {
        match (self, byte) {
            (Self::Ascii, 128..) => None,
            (Self::Windows1252, 128..160) => {
                WINDOWS.chars().nth(usize::from(byte - 128)).filter(|c| *c != '\0')
            }
            _ => Some(byte.into()),
        }
    }

    /// The characters, with `None` for what is no character.
    fn decode(self, bytes: &[u8]) -> Vec<Option<char>> {
        match self {
            Self::Utf8 => bytes
                .utf8_chunks()
                .flat_map(|it| {
                    it.valid().chars().map(Some).chain(it.invalid().first().map(|_| None))
                })
                .collect(),
            Self::Utf16(order) => {
                let (is_big, bytes) = match (order, bytes) {
                    (None, [first @ 0xFE, 0xFF, rest @ ..] | [first @ 0xFF, 0xFE, rest @ ..]) => {
                        (*first == 0xFE, rest)
                    }
                    _ => (order.unwrap_or(false), bytes),
                };
                // Half a unit counts as a lone surrogate.
                let unit = |pair: &[u8]| {
                    pair.try_into().map_or(
                        0xD800,
                        if is_big { u16::from_be_bytes } else { u16::from_le_bytes },
                    )
                };
                char::decode_utf16(bytes.chunks(2).map(unit)).map(Result::ok).collect()
            }
            _ => bytes.iter().map(|byte| self.of_byte(*byte)).collect(),
        }
    }

    fn encode(self, c: char, bytes: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Utf8 => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            Self::Utf16(order) => {
                bytes.extend(if order.is_none() && bytes.is_empty() {
                    &[0xFF, 0xFE][..]
                } else {
                    &[]
                });
                for unit in c.encode_utf16(&mut [0; 2]) {
                    bytes.extend(if order == Some(true) {
                        unit.to_be_bytes()
                    } else {
                        unit.to_le_bytes()
                    });
                }
            }
            _ => bytes.push(
                u8::try_from(c)
                    .into_iter()
                    .chain(128..160)
                    .find(|byte| self.of_byte(*byte) == Some(c))?,
            ),
        }
        Some(())
    }
}

pub fn iconv(call: &mut Call) -> Outcome {
    if call.has("l") {
        call.say("ASCII\nCP1252\nISO-8859-1\nUTF-16\nUTF-16BE\nUTF-16LE\nUTF-8");
        return Ok(());
    }
    let to = call.value("t").unwrap_or("utf-8").to_ascii_uppercase();
    if to.ends_with("ASCII//TRANSLIT") && call.last_of("c o").is_empty() {
        return call.hand_over(View::Bytes);
    }
    let skips = call.has("c") || to.contains("//IGNORE");
    let to = Encoding::named(&to.replace("//IGNORE", "").replace("8//TRANSLIT", "8"))?;
    let from = Encoding::named(call.value("f").unwrap_or("utf-8"))?;
    call.each_input(&mut |call, _, content| {
        for (at, c) in from.decode(content).into_iter().enumerate() {
            if c.and_then(|c| to.encode(c, &mut call.out)).is_none() && !skips {
                return Err(format!("illegal input sequence at character {at}").into());
            }
        }
        Ok(())
    })?;
    write_output(call, call.value("o").map(String::from))
}

pub fn base64(call: &mut Call) -> Outcome {
    let mut content = call.sole_input()?;
    if call.has("d") {
        let is_lenient = call.has("i");
        content.retain(|byte| {
            *byte != b'\n' && (!is_lenient || byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
        });
        // Four at a time, as padding may end each of several encodings in a row.
        for group in content.chunks(4) {
            BASE64_STANDARD.decode_vec(group, &mut call.out).map_err(|_| "invalid input")?;
        }
        return Ok(());
    }
    let text = BASE64_STANDARD.encode(content);
    match call.number("w")?.unwrap_or(76) {
        0 => call.print(text.as_bytes()),
        width => text.as_bytes().chunks(width).for_each(|line| call.record(line, b'\n')),
    }
    Ok(())
}

pub fn strings(call: &mut Call) -> Outcome {
    let least = call.number("n")?.unwrap_or(4).max(1);
    call.each_input(&mut |call, _, content| {
        let mut at = 0;
        for run in content.split(|byte| !matches!(byte, b'\t' | 32..127)) {
            if run.len() >= least {
                let place = match call.value("t") {
                    None => String::new(),
                    Some("d") => format!("{at:7} "),
                    Some("o") => format!("{at:7o} "),
                    Some("x") => format!("{at:7x} "),
                    Some(_) => return Err("invalid radix".into()),
                };
                call.record(&[place.as_bytes(), run].concat(), b'\n');
            }
            at += run.len() + 1;
        }
        Ok(())
    })
}
