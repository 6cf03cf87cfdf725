//! What a transaction may not reach.

use super::*;

#[test]
fn each_refusal_names_its_rule() {
    let mut scratch = Scratch::with(&[".env", "notes/secret", "a", "out -> ../state", "e -> .env"]);
    scratch.settings.hide = vec!["secret".into()];
    scratch.settings.protect = vec!["a".into()];
    let mut files = scratch.begin(&scratch.open());
    for (step, layer) in [
        ("read .env", "the default hide rule for `.env`"),
        ("read .ENV", "the default hide rule for `.env`"),
        ("read e", "the default hide rule for `.env`"),
        ("read notes/secret", "the hide rule `secret`"),
        ("mv notes elsewhere", "the hide rule `secret`"),
        ("write a new", "the protect rule `a`"),
        ("write ../b new", "the test"),
        ("write out/b new", "the test"),
        ("ln up ..", "the sandbox"),
    ] {
        assert_eq!(script::in_transaction(&mut files, step), Err(Errno::Access), "{step}");
        let notes = scratch.take_notes();
        assert!(notes.contains(&format!("by {layer}.")), "{step}: {notes}");
    }
    assert_eq!(script::in_transaction(&mut files, "ls .").unwrap(), "a e notes out");
    assert!(files.finish().unwrap().is_none());
}

#[test]
fn a_narrowed_transaction_sees_only_its_folders_and_finds_look_alikes() {
    let scratch = Scratch::with(&["Bob\u{2019}s/a", "b"]);
    let mut files = scratch.begin(&scratch.open());
    let argument =
        crate::PathArgument { typed: "Bob's".into(), is_file: false, permission: Permission::Read };
    let folders = files.narrow(&[argument]).unwrap();
    assert_eq!(folders, [scratch.root.join("Bob\u{2019}s")]);
    assert!(script::in_transaction(&mut files, "read Bob\u{2019}s/a").is_ok());
    for step in ["read b", "rm Bob\u{2019}s/a"] {
        assert_eq!(script::in_transaction(&mut files, step), Err(Errno::Access), "{step}");
    }
}
