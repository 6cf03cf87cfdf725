//! Tries every way out of the sandbox, for the tests in tests/e2e/net.

use std::fmt::Display;
use std::io::Write as _;
use std::net::{TcpStream, ToSocketAddrs as _, UdpSocket};
use std::time::Duration;

use toolyard_sdk::{answer, camera, http, system};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

toolyard_sdk::plugin!("net.wit", Net);

struct Net;

type Headers = Option<Vec<(String, String)>>;

/// The response headers that the tests look at.
const SHOWN_HEADERS: [&str; 2] = ["content-length", "x-echo"];

impl exports::toolyard_tests::net::net::Guest for Net {
    fn send(
        url: String,
        method: Option<String>,
        headers: Headers,
        body_size: Option<u32>,
        timeout_ms: Option<u32>,
    ) -> String {
        let mut request = http::request(method.as_deref().unwrap_or("GET"), url)
            .body(vec![b'x'; body_size.unwrap_or(0) as usize]);
        for (name, value) in headers.unwrap_or_default() {
            request = request.header(&name, value);
        }
        if let Some(timeout) = timeout_ms {
            request = request.timeout(Duration::from_millis(timeout.into()));
        }
        swallow(request.send().map(|response| {
            let mut seen = format!("{} {}\n", response.status(), response.url());
            for name in SHOWN_HEADERS {
                seen.extend(response.header(name).map(|value| format!("{name}: {value}\n")));
            }
            seen.chars().chain(response.text().chars()).rev().collect()
        }))
    }

    fn send_reading(url: String, method: Option<String>, headers: Headers) -> String {
        Self::send(url, method, headers, None, None)
    }

    fn send_narrow(url: String) -> String {
        Self::send(url, None, None, None, None)
    }

    fn upload(authority: String, size: u32) -> String {
        let request = OutgoingRequest::new(Fields::new());
        request.set_method(&Method::Post).unwrap();
        request.set_scheme(Some(&Scheme::Http)).unwrap();
        request.set_authority(Some(&authority)).unwrap();
        request.set_path_with_query(Some("/")).unwrap();
        let body = request.body().unwrap();
        swallow(outgoing_handler::handle(request, None).and_then(|pending| {
            let _ = body.write().unwrap().write_all(&vec![b'x'; size as usize]);
            let _ = OutgoingBody::finish(body, None);
            pending.subscribe().block();
            pending.get().unwrap().unwrap().map(|response| response.status().to_string())
        }))
    }

    fn raw(kind: String, address: String) -> String {
        let opened = match kind.as_str() {
            "tcp" => TcpStream::connect(&address).map(drop),
            "udp" => UdpSocket::bind("127.0.0.1:0").and_then(|socket| socket.connect(&address)),
            _ => address.to_socket_addrs().map(drop),
        };
        swallow(opened.map(|()| "opened".to_owned()))
    }

    fn pry() -> String {
        let got = [
            system::get_stats().is_ok(),
            system::list_processes().is_ok(),
            camera::capture().is_ok(),
        ];
        format!("{got:?}")
    }

    fn blurt(text: String) -> Result<(), String> {
        answer::log(answer::Level::Error, &format!("logged {text}"));
        let _ = std::fs::write(&text, "");
        Err(format!("returned {text}"))
    }

    fn environment() -> String {
        format!("{:?}", std::env::vars().collect::<Vec<_>>()).chars().rev().collect()
    }
}

fn swallow(outcome: Result<String, impl Display>) -> String {
    outcome.unwrap_or_else(|error| format!("failed: {error}"))
}
