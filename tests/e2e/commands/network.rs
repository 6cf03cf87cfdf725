//! Connections, to servers that each test starts on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Agent, Site};
use crate::support::assert_has;

under_both!(a_tcp_server, the_systems_proxy, a_unix_socket, its_own_loopback);

/// Answers each GET with what `body` gives for its port and path. Gives the port, and a count of connections.
pub fn http_server(
    body: impl Fn(u16, &str) -> Vec<u8> + Send + 'static,
) -> (u16, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, count) = (listener.local_addr().unwrap().port(), Arc::new(AtomicUsize::new(0)));
    let counted = count.clone();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            counted.fetch_add(1, Ordering::SeqCst);
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body =
                body(port, head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or(""));
            let head = format!(
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            _ = client.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    (port, count)
}

fn a_tcp_server(site: Site) {
    let (port, count) = http_server(|_, path| format!("served {path}").into());
    let (other, other_count) = http_server(|_, _| Vec::new());
    let (direct, url) =
        (format!("echo > /dev/tcp/127.0.0.1/{port}"), format!("http://127.0.0.1:{port}/a?b"));
    let mut agent = site.serve(&[]);
    assert_has(&agent.fails(&direct), &["`net` under [exec]"]);
    assert_has(
        &agent.fails(&format!("curl -sSf --noproxy '' {url}")),
        &[&format!("--grant exec:net=127.0.0.1:{port}")],
    );
    assert_eq!(count.load(Ordering::SeqCst), 0);

    let mut agent = site.serve(&["--grant", &format!("exec:net=127.0.0.1:{port}")]);
    assert_has(&agent.ok(&format!("curl -sSf {url}")), &["served /a?b"]);
    assert_has(&agent.ok(&format!("curl -sSf --proxytunnel {url}")), &["served /a?b"]);
    agent.fails(&direct);
    agent.fails(&format!("curl -sSf --proxytunnel http://127.0.0.1:{other}"));
    assert_eq!([&count, &other_count].map(|it| it.load(Ordering::SeqCst)), [2, 0]);
}

/// No grant opens one, so the twin is the same client, run by the user.
fn a_unix_socket(site: Site) {
    site.write("../run/beside", "beside-text");
    let listener = UnixListener::bind(site.path("../run/socket")).unwrap();
    listener.set_nonblocking(true).unwrap();
    site.configure(&format!("exec.read = ['{}']", site.absolute("../run")));
    let client = format!(
        "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"{}\")'",
        site.absolute("../run/socket")
    );
    let mut agent = site.serve(&[]);
    agent.ok(&format!(
        "cat {} && python3 -c 'import socket; socket.socketpair()'",
        site.absolute("../run/beside")
    ));
    assert_has(&agent.fails(&client), &["PermissionError"]);
    assert!(listener.accept().is_err());
    site.outside(&client);
    assert!(listener.accept().is_ok());
}

fn its_own_loopback(site: Site) {
    let script = "import socket; s = socket.create_server((\"127.0.0.1\", 0)); socket.create_connection(s.getsockname())";
    let (mut agent, line) = (site.serve(&[]), format!("python3 -c '{script}'"));
    match site.kind {
        "namespaces" => _ = agent.ok(&line),
        _ => assert_has(&agent.fails(&line), &["cannot listen on a port"]),
    }
}

/// The proxy is a mock, which answers for the far server itself. No name is looked up.
fn the_systems_proxy(site: Site) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut lines = BufReader::new(&client).lines().map_while(Result::ok);
            let mut next =
                || lines.by_ref().take_while(|it| !it.is_empty()).collect::<Vec<_>>().remove(0);
            let mut asked = next();
            if asked.starts_with("CONNECT") {
                _ = (&client).write_all(b"HTTP/1.1 200 OK\r\n\r\n");
                asked += &next();
            }
            _ = write!(
                &client,
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{asked}",
                asked.len()
            );
        }
    });
    let mut command = site.toolyard();
    command.args(["serve", "--exec", "--grant", "exec:net=service.test"]);
    let mut agent = Agent::start(command.env("http_proxy", &proxy).env("https_proxy", &proxy));
    assert_has(&agent.ok("curl -sSf http://service.test/a"), &["GET http://service.test:80/a "]);
    assert_has(
        &agent.ok("curl -sSfp http://service.test/a"),
        &["CONNECT service.test:80 ", "GET /a "],
    );
    assert_has(&agent.fails("curl -sSf http://other.test/a"), &["--grant exec:net=other.test:80"]);
}
