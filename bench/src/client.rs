//! The least that an MCP client can be, so that the time measured is the server's.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub struct Client {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    /// Starts a server and lists its tools, as every client does first.
    pub fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let input = server.stdin.take().unwrap();
        let output = BufReader::with_capacity(1 << 16, server.stdout.take().unwrap());
        let mut client = Self { server, input, output, last_id: 0 };
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": { "name": "bench", "version": "1" },
        });
        client.request("initialize", hello);
        client.write(&format!(
            "{}\n",
            json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })
        ));
        // To decode a long list would take the client as long as the server takes to make it.
        let request = client.encode("tools/list", json!({}));
        client.write(&request);
        let listed = client.receive();
        assert!(listed.contains(r#""tools":[{"#), "{listed}");
        client
    }

    /// The time of a call, and the text of its answer.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> (Duration, String) {
        let (time, result) =
            self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        (time, text_of(&result).to_owned())
    }

    /// Starts a call, and does not wait for it.
    pub fn send(&mut self, tool: &str, arguments: &Value) {
        let line = self.encode("tools/call", json!({ "name": tool, "arguments": arguments }));
        self.write(&line);
    }

    /// The next line that answers a request.
    pub fn receive(&mut self) -> String {
        loop {
            let mut line = String::new();
            assert!(self.output.read_line(&mut line).unwrap() > 0, "the server has ended");
            if !line[..line.floor_char_boundary(64)].contains("\"method\"") {
                return line;
            }
        }
    }

    pub fn has_thread(&self, name: &str) -> bool {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.server.id())).unwrap();
        let name_of =
            |thread: std::fs::DirEntry| std::fs::read_to_string(thread.path().join("comm"));
        threads.flatten().flat_map(name_of).any(|other| other.trim_end() == name)
    }

    /// The most memory that the server has held, in MiB.
    pub fn peak_memory(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.server.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
    }

    /// Encoding the request and decoding the result are outside the time.
    fn request(&mut self, method: &str, params: Value) -> (Duration, Value) {
        let line = self.encode(method, params);
        let started = Instant::now();
        self.write(&line);
        let line = self.receive();
        let time = started.elapsed();
        let mut response: Value = serde_json::from_str(&line).unwrap();
        assert!(response["id"] == self.last_id && response.get("error").is_none(), "{response}");
        (time, response["result"].take())
    }

    fn encode(&mut self, method: &str, params: Value) -> String {
        self.last_id += 1;
        format!(
            "{}\n",
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params })
        )
    }

    fn write(&mut self, line: &str) {
        self.input.write_all(line.as_bytes()).unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

pub fn text_of(result: &Value) -> &str {
    assert!(result["isError"] != true, "{result}");
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}
