//! Scopes: live rules that only ever narrow.

use std::collections::BTreeSet;

use futures::FutureExt;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;
use toolyard::{Access, Effect, Error, Host, NativeTool, Scope, Stability};

use super::native::{Nothing, named};
use super::{fails, names, ok, probe, seeded, started};
use crate::support::{Yard, assert_has};

async fn empty(yard: &Yard) -> Host {
    yard.builder().build().await.unwrap()
}

#[tokio::test]
async fn a_later_tool_appears_in_every_scope_that_admits_it_but_an_isolated_one() {
    let yard = Yard::new();
    let host = empty(&yard).await;
    host.register(named("early")).unwrap();
    let child = || host.scope().child();
    let open = child().build().unwrap().child().build().unwrap();
    let by_group = child().allow("group:late*").build().unwrap();
    let denying = child().allow("*").deny("la?e").build().unwrap();
    let isolated = child().isolated().build().unwrap();

    host.register(named("late").group("latecomers")).unwrap();
    assert_eq!(names(&open), ["late", "early"]);
    assert_eq!(names(&by_group), ["late"]);
    assert_eq!(names(&denying), ["early"]);
    assert_eq!(names(&isolated), ["early"]);
    assert!(child().allow_only([""; 0]).build().unwrap().tools().is_empty());
    assert_eq!(ok(open.call("late", json!({}))).await, "late");
    for (scope, tool) in [(&denying, "late"), (&isolated, "late"), (&open, "never")] {
        assert!(
            matches!(scope.call(tool, json!({})).await, Err(Error::UnknownTool(name)) if name == tool)
        );
    }
}

