//! In arithmetic, bashkit takes a variable that holds `010` for 10, and bash for 8. Both take
//! `$NAME` for 8.

/// For what follows a `((`: the length of the expression, and it with `$NAME` for each name that it
/// only reads.
pub fn respell(text: &str, source: &str) -> Option<(usize, String)> {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0
    });
    let (expression, after) = text.split_at(end?);
    if !after.starts_with("))")
        || expression.contains(['`', '\'', '\\'])
        || expression.contains("$(")
    {
        return None;
    }
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_$#@{}[]\"".contains(c);
    let (mut names, mut assigned, mut start, mut depth) = (Vec::new(), Vec::new(), 0, 0);
    for (at, c) in expression.char_indices().chain([(expression.len(), ' ')]) {
        depth += i32::from("{[".contains(c)) - i32::from("}]".contains(c));
        if depth > 0 || is_in_word(c) {
            continue;
        }
        let (word, rest) = (&expression[start..at], expression[at..].trim_start());
        let is_name = word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_name && !rest.starts_with('[') {
            let before = expression[..start].trim_end();
            let is_stepped =
                ["++", "--"].iter().any(|it| before.ends_with(it) || rest.starts_with(it));
            let operand = rest.trim_start_matches(|c| "+-*/%&|^<>".contains(c));
            let is_compared = ["==", "<=", ">="].iter().any(|it| rest.starts_with(it));
            match is_stepped || operand.starts_with('=') && !is_compared {
                true => assigned.push(word),
                false => names.push((start, word)),
            }
        }
        start = at + c.len_utf8();
    }
    let mut spelled = expression.to_owned();
    for (at, name) in names.into_iter().rev() {
        if !assigned.contains(&name) && !name.contains("RANDOM") && !is_counter(name, source) {
            // The bare name is still read, so that `set -u` objects to it.
            spelled.replace_range(at..at + name.len(), &format!(" ({name},${name}+0)"));
        }
    }
    Some((expression.len(), spelled))
}

/// Whether a script gives a variable only plain numbers. Those keep their name, which is read faster.
fn is_counter(name: &str, source: &str) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut is_assigned = false;
    for (at, _) in source.match_indices(name) {
        let (before, after) = (&source[..at], &source[at + name.len()..]);
        if before.ends_with(is_in_name) || after.starts_with(is_in_name) {
            continue;
        }
        if let Some(value) = after.strip_prefix('=').filter(|it| !it.starts_with('=')) {
            let rest = value.trim_start_matches(|c: char| c.is_ascii_digit());
            let is_plain =
                value.len() - rest.len() == 1 || value.starts_with(|c| matches!(c, '1'..='9'));
            let is_number = is_plain && !rest.starts_with(['$', '"']);
            if !is_number && !value.starts_with("$((") && !value.starts_with("${#") {
                return false;
            }
            is_assigned = true;
        }
        let command = before.rsplit([';', '\n', '(']).next().unwrap_or_default();
        if after.starts_with(" in ") || command.contains("read ") || command.ends_with("-v ") {
            return false;
        }
    }
    is_assigned
}
