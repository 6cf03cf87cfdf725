//! In arithmetic, bashkit takes a variable that holds `010` for 10, and bash for 8. Both take
//! `$NAME` for 8.

/// For what follows a `((`: the length of the expression, and it with `$NAME` for each name that it
/// only reads.
pub fn respell(text: &str) -> Option<(usize, String)> {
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
        if !assigned.contains(&name) && !name.contains("RANDOM") {
            // The bare name is still read, so that `set -u` objects to it.
            spelled.replace_range(at..at + name.len(), &format!(" ({name},${name}+0)"));
        }
    }
    Some((expression.len(), spelled))
}
