//! The paths in a patch's headers, as someone on Windows may write them.

const ENVELOPE_HEADERS: [&str; 4] =
    ["*** Add File:", "*** Delete File:", "*** Update File:", "*** Move to:"];
const GIT_HEADERS: [&str; 4] = ["rename from ", "rename to ", "copy from ", "copy to "];

/// Passes each path that has a backslash through `convert`. The lines of the files stay as they are.
pub(crate) fn convert_patch_paths(patch: &str, convert: impl Fn(&str) -> String) -> String {
    let patch = patch.trim_start_matches('\u{feff}');
    let ending = if patch.contains('\n') { '\n' } else { '\r' };
    let lines: Vec<_> = patch.split_inclusive(ending).collect();
    let has_envelope = |line: &str| ENVELOPE_HEADERS.iter().any(|it| line.starts_with(it));
    let first = lines.iter().find(|line| has_envelope(line) || line.starts_with("--- "));
    let is_envelope = first.is_some_and(|line| has_envelope(line));
    let headers = if is_envelope { ENVELOPE_HEADERS } else { GIT_HEADERS };

    let converted = |(index, line): (usize, &&str)| {
        if let Some(header) = headers.iter().find(|it| line.starts_with(**it)) {
            with_path_converted(line, header.len(), &convert)
        } else if is_envelope {
            (*line).to_owned()
        } else if starts_file(&lines[index..]) || starts_file(&lines[index.saturating_sub(1)..]) {
            with_path_converted(line, "--- ".len(), &convert)
        } else if line.starts_with("diff --git ") {
            // Two relative names, which may hold spaces.
            line.replace(if line.contains('"') { r"\\" } else { r"\" }, "/")
        } else {
            (*line).to_owned()
        }
    };
    lines.iter().enumerate().map(converted).collect()
}

/// As `apply_patch` judges it, since a removed line may start with `--- ` too.
fn starts_file(lines: &[&str]) -> bool {
    let [old, new, rest @ ..] = lines else { return false };
    let has_hunk = rest.first().is_some_and(|next| next.starts_with("@@"));
    let is_null = |line: &str| line.trim_end().ends_with(" /dev/null");
    old.starts_with("--- ") && new.starts_with("+++ ") && (has_hunk || is_null(old) || is_null(new))
}

fn with_path_converted(line: &str, start: usize, convert: impl Fn(&str) -> String) -> String {
    let (header, rest) = line.split_at(start);
    // A tab leads to the file's date.
    let path = rest.trim().split('\t').next().unwrap_or_default();
    let converted = match path {
        _ if !path.contains('\\') => return line.to_owned(),
        // In git's quotes a backslash is doubled, and a single one starts an escape.
        _ if path.starts_with('"') => path.replace(r"\\", "/"),
        _ => convert(path),
    };
    header.to_owned() + &rest.replacen(path, &converted, 1)
}

#[test]
fn only_the_paths_of_a_patch_are_converted() {
    // `|` marks a backslash that must become a slash.
    let patches = [
        "*** Begin Patch\r\n*** Update File: src|a.rs\r\n*** Move to: C:|my work|b.rs\r\n@@ a\\b\r\n\
         --- a\\b\r\n+++ c\\d\r\n@@\r\n *** Add File: e\\f\r\n*** Add File: x|y\r\n+\\n\r\n\
         *** Delete File: x|z\r\n*** End Patch",
        "diff --git a/s|a b b/s|a b\n--- a|s|a b\t2030-01-31\n+++ b|s|a b\n@@ -1,2 +1,2 @@\n\
         --- a\\b\n+++ c\\d\n e\\f\n\\ No newline at end of file\n--- /dev/null\n+++ s|new\n",
        "diff --git a/s|a b/t|a\rrename from s|a\rrename to t|a\rcopy from s|b\rcopy to t|b\r",
        "",
    ];
    let convert = |patch: &str| convert_patch_paths(patch, |path| path.replace('\\', "/"));
    for patch in patches {
        assert_eq!(convert(&patch.replace('|', "\\")), patch.replace('|', "/"));
    }
    assert_eq!(convert(r#"rename to "s\\\303\251""#), r#"rename to "s/\303\251""#);
}
