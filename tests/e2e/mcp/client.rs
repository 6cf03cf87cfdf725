//! A small MCP client that speaks raw JSON-RPC to `toolyard serve` over stdio.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Yard;

/// Generous, since a first call may wait for the compiler on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generation {
    /// Opens a session with `initialize`.
    Old,
    /// Says in each request who is asking.
    New,
}

impl Generation {
    pub const BOTH: [Self; 2] = [Self::Old, Self::New];

    pub fn version(self) -> &'static str {
        match self {
            Self::Old => "2025-11-25",
            Self::New => "2026-07-28",
        }
    }

    /// The method and parameters that a client starts with.
    pub fn greeting(self, capabilities: &Value) -> (&'static str, Value) {
        let hello = json!({
            "protocolVersion": self.version(),
            "capabilities": capabilities,
            "clientInfo": { "name": "test", "version": "1" },
        });
        match self {
            Self::Old => ("initialize", hello),
            Self::New => ("server/discover", json!({})),
        }
    }

    pub fn request(self, id: u64, method: &str, mut params: Value, capabilities: &Value) -> Value {
        if self == Self::New {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = self.version().into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
        }
        json!({ "jsonrpc": "2.0", "method": method, "params": params, "id": id })
    }
}

/// A running server and the connection to it. Dropping it kills the server.
pub struct Client {
    pub generation: Generation,
    /// The result of `initialize` or `server/discover`.
    pub welcome: Value,
    /// Messages that have arrived and that nobody has waited for.
    pub unclaimed: Vec<Value>,
    pub server: Child,
    capabilities: Value,
    stdin: Option<ChildStdin>,
    stdout: Receiver<String>,
    stderr: Option<JoinHandle<String>>,
    last_id: u64,
}

impl Client {
    /// Runs `toolyard serve` with `flags` in the yard.
    pub fn serve(yard: &Yard, generation: Generation, flags: &[&str]) -> Self {
        Self::start(yard.command().arg("serve").args(flags), generation, json!({}))
    }

    /// Runs any server and greets it, declaring `capabilities`.
    pub fn start(command: &mut Command, generation: Generation, capabilities: Value) -> Self {
        let mut client = Self::spawn(command, generation, capabilities);
        let (method, params) = generation.greeting(&client.capabilities);
        client.welcome = result(client.request(method, params));
        if generation == Generation::Old {
            client.notify("notifications/initialized", json!({}));
        }
        client
    }

    /// Runs a server and says nothing yet.
    pub fn spawn(command: &mut Command, generation: Generation, capabilities: Value) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut log = server.stderr.take().unwrap();
        let stderr = thread::spawn(move || {
            let mut text = String::new();
            log.read_to_string(&mut text).unwrap();
            text
        });
        Self {
            generation,
            welcome: Value::Null,
            unclaimed: Vec::new(),
            capabilities,
            stdin: server.stdin.take(),
            stdout: lines_of(server.stdout.take().unwrap()),
            stderr: Some(stderr),
            server,
            last_id: 0,
        }
    }

    /// The result of `tools/call`. Panics on a protocol error.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        result(self.request("tools/call", json!({ "name": tool, "arguments": arguments })))
    }

    pub fn tools(&mut self) -> Vec<Value> {
        serde_json::from_value(result(self.request("tools/list", json!({})))["tools"].take())
            .unwrap()
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Asks to hear of changes to the list, which the old generation does unasked.
    pub fn watch_tools(&mut self) {
        if self.generation == Generation::New {
            self.send(
                "subscriptions/listen",
                json!({ "notifications": { "toolsListChanged": true } }),
            );
            self.next("notifications/subscriptions/acknowledged");
        }
    }

    /// Sends a request and waits for the whole response, with its `result` or `error`.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    /// Sends a request without waiting, and gives its id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let request = self.generation.request(self.last_id, method, params, &self.capabilities);
        self.write(format!("{request}\n"));
        self.last_id
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(format!(
            "{}\n",
            json!({ "jsonrpc": "2.0", "method": method, "params": params })
        ));
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn response(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    /// The server's next notification or request with this method.
    pub fn next(&mut self, method: &str) -> Value {
        self.wait_for(|message| message["method"] == method)
    }

    pub fn wait_for(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.unclaimed.iter().position(&wanted) {
                return self.unclaimed.remove(index);
            }
            match self.stdout.recv_timeout(PATIENCE) {
                Ok(line) => self.unclaimed.push(message(&line)),
                Err(error) => {
                    let _ = self.server.kill();
                    panic!("{error}, after {:?}\n{}", self.unclaimed.clone(), self.log());
                }
            }
        }
    }

    /// Closes stdin, waits for a clean exit, and gives what the server wrote to stderr.
    pub fn close(&mut self) -> String {
        self.stdin = None;
        let status = eventually("the server's exit", || self.server.try_wait().unwrap());
        self.unclaimed.extend(self.stdout.iter().map(|line| message(&line)));
        let log = self.log();
        assert!(status.success(), "{status}: {log}");
        log
    }

    fn log(&mut self) -> String {
        self.stderr.take().map(|reader| reader.join().unwrap()).unwrap_or_default()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// The text parts of a call's result, one after another.
pub fn text(result: &Value) -> String {
    let parts = result["content"].as_array().unwrap_or_else(|| panic!("no content in {result}"));
    Vec::from_iter(parts.iter().filter_map(|part| part["text"].as_str())).join("\n")
}

/// A response's result. Panics on an error.
pub fn result(mut response: Value) -> Value {
    assert!(response["error"].is_null(), "{response}");
    response["result"].take()
}

/// Reads a stream to its end on another thread, so that waiting for a line can time out.
pub fn lines_of(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = channel();
    let mut stream = BufReader::new(stream).lines().map_while(Result::ok);
    thread::spawn(move || stream.try_for_each(|line| sender.send(line)));
    lines
}

/// Polls until `check` gives something.
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

fn message(line: &str) -> Value {
    let message: Value = serde_json::from_str(line).unwrap_or_default();
    assert_eq!(message["jsonrpc"], "2.0", "stdout carries something else: {line}");
    message
}