#[tokio::test]
async fn a_top_level_tool_is_never_inherited() {
    let yard = Yard::new();
    let host = empty(&yard).await;
    let spawn = |_: Nothing, caller: Scope| async move {
        caller.child().allow("spawn").allow("other").build().map(|child| names(&child))
    };
    host.register(NativeTool::with_scope("spawn", "Lists a child's tools.", spawn).top_level())
        .unwrap();
    host.register(named("other")).unwrap();
    assert_eq!(ok(host.call("spawn", json!({}))).await, r#"{"result":["other"]}"#);
}

#[tokio::test]
async fn an_unsandboxed_tool_must_be_named_for_a_dir_scope_and_be_read_for_a_read_only_one() {
    let yard = Yard::new();
    yard.write("sub/a", "");
    let host = empty(&yard).await;
    host.register(named("writer").group("tools")).unwrap();
    host.register(named("reader").effect(Effect::Read)).unwrap();
    let in_dir = || host.scope().child().dir("sub");
    assert_eq!(names(&in_dir().build().unwrap()), [""; 0]);
    assert_eq!(names(&in_dir().allow("*").build().unwrap()), [""; 0]);
    assert_eq!(names(&in_dir().allow("*").allow("reader").build().unwrap()), ["reader"]);
    assert_eq!(names(&in_dir().allow("group:tools").build().unwrap()), ["writer"]);
    assert_eq!(
        names(&host.scope().child().read_only().allow("writer").allow("reader").build().unwrap()),
        ["reader"]
    );
}

#[tokio::test]
async fn a_dir_scope_has_that_folder_as_its_workspace_and_no_other() {
    let yard = Yard::new();
    yard.write("sub/a", "inner");
    yard.write("a", "outer");
    yard.write("sub/secret", "hidden from the root");
    let further = yard.write("../further/a", "further");
    let builder =
        yard.builder().bundled().hide("sub/secret").dir(yard.path("../further"), Access::Read);
    let host = builder.build().await.unwrap();
    let scope = host.scope().child().name("tester").dir("sub").build().unwrap();
    let read = |scope: &Scope, path: &str| scope.call("read_file", json!({ "path": path }));

    assert_eq!(ok(read(&scope, "a")).await, "inner");
    let saved = scope.call("save_to_file", json!({ "path": "new", "content": "" }));
    assert_has(&ok(saved).await, &[": new (created)."]);
    fails(read(&scope, "../a"), &["the scope `tester`"]).await;
    fails(read(&scope, "secret"), &["Refused"]).await;
    assert_eq!(ok(read(&host.scope(), super::text(&further))).await, "further");
    fails(read(&scope, super::text(&further)), &["the scope `tester`"]).await;

    for dir in ["..", "missing", "a"] {
        assert!(matches!(scope.child().dir(dir).build(), Err(Error::Config(_))), "{dir}");
    }
}

#[tokio::test]
async fn a_profile_is_a_named_scope_and_a_rule_that_matches_nothing_gets_a_warning() {
    let yard = Yard::new();
    let profile = "[profiles.reviewer]\nallow = ['group:editing']\ndeny = ['search_*', 'delte_*']\nread_only = true\n";
    let host =
        yard.builder().bundled().config(yard.write("../c.toml", profile)).build().await.unwrap();
    assert_eq!(names(&host.profile("reviewer").unwrap()), ["read_file", "list_workspace_files"]);
    assert_eq!(host.warnings(), ["the rule `delte_*` of scope `reviewer` matches no tool"]);
    assert_has(&host.profile("author").unwrap_err().to_string(), &["`author`", "`reviewer`"]);
}

on_both_runtimes!(
    #[ignore = "needs the test guests"]
    a_scope_waits_for_and_cancels_its_childrens_calls_and_no_others
);
async fn a_scope_waits_for_and_cancels_its_childrens_calls_and_no_others() {
    let yard = Yard::new();
    let host = probe(&yard).build().await.unwrap();
    let parent = host.scope().child().build().unwrap();
    let (child, sibling) = (parent.child().build().unwrap(), host.scope().child().build().unwrap());
    let sleep = |scope: &Scope| started(scope.call("sleep", json!({ "millis": 3_600_000 })));
    let (inside, outside) = (sleep(&child).await, sleep(&sibling).await);

    assert!(parent.idle().now_or_never().is_none());
    parent.cancel_all();
    parent.idle().await;
    assert_has(&inside.await.unwrap().text(), &["cancelled"]);
    let unpolled = child.call("count", json!({})).into_future();
    assert!(parent.idle().now_or_never().is_none());
    assert!(!unpolled.await.unwrap().is_error());
    assert!(!outside.is_finished());
    host.shutdown().await;
    assert_has(&outside.await.unwrap().text(), &["cancelled"]);
}

#[derive(Clone, Debug)]
enum Rule {
    Allow(&'static str),
    Deny(&'static str),
    Dir(&'static str),
    ReadOnly,
    Isolated,
    StableOnly,
}

fn rule() -> impl Strategy<Value = Rule> {
    let patterns = || {
        select(vec![
            "*",
            "*_file",
            "read_file",
            "late*",
            "draft",
            "spawn",
            "group:editing",
            "group:native",
        ])
    };
    prop_oneof![
        3 => patterns().prop_map(Rule::Allow),
        1 => patterns().prop_map(Rule::Deny),
        3 => select(vec![".", "a", "b", "a/b", "..", "../b", "link", "../../further"]).prop_map(Rule::Dir),
        2 => select(vec![Rule::ReadOnly, Rule::Isolated, Rule::StableOnly]),
    ]
}

const FILES: [&str; 6] = ["f", "a/f", "a/b/f", "b/f", "../further/f", "../outside/f"];

/// Its tools, and each file that it can in fact read or write.
async fn reach(scope: &Scope, yard: &Yard) -> BTreeSet<String> {
    let mut reach = BTreeSet::from_iter(names(scope));
    for path in FILES.map(|file| yard.path(file)) {
        let read = scope.call("read_file", json!({ "path": path }));
        let write = scope.call("save_to_file", json!({ "path": path, "content": "new" })).dry_run();
        for (verb, call) in [("read", read), ("write", write)] {
            if call.await.is_ok_and(|answer| !answer.is_error()) {
                reach.insert(format!("{verb} {}", path.display()));
            }
        }
    }
    reach
}

#[test]
fn no_chain_of_children_gains_a_tool_or_a_path() {
    let (yard, runtime) = (Yard::new(), tokio::runtime::Runtime::new().unwrap());
    FILES.iter().for_each(|file| _ = yard.write(file, "text"));
    #[cfg(unix)]
    std::os::unix::fs::symlink("../b", yard.path("a/link")).unwrap();
    let builder = yard.builder().bundled().preliminary().dir(yard.path("../further"), Access::Read);
    let host = runtime.block_on(builder.build()).unwrap();
    host.register(named("spawn").top_level()).unwrap();
    host.register(named("draft").stability(Stability::Preliminary).effect(Effect::Read)).unwrap();
    let widest = runtime.block_on(reach(&host.scope(), &yard));
    assert_eq!(widest.iter().filter(|item| item.contains('/')).count(), 9, "{widest:?}");

    let check = |chain: Vec<Vec<Rule>>| {
        let mut scopes = vec![host.scope()];
        for rules in chain {
            let child =
                rules.into_iter().fold(scopes.last().unwrap().child(), |child, rule| match rule {
                    Rule::Allow(pattern) => child.allow(pattern),
                    Rule::Deny(pattern) => child.deny(pattern),
                    Rule::Dir(dir) => child.dir(dir),
                    Rule::ReadOnly => child.read_only(),
                    Rule::Isolated => child.isolated(),
                    Rule::StableOnly => child.stable_only(),
                });
            scopes.extend(child.build());
        }
        host.register(named("late")).unwrap();
        let reaches: Vec<_> =
            scopes.iter().map(|scope| runtime.block_on(reach(scope, &yard))).collect();
        host.unregister("late");
        for pair in reaches.windows(2) {
            prop_assert!(pair[1].is_subset(&pair[0]), "gained {:?}", &pair[1] - &pair[0]);
            prop_assert!(!pair[1].contains("spawn"));
        }
        Ok(())
    };
    seeded(48).run(&vec(vec(rule(), 0..3), 1..5), check).unwrap();
}
