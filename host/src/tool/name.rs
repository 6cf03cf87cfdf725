//! Tool names that every model API accepts.

const LONGEST_NAME: usize = 64;

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Whether every model API accepts `name` for a tool.
pub(crate) fn is_valid_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_name_char)
}

/// `<prefix>_<name>`, made valid. A name that is too long ends in a hash of the whole.
pub(crate) fn tool_name(prefix: &str, name: &str) -> String {
    const HASH_DIGITS: usize = 8;
    let whole = if prefix.is_empty() { name.to_owned() } else { format!("{prefix}_{name}") };
    let valid = whole.replace(|c| !is_name_char(c), "_");
    if is_valid_name(&valid) {
        return valid;
    }
    let kept = &valid[..valid.len().min(LONGEST_NAME - HASH_DIGITS - 1)];
    format!("{kept}_{}", &crate::support::digest::hex(whole.as_bytes())[..HASH_DIGITS])
}
