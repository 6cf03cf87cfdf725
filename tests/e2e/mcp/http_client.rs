//! `toolyard serve --http` as a child process, and raw HTTP requests to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::Receiver;

use serde_json::{Value, json};

use super::client::{Generation, PATIENCE, lines_of, result};

pub const TOKEN: &str = "the-main-token";

/// A running server. Dropping it kills it.
pub struct Server {
    pub process: Child,
    pub address: SocketAddr,
    /// Its stderr, after the line with the URL.
    pub log: Receiver<String>,
}

impl Server {
    /// Runs a `toolyard serve` command on a free port, with [`TOKEN`].
    pub fn start(command: &mut Command) -> Self {
        Self::launch(command.env("TOOLYARD_TOKEN", TOKEN))
    }

    pub fn launch(command: &mut Command) -> Self {
        let command = command.args(["--http", "127.0.0.1:0"]).stdin(Stdio::null());
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let log = lines_of(process.stderr.take().unwrap());
        let mut seen = String::new();
        let address = loop {
            seen += &log.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no URL in: {seen}"));
            if let Some((_, url)) = seen.split_once("http://") {
                break url.split_once("/mcp").unwrap().0.parse().unwrap();
            }
        };
        Self { process, address, log }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Greets it as a client of the old generation, and gives the session's id.
    pub fn open_session(&self, path: &str) -> String {
        let mut welcome = self.send(&Request::initialize(path));
        assert_eq!(result(welcome.message())["serverInfo"]["name"], "toolyard");
        welcome.header("Mcp-Session-Id").unwrap().to_owned()
    }

    pub fn send(&self, request: &Request) -> Response {
        request.send(TcpStream::connect(self.address).unwrap()).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[derive(Clone)]
pub struct Request {
    method: &'static str,
    path: String,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl Request {
    /// A request without a body, with [`TOKEN`].
    pub fn new(method: &'static str, path: &str) -> Self {
        Self { method, path: path.to_owned(), headers: Vec::new(), body: String::new() }
            .header("Host", "localhost")
            .header("Accept", "application/json, text/event-stream")
            .token(TOKEN)
    }

    /// An MCP request from a client that can be asked.
    pub fn mcp(generation: Generation, path: &str, method: &str, params: Value) -> Self {
        let message = generation.request(1, method, params, &json!({ "elicitation": {} }));
        let request = Self::new("POST", path)
            .header("Content-Type", "application/json")
            .header("MCP-Protocol-Version", generation.version())
            .header("Mcp-Method", method);
        match message["params"]["name"].as_str() {
            Some(name) => request.header("Mcp-Name", name),
            None => request,
        }
        .body(message.to_string())
    }

    pub fn list(path: &str) -> Self {
        Self::mcp(Generation::New, path, "tools/list", json!({}))
    }

    pub fn call(path: &str, params: Value) -> Self {
        Self::mcp(Generation::New, path, "tools/call", params)
    }

    pub fn initialize(path: &str) -> Self {
        let (method, params) = Generation::Old.greeting(&json!({}));
        Self::mcp(Generation::Old, path, method, params)
    }

    pub fn in_session(session: &str, path: &str, method: &str, params: Value) -> Self {
        Self::mcp(Generation::Old, path, method, params).header("Mcp-Session-Id", session)
    }

    pub fn header(self, name: &'static str, value: &str) -> Self {
        let mut request = self.without(name);
        request.headers.push((name, value.to_owned()));
        request
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.retain(|(other, _)| *other != name);
        self
    }

    pub fn token(self, token: &str) -> Self {
        self.header("Authorization", &format!("Bearer {token}"))
    }

    pub fn body(self, body: String) -> Self {
        Self { body: body.clone(), ..self.header("Content-Length", &body.len().to_string()) }
    }

    /// Speaks HTTP/1.0, in which a response is unframed and ends with its connection.
    /// None if the connection fails.
    pub fn send(&self, mut stream: TcpStream) -> Option<Response> {
        let Self { method, path, headers, body } = self;
        let headers = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
        let text = format!("{method} {path} HTTP/1.0\r\n{}\r\n{body}", String::from_iter(headers));
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        // A server may answer, and hang up, before it has read everything.
        let _ = stream.write_all(text.as_bytes());

        let mut body = BufReader::new(stream);
        let mut lines = body.by_ref().lines().map_while(Result::ok);
        let status = lines.next()?.split(' ').nth(1)?.parse().ok()?;
        let headers = lines.take_while(|line| !line.is_empty()).collect();
        Some(Response { status, headers, body })
    }
}

pub struct Response {
    pub status: u16,
    headers: Vec<String>,
    body: BufReader<TcpStream>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The next message, of a JSON body or of an event stream. Null at the end.
    pub fn message(&mut self) -> Value {
        let mut lines = self.body.by_ref().lines().map_while(Result::ok);
        let parse = |line: String| serde_json::from_str(line.trim_start_matches("data:")).ok();
        lines.find_map(parse).unwrap_or_default()
    }

    /// The body's first line.
    pub fn text(self) -> String {
        self.body.lines().next().unwrap().unwrap()
    }
}
