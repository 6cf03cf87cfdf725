//! Each mistake is reported with its file, its line and what was probably meant.

use super::run_with;
use crate::support::{Yard, assert_has};

/// The mistake is on the last line of each.
const FILES: &[(&str, &str)] = &[
    ("worksapce = '.'", "unknown key `worksapce`. Did you mean `workspace`?"),
    ("mcp-config = []", "Did you mean `mcp_config`?"),
    ("[profile.reviewer]", "Did you mean `profiles`?"),
    ("[limits]\ntimout = '5s'", "unknown key `limits.timout`. Did you mean `timeout`?"),
    ("[limits]\nhide = ['a']", "belongs at the top of the file"),
    ("[dirs.docs]\npth = 'a'", "Did you mean `path`?"),
    ("[dirs.docs]", "the key `path` is missing"),
    ("[profiles.a]\nreadOnly = true", "Did you mean `read_only`?"),
    ("[profiles.a]\nread_only = 'yes'", "expected `true` or `false`"),
    ("[profiles.a]\napprove = 'write'", "Did you mean `writes`?"),
    ("[profiles.a]\napprove = true", r#"one of "never", "destructive", "writes", "always""#),
    ("[profiles.a]\ntoken_env = '$TOKEN'", "bare name of an environment variable"),
    ("[profiles.'a/b']", "`a/b` is no valid name"),
    ("[tools.a]\ncolour = 'red'", "Use `stability` or `effect`."),
    ("[tools.a]\nstability = 'Stable'", "Did you mean `stable`?"),
    ("hide = 'a'", "expected a list"),
    ("hide = [\n'a',\n7]", "expected a string in quotes, not an integer"),
    ("hide = ['a[']", "unclosed character class"),
    ("hide = ['!a']", "would match nothing"),
    (r"hide = ['secrets\*']", "separate folders with `/`"),
    ("[limits]\ntimeout = 30", "a time with its unit"),
    ("[limits]\ntimeout = '0s'", "a limit of 0"),
    ("[limits]\ntimeout = '900000000000s'", "longer than a year"),
    ("[limits]\nmemory = '1 gigs'", "expected a size"),
    ("[limits]\nfiles = -1", "-1 is negative"),
    ("[limits]\nqueue = 1\ncalls = 0", "must be 1 to 1024"),
    ("[plugins.editing.limits]\ncalls = 2", "set it under [limits]"),
    ("[plugins.editting]", "Did you mean `editing`?"),
    ("[plugins.editing]\nworkspace = 'raed'", "Did you mean `read`?"),
    ("[plugins.editing]\nstate = false", "`deny` its tools in a profile"),
    ("[plugins.a]\nsource = 'https://example.com/a.wasm'", "oci://"),
    ("[plugins.a]\nnet = ['https://example.com']", "`plugins.a.net`"),
    ("[plugins.a]\ncommands = ['git status']", "without arguments"),
    ("[plugins.a]\nsecrets.t = 'hunter2'", r#"{ env = "VARIABLE""#),
    (
        "[plugins.a]\nsecrets.t = { env = 'NO_SUCH_TOKEN', host = 'a.test' }",
        "NO_SUCH_TOKEN is not set",
    ),
    ("[plugins.a]\nsecrets.t = { env = 'NOTES_TOKEN', host = 'a.test', format = 'x' }", "`{}`"),
    ("[plugins.a]\nsecrets.t = hunter2", "not valid TOML"),
    ("hide = []\nhide = []", "duplicate key"),
    (r#"workspace = "C:\Users\me""#, r"'C:\folder'"),
    (r#"workspace = "C:\temp\new""#, r"'C:\folder'"),
    ("workspace = “project”", "straight quotes"),
    ("novelty = 1\nversion = 2", "only version 1"),
];

#[test]
fn a_mistake_in_the_file_is_named_with_its_line() {
    let yard = Yard::new();
    for (text, message) in FILES {
        let ran = run_with(&yard, format!("# Settings\n{text}\n"), &["tools"]);
        let place = format!("toolyard.toml:{}: ", text.lines().count() + 1);
        assert_eq!(ran.code, Some(2), "{text}");
        assert_has(&ran.stderr, &[&place, message]);
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
}

#[test]
fn a_mistake_in_a_grant_is_named() {
    let yard = Yard::new();
    for (grant, message) in [
        ("editing", "PLUGIN:KIND[=VALUE]"),
        ("editng:state", "no plugin `editng` is loaded. Did you mean `editing`?"),
        ("editing:workspce=read", "Did you mean `workspace`?"),
        ("editing:workspace", "`workspace=read`"),
        ("editing:workspace=wirte", "Did you mean `write`?"),
        ("editing:dir=src", "`dir=PATH:read`"),
        ("editing:net=https://example.com", "URL"),
        ("editing:env=UNITS", "`env=NAME=VALUE`"),
        ("editing:camera=false", "takes no value"),
        ("editing:secret=token", "toolyard.toml"),
    ] {
        let ran = yard.run(&["tools", "--grant", grant]);
        assert_eq!(ran.code, Some(2), "{grant}");
        assert_has(&ran.stderr, &[&format!("--grant {grant}: "), message]);
    }
}

#[test]
fn a_named_file_that_is_missing_is_an_error() {
    let ran = Yard::new().run(&["tools", "--config", "absent.toml"]);
    assert_eq!(ran.code, Some(2));
    assert_has(&ran.stderr, &["cannot read the configuration file absent.toml"]);
}
