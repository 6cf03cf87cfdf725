//! The projects in `examples/`: one tool, with the same schema and answers in every language.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::{share_builds, succeed};
use crate::net::server::{Reply, Server};
use crate::support::{Ran, Yard, assert_has, repo};

const TOKEN: &str = "tok-5c1e77d0";

struct Example {
    yard: Yard,
    /// A copy of the project, outside the workspace.
    folder: PathBuf,
}

#[test]
#[ignore = "needs the wasm32-wasip2 target"]
fn the_rust_example_quotes() {
    let example = Example::copy("rust");
    example.assert_it_quotes();
    let tested =
        succeed(share_builds(Command::new("cargo").arg("test")).current_dir(&example.folder));
    assert_has(&tested, &["ok. 1 passed"]);
}

#[test]
#[ignore = "needs componentize-py"]
fn the_python_example_quotes() {
    let example = Example::copy("python");
    let venv = example.folder.join(".venv");
    std::os::unix::fs::symlink(crate::support::installed("author-python"), &venv).unwrap();
    example.assert_it_quotes();
    let tested = succeed(Command::new(venv.join("bin/pytest")).current_dir(&example.folder));
    assert_has(&tested, &["1 passed"]);
}

#[test]
#[ignore = "needs componentize-js"]
fn the_typescript_example_quotes() {
    let example = Example::copy("typescript");
    super::javascript::install(&example.folder);
    example.assert_it_quotes();
    assert_has(&succeed(Command::new("npm").arg("test").current_dir(&example.folder)), &["pass 1"]);
}

impl Example {
    fn copy(language: &str) -> Self {
        let (yard, source) = (Yard::new(), repo().join("examples").join(language));
        let walk = ignore::WalkBuilder::new(&source).require_git(false).build();
        for file in walk.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()) {
            let name = file.strip_prefix(&source).unwrap().display();
            yard.write(format!("../shop/{name}"), fs::read(&file).unwrap());
        }
        Self { folder: yard.path("../shop"), yard }
    }

    fn toolyard(&self, arguments: &[&str]) -> Ran {
        let mut command = self.yard.command();
        command.env("PRICES_TOKEN", TOKEN).arg("--config=../toolyard.toml").args(arguments);
        command.output().unwrap().into()
    }

    fn quote(&self, arguments: &Value) -> Value {
        let ran =
            self.toolyard(&["call", "shop_quote", "--json", "--args", &arguments.to_string()]);
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
    }

    /// Builds it, and holds it to what every language's version must do.
    fn assert_it_quotes(&self) {
        succeed(share_builds(&mut self.yard.command()).arg("build").arg(&self.folder));
        let server = price_service();
        let (host, url) = (server.host(), server.url(""));
        let config = format!(
            "[plugins.shop]
             source = 'shop/shop.wasm'
             net = ['{host}']
             env = {{ PRICES_URL = '{url}' }}
             secrets.prices = {{ env = 'PRICES_TOKEN', host = '{host}', format = 'Bearer {{}}' }}"
        );
        self.yard.write("../toolyard.toml", config);

        let report = self.toolyard(&["inspect", "--json", "../shop/shop.wasm"]).stdout;
        let mut tools = serde_json::from_str::<Value>(&report).unwrap()["tools"].take();
        // Each language names the group after its own kind of module.
        tools[0].as_object_mut().unwrap().remove("group");
        assert_eq!(tools, json!([declared()]));

        let items = json!({ "tea": 2, "café, \"noir\"": 3 });
        let answer = self.quote(&json!({ "items": items, "output": "out/quote.csv" }));
        let lines = json!({ "café, \"noir\"": 597, "tea": 700 });
        assert_eq!(
            answer["structuredContent"],
            json!({ "lines": lines, "total": 1297 }),
            "{answer}"
        );
        let sheet = "item,count,cents\n\"café, \"\"noir\"\"\",3,597\ntea,2,700\n";
        assert_eq!(self.yard.read("out/quote.csv"), sheet);

        let order = json!({ "items": { "tea": 1 }, "output": "nok.csv", "currency": "NOK", "discount": 33 });
        assert_eq!(self.quote(&order)["structuredContent"]["total"], 2747);
        assert_eq!(self.yard.read("nok.csv"), "item,count,cents\ntea,1,2747\n");

        for (key, value, problem) in [
            ("items", json!({ "jam": 1 }), "There is no price for jam."),
            ("currency", json!("XXX"), "The price service answered 404."),
            ("discount", json!(51), "expected an integer from 0 to 50"),
        ] {
            let mut order = json!({ "items": { "tea": 1 }, "output": "out/quote.csv" });
            order[key] = value;
            let answer = self.quote(&order);
            assert_eq!(answer["isError"], true, "{answer}");
            assert_has(answer["content"][0]["text"].as_str().unwrap(), &[problem]);
            assert_eq!(self.yard.read("out/quote.csv"), sheet);
        }
    }
}

fn price_service() -> Server {
    Server::new(|request| {
        let is_known = request.header("authorization") == Some(&format!("Bearer {TOKEN}"));
        match request.target.as_str() {
            _ if !is_known => Reply::new("").status(401),
            "/prices?currency=EUR" => Reply::json(json!({ "tea": 350, "café, \"noir\"": 199 })),
            "/prices?currency=NOK" => Reply::json(json!({ "tea": 4100 })),
            _ => Reply::new("").status(404),
        }
    })
}

fn declared() -> Value {
    let map = |description| json!({ "type": "object", "additionalProperties": { "type": "integer" }, "description": description });
    json!({
        "name": "quote",
        "description": "Prices an order, and writes the quote as CSV.",
        "effect": "write",
        "stability": "stable",
        "needs": ["workspace write", "net 127.0.0.1", "secret prices"],
        "inputSchema": {
            "type": "object",
            "properties": {
                "items": map("how many of each item"),
                "output": { "type": "string", "description": "where to write the quote\nA file's path." },
                "currency": { "type": "string", "default": "EUR", "description": "an ISO 4217 code" },
                "discount": {
                    "type": "integer",
                    "minimum": 0,
                    "maximum": 50,
                    "default": 0,
                    "description": "in percent",
                },
            },
            "required": ["items", "output"],
            "additionalProperties": false,
        },
        "outputSchema": {
            "type": "object",
            "properties": {
                "lines": map("What each item comes to, in cents."),
                "total": { "type": "integer", "description": "Their sum, in cents." },
            },
            "required": ["lines", "total"],
            "additionalProperties": false,
        },
    })
}
