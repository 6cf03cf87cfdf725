//! The host's walk. `model` also compares it with a real folder's.

use super::*;

#[tokio::test]
#[ignore = "needs the test guests"]
async fn it_follows_every_gitignore_that_applies() {
    let yard = yard_with(&[
        "a.log",
        "keep.log",
        "src/.dot",
        "src/b.log",
        "src/c.tmp",
        "src/gen/d",
        "target/e",
        "vendor/.git/HEAD",
        "vendor/f.log",
    ]);
    yard.write(".gitignore", "\u{feff}*.log\r\n!keep.log\r\n/target/\r\n[\r\nsrc/gen\r\n");
    yard.write("src/.gitignore", "*.tmp");
    let (_host, scope) = start(writer(&yard)).await;
    let all = "[.gitignore keep.log src/.dot src/.gitignore vendor/f.log] 5 ignored, 0 unmatched, 0 unreadable";
    assert_steps(
        &run(&scope, "walk .; walk target; walk a.log").await,
        &format!("{all}; [target/e]; [a.log]"),
    );

    let arguments = json!({ "folder": "src", "script": "walk $DIR" });
    let answer = scope.call("files_peek", arguments).await.unwrap();
    assert_steps(&answer, "[src/.dot src/.gitignore] 3 ignored, 0 unmatched, 0 unreadable");

    let staged = "ok; [src/.dot src/.gitignore src/b.log] 2 ignored, 0 unmatched, 0 unreadable";
    assert_steps(&run(&scope, "write .gitignore gen; walk src").await, staged);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_glob_is_for_names_unless_it_has_a_slash() {
    let yard = yard_with(&["a.rs", "src/b.rs", "src/c.md", "src/deep/d.rs"]);
    let (_host, scope) = start(writer(&yard)).await;
    for (step, found) in [
        ("walk . *.rs", "[a.rs src/b.rs src/deep/d.rs] 0 ignored, 1 unmatched"),
        ("walk . src/*.{rs,md}", "[src/b.rs src/c.md]"),
        ("walk src deep/*", "[src/deep/d.rs]"),
        ("walk src src/**/*.rs", "[src/b.rs src/deep/d.rs]"),
        ("walk . a[", "The glob `a[` is wrong"),
        ("walk missing", "Cannot read `missing`: no such file"),
    ] {
        assert_has(&run(&scope, step).await.text(), &[found]);
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_long_walk_keeps_its_order_and_its_size_limit() {
    let yard = Yard::new();
    let mut expected = Vec::new();
    for index in 0..1000 {
        let path = format!("{:02}/{index:03}", index / 30);
        let is_large = index % 100 == 0;
        yard.write(&path, index.to_string().repeat(if is_large { 50 } else { 1 }));
        expected.push(if is_large { path } else { format!("{path}<{index}>") });
    }
    let (_host, scope) = start(writer(&yard)).await;
    assert_steps(&run(&scope, "grep . 10").await, &format!("[{}]", expected.join(" ")));
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_batch_of_large_files_comes_whole() {
    let yard = Yard::new();
    for index in 0..5 {
        yard.write(index.to_string(), vec![0; 600_000]);
    }
    let (_host, scope) = start(writer(&yard)).await;
    assert_eq!(run(&scope, "grep . 600000").await.text().matches("<600000 bytes").count(), 5);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn it_passes_over_only_text_that_surely_lacks_the_strings() {
    let yard = yard_with(&["hay", "needle", "pin"]);
    yard.write("binary", b"a\0");
    yard.write("latin-1", b"\xE9");
    yard.write("utf-16", b"\xFF\xFE\xE5\x65");
    let (_host, scope) = start(writer(&yard)).await;
    let too_many = format!("sift . {}", "x ".repeat(257).trim_end());
    for (script, found) in [
        ("sift . eed pi", "[binary needle pin utf-16] 2 lacking"),
        ("sift . é", "[binary latin-1 utf-16] 3 lacking"),
        ("sift hay eed", "[] 1 lacking"),
        ("sift .", "[binary hay latin-1 needle pin utf-16] 0 lacking"),
        (&too_many, "[binary hay latin-1 needle pin utf-16] 0 lacking"),
        ("write hay weed; rm needle; sift . eed", "ok; ok; [binary hay utf-16] 2 lacking"),
    ] {
        assert_steps(&run(&scope, script).await, found);
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_walk_that_yields_nothing_ends_at_the_deadline() {
    let yard = Yard::new();
    yard.write("tree/0", "ab".repeat(60_000));
    for index in 1..5000 {
        fs::hard_link(yard.path("tree/0"), yard.path(format!("tree/{index}"))).unwrap();
    }
    let mut limits = Limits::default();
    (limits.timeout, limits.calls) = (std::time::Duration::from_secs(1), 1);
    let (_host, scope) = start(writer(&yard).limits(limits)).await;
    let script = ["sift tree ababababb bababababb"; 1000].join("; ");
    assert_has(&run(&scope, &script).await.text(), &["timed out"]);
    // With one slot, this runs only if that has really stopped.
    assert_steps(&run(&scope, "walk tree/0").await, "[tree/0]");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn it_leaves_out_what_is_hidden_in_any_spelling_at_any_depth() {
    let hidden = ["a/b/.ENV", "a/b/.Config/GH/hosts", "a/.\u{17f}sh/known", "a/x.\u{212a}ey"];
    let yard = yard_with(&[&hidden[..], &["a/b/.Config/other", "a/gh/Credentials"]].concat());
    let (_host, scope) = start(writer(&yard)).await;
    assert_steps(&run(&scope, "walk .").await, "[a/b/.Config/other a/gh/Credentials]");
}
