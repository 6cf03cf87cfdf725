//! Numbers that bashkit's `printf` and `jq` would read otherwise than the real ones.

use num_bigint::BigUint;

/// Gives each value of `%f`, `%e` or `%g` the digits that it has as a long double, as in bash.
pub fn as_long_doubles(format: &str, values: &mut [String]) {
    let (mut takers, mut rest) = (Vec::new(), format);
    while let Some((_, after)) = rest.split_once('%') {
        let spec = after.trim_start_matches(|c| "-+ #'0123456789.*Llh".contains(c));
        takers.extend(after[..after.len() - spec.len()].matches('*').map(|_| '*'));
        let Some(letter) = spec.chars().next() else { break };
        takers.extend((letter != '%').then_some(letter));
        rest = match letter {
            '(' => spec.split_once(')').map_or("", |it| it.1),
            _ => &spec[letter.len_utf8()..],
        };
    }
    for (value, taker) in values.iter_mut().zip(takers.iter().cycle()) {
        if "fFeEgG".contains(*taker)
            && let Some(exact) = long_double(value)
        {
            *value = exact;
        }
    }
}

/// The nearest number with 64 significant bits, in full.
fn long_double(text: &str) -> Option<String> {
    let (sign, text) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent = i64::from(exponent.parse::<i16>().ok()?) - fraction.len() as i64;
    let digits: BigUint = format!("{whole}{fraction}").parse().ok()?;
    if digits.bits() == 0 || exponent.abs() > 400 || text.contains('_') {
        return None;
    }
    let power = |base: u32, exponent: i64| BigUint::from(base).pow(exponent.max(0) as u32);
    let (above, below) = (digits * power(10, exponent), power(10, -exponent));
    let scaled = |shift: i64| (&above * power(2, shift), &below * power(2, -shift));
    let mut shift = 64 + below.bits() as i64 - above.bits() as i64;
    let (first_above, first_below) = scaled(shift);
    shift -= (first_above / first_below).bits() as i64 - 64;
    let (above, below) = scaled(shift);
    let (mut bits, twice_the_rest) = (&above / &below, above % &below * 2u32);
    if twice_the_rest > below || twice_the_rest == below && bits.bit(0) {
        bits += 1u32;
    }
    Some(format!("{sign}{}e-{}", bits * power(5, shift) * power(2, -shift), shift.max(0)))
}

/// Spells a number that is too large for a double as `infinite`, which bashkit prints as jq does.
pub fn name_infinities(filter: &str) -> String {
    let (mut spelled, mut rest, mut is_quoted) = (String::new(), filter, false);
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_ascii_alphanumeric() || "._$".contains(c);
        let mut end = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        if first.is_ascii_digit()
            && rest[..end].ends_with(['e', 'E'])
            && rest[end..].starts_with('+')
        {
            end += 1 + rest[end + 1..].bytes().take_while(u8::is_ascii_digit).count();
        } else if end == 0 {
            end = rest.chars().take(if first == '\\' { 2 } else { 1 }).map(char::len_utf8).sum();
        }
        is_quoted ^= first == '"';
        let is_infinite = first.is_ascii_digit() && rest[..end].parse() == Ok(f64::INFINITY);
        spelled += if is_infinite && !is_quoted { "infinite" } else { &rest[..end] };
        rest = &rest[end..];
    }
    spelled
}
