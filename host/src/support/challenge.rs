//! The `WWW-Authenticate` header.

/// The value of a parameter, such as `scope` in `Bearer error="a, b", scope="read write"`.
pub(crate) fn parameter(challenge: &str, name: &str) -> Option<String> {
    let mut rest = challenge;
    while let Some((before, after)) = rest.split_once('=') {
        let key = before.trim_end().rsplit([' ', ',']).next()?;
        let (value, after) = match after.trim_start().strip_prefix('"') {
            Some(quoted) => unquoted(quoted)?,
            None => {
                let (value, after) = after.split_once(',').unwrap_or((after, ""));
                (value.trim().to_owned(), after)
            }
        };
        if key.eq_ignore_ascii_case(name) {
            return Some(value);
        }
        rest = after;
    }
    None
}

/// The text up to the closing quote, and what follows that.
fn unquoted(text: &str) -> Option<(String, &str)> {
    let (mut value, mut chars) = (String::new(), text.chars());
    loop {
        match chars.next()? {
            '"' => return Some((value, chars.as_str())),
            '\\' => value.push(chars.next()?),
            other => value.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::parameter;

    #[test]
    fn a_parameter_is_not_found_inside_another() {
        let challenge = r#"Basic realm=x, Bearer error="no \"scope=a\", b", Scope = "c d",n=1"#;
        let found = ["scope", "realm", "n", "cope"].map(|name| parameter(challenge, name));
        assert_eq!(
            found.each_ref().map(Option::as_deref),
            [Some("c d"), Some("x"), Some("1"), None]
        );
    }
}
