//! Parallel subagents, a slow server, reloads and cancellation, all at once.
//!
//! `TOOLYARD_STRESS_ITERATIONS=1000 cargo test --test e2e opt_in_stress -- --ignored`

use std::collections::BTreeSet;

use futures::future::join_all;
use toolyard::{Answer, Scope};

use super::*;

const SUBAGENTS: usize = 8;

fn version(number: usize) -> Value {
    json!({ "up": scripted(&["--gate", "go", "--label", &number.to_string()]) })
}

fn append_to_ledger(scope: &Scope, entry: &str) -> toolyard::Call {
    let new_text = format!("{entry}\nEND");
    scope.call("edit_file", json!({ "path": "ledger", "old_text": "END", "new_text": new_text }))
}

fn assert_succeeded(answer: Result<Answer, toolyard::Error>) -> String {
    let answer = answer.unwrap();
    assert!(!answer.is_error(), "{}", answer.text());
    answer.text()
}

/// Leaves each of its entries once in the ledger and once in the servers' journal.
async fn subagent(scope: Scope, entries: Vec<String>) {
    let mut changes = scope.changes();
    while scope.tools().find("up_record").is_none() {
        changes.next().await;
    }
    for (round, entry) in entries.iter().enumerate() {
        let doomed = scope.child().build().unwrap();
        let stuck = doomed.call("up_wait", json!({ "gate": "never" }));
        let racing = append_to_ledger(&doomed, &format!("racing {entry}"));
        let (stuck, racing) =
            (tokio::spawn(stuck.into_future()), tokio::spawn(racing.into_future()));

        let recorded = assert_succeeded(scope.call("up_record", json!({ "entry": entry })).await);
        assert_eq!(recorded, *entry, "an answer goes to the call that asked");
        tokio::time::sleep(Duration::from_millis(round as u64 % 5)).await;
        stuck.abort();
        doomed.cancel_all();
        // Whether it won the race or not, its answer has to say what happened.
        let has_landed = !racing.await.unwrap().unwrap().is_error();
        doomed.idle().await;
        let ledger = std::fs::read_to_string(scope.workspace().unwrap().join("ledger")).unwrap();
        assert_eq!(ledger.contains(&format!("racing {entry}\n")), has_landed);

        assert_succeeded(append_to_ledger(&scope, entry).await);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "opt-in: a stress test, whose length TOOLYARD_STRESS_ITERATIONS sets"]
async fn opt_in_stress_loses_nothing() {
    let iterations = std::env::var("TOOLYARD_STRESS_ITERATIONS").map_or(50, |n| n.parse().unwrap());
    let yard = Yard::new();
    yard.write("ledger", "END");
    let host = builder(&yard, version(0)).bundled().reload().build().await.unwrap();
    let entries = |agent| (0..iterations).map(move |round: usize| format!("{agent}.{round}"));
    let subagents = join_all((0..SUBAGENTS).map(|agent| {
        tokio::spawn(subagent(host.scope().child().build().unwrap(), entries(agent).collect()))
    }));

    let reloading = async {
        host.settled().await;
        yard.write("go", "");
        for number in 1.. {
            tokio::time::sleep(Duration::from_millis(700)).await;
            match number % 3 {
                0 => drop(yard.write("mcp.json", "{ broken")),
                _ => write_servers(&yard, version(number)),
            }
        }
    };
    tokio::select! {
        outcomes = subagents => outcomes.into_iter().for_each(Result::unwrap),
        () = reloading => unreachable!("it reloads for ever"),
    }
    host.shutdown().await;

    let (journal, ledger) = (journal(&yard), yard.read("ledger"));
    let noted = |kind| journal.iter().filter_map(move |line| line.strip_prefix(kind));
    let expected: BTreeSet<String> = (0..SUBAGENTS).flat_map(entries).collect();
    let edited = ledger.lines().filter(|line| *line != "END" && !line.starts_with("racing"));
    for mut found in [noted("recorded ").collect::<Vec<_>>(), edited.collect()] {
        found.sort_unstable();
        assert_eq!(found, Vec::from_iter(&expected));
    }
    #[cfg(unix)]
    for pid in noted("started ") {
        processes::ended(pid).await;
    }
    let (versions, cancelled) = (noted("started ").count(), noted("cancelled ").count());
    println!("{} entries, {versions} server versions, {cancelled} cancellations", expected.len());
}
