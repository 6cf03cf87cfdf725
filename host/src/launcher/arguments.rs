//! Decides which of the user's arguments reach the CLI.
//!
//! Options are allowlisted like tools, so that one from a later release cannot undo our setup.

use anyhow::{Result, bail};

use super::table::CodingCli;

const DANGER: &str = "it could turn on a native shell, native writes or other MCP servers";

pub(super) fn check(cli: CodingCli, arguments: &[String]) -> Result<()> {
    let dialect = cli.dialect();
    let mut words = arguments.iter().map(String::as_str).peekable();
    words.next_if(|&first| cli.has_exec() && first == "exec");

    let mut first_positional = true;
    let mut options_ended = false;
    while let Some(word) = words.next() {
        if word == "--" && !options_ended {
            options_ended = true;
        } else if word.starts_with('-') && word != "-" && !options_ended {
            // A value that looks like an option is judged as one: the CLI may read it so.
            check_option(cli, word, || words.next_if(|next| !next.starts_with('-')))?;
        } else if (std::mem::take(&mut first_positional) || !options_ended)
            && lists(dialect.other_commands, word)
        {
            // A CLI may take a subcommand after its prompt.
            match word {
                "exec" | "e" => bail!("write `exec` in full, as the first of {cli}'s arguments"),
                _ => bail!("`{cli} {word}` is not an agent's run: start it without toolyard"),
            }
        }
    }
    Ok(())
}

/// The errors leave values out, since one may be a key.
fn check_option<'a>(
    cli: CodingCli,
    word: &'a str,
    next: impl FnOnce() -> Option<&'a str>,
) -> Result<()> {
    let dialect = cli.dialect();
    let (name, attached) = word.split_once('=').map_or((word, None), |(n, value)| (n, Some(value)));
    if lists(dialect.options, name) {
        return Ok(());
    }
    if !lists(dialect.options, &format!("{name}=")) {
        let passed = dialect.options.replace('=', "");
        bail!("`{name}` is not passed to {cli}: {DANGER}. These options are: {passed}");
    }
    let Some(value) = attached.or_else(next) else {
        bail!("`{name}` needs a value. Write one that starts with `-` as `{name}=VALUE`");
    };
    let key = value.split(['=', '.']).next().unwrap_or_default().trim();
    if matches!(name, "-c" | "--config") && !lists(dialect.config_keys, key) {
        let passed = dialect.config_keys;
        bail!("the setting `{key}` is not passed to {cli}: {DANGER}. These settings are: {passed}");
    }
    Ok(())
}

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
