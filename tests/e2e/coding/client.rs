//! The whole way: the official Python client, `toolyard serve` and `toolyard undo`.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Ran, Yard, installed, repo};

#[test]
#[ignore = "needs the Python client"]
fn a_client_runs_python_and_the_shell_and_undo_takes_each_back() {
    let yard = Yard::new();
    yard.write("sales.csv", "city,amount\n\"Lyon, FR\",2.5\nOslo,4\n\"Lyon, FR\",1\n");
    let sources = ["src/a.rs", "src/deep/b c.rs"];
    sources.iter().for_each(|path| _ = yard.write(path, "fn old() {}\n"));
    let summarise = "
import collections, csv, json
totals = collections.Counter()
for row in csv.DictReader(open('sales.csv', newline='')):
    totals[row['city']] += float(row['amount'])
json.dump(totals, open('totals.json', 'w'))";
    let rename = "find src -name '*.rs' -print0 | xargs -0 sed -i s/old/new/";
    let plan = json!({
        "version": "2026-07-28",
        "server": {
            "command": yard.command().get_program().to_str(),
            "args": ["serve", "--workspace", yard.workspace],
            "env": { "TOOLYARD_HOME": yard.home },
        },
        "calls": [
            { "name": "run_python", "arguments": { "code": summarise } },
            { "name": "run_shell", "arguments": { "command": rename } },
        ],
    });
    let mut client = Command::new(installed("python-client").join("bin/python"));
    client.arg(repo().join("tests/clients/client.py")).arg(plan.to_string());
    let ran = Ran::from(client.output().unwrap());
    let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    assert_eq!([0, 1].map(|call| &report["results"][call]["isError"]), [false; 2], "{report}");
    assert_eq!(yard.read("totals.json"), r#"{"Lyon, FR": 3.5, "Oslo": 4.0}"#);
    assert_eq!(sources.map(|path| yard.read(path)), ["fn new() {}\n"; 2]);

    for call in [1, 0] {
        assert!(yard.path("totals.json").exists());
        let id = change_id(&report["results"][call]);
        assert_eq!(yard.run(&["undo", id]).code, Some(0));
        assert_eq!(sources.map(|path| yard.read(path)), ["fn old() {}\n"; 2]);
    }
    assert!(!yard.path("totals.json").exists());
}

/// From the note that the host adds: `Change ID: FILES.`
fn change_id(result: &Value) -> &str {
    let mut texts = result["content"].as_array().unwrap().iter().filter_map(|c| c["text"].as_str());
    texts.find_map(|text| text.split_once("Change ")?.1.split_once(':')).unwrap().0
}
