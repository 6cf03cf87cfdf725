//! Two replicas behind nginx, configured as the manual says.

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};

use std::{fs, thread};

use parking_lot::Mutex;
use rustix::net::{AddressFamily, SocketType};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::client::eventually;
use super::http_client::{Request, Server};
use crate::support::{Yard, repo};

const CLIENTS: u8 = 24;

struct Nginx {
    process: Child,
    address: SocketAddr,
}

impl Nginx {
    fn start(folder: &Path, replicas: &[Server; 2]) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let manual = fs::read_to_string(repo().join("docs/serving.md")).unwrap();
        let site = manual.split("```nginx").nth(1).unwrap().split("```").next().unwrap();
        let site = site
            .replace("127.0.0.1:8701", &replicas[0].address.to_string())
            .replace("127.0.0.1:8702", &replicas[1].address.to_string())
            .replace("listen 443 ssl", &format!("listen {address}"));
        let site = Vec::from_iter(site.lines().filter(|line| !line.contains("ssl_"))).join("\n");
        let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let scratch = scratch.map(|kind| format!("{kind}_temp_path {kind};")).concat();
        let config = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{ log_format to '$upstream_addr $status'; access_log access to; {scratch} {site} }}"
        );
        fs::write(folder.join("nginx.conf"), config).unwrap();

        let mut command = Command::new("/usr/sbin/nginx");
        command.args(["-e", "errors", "-c", "nginx.conf", "-p"]).arg(folder);
        let mut nginx = Self { process: command.spawn().unwrap(), address };
        eventually("nginx", || {
            assert!(nginx.process.try_wait().unwrap().is_none(), "nginx did not start");
            TcpStream::connect(address).ok()
        });
        nginx
    }

    /// Each client has an address of its own, which is what nginx spreads them by.
    fn connect(&self, client: u8) -> TcpStream {
        let socket = rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
        let own = SocketAddr::from((Ipv4Addr::new(127, 0, 0, 10 + client), 0));
        rustix::net::bind(&socket, &own).unwrap();
        rustix::net::connect(&socket, &self.address).unwrap();
        socket.into()
    }

    /// Adds a line to the shared file, and says whether that was acknowledged.
    fn append(&self, client: u8, line: &str) -> bool {
        let arguments =
            json!({ "path": "log.txt", "old_text": "END", "new_text": format!("{line}\nEND") });
        let request = Request::call("/mcp", json!({ "name": "edit_file", "arguments": arguments }));
        let response = request.header("Host", "tools.example.com").send(self.connect(client));
        response.is_some_and(|mut response| response.message()["result"]["isError"] == false)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs nginx"]
fn killing_a_replica_under_load_loses_no_acknowledged_edit() {
    let (yard, folder) = (Yard::new(), tempfile::tempdir().unwrap());
    yard.write("log.txt", "END\n");
    let flags = ["serve", "--allow-host", "tools.example.com"];
    let mut replicas = [(); 2].map(|()| Server::start(yard.command().args(flags)));
    let nginx = Nginx::start(folder.path(), &replicas);

    let acknowledged = Mutex::new(Vec::new());
    let enough = CancellationToken::new();
    let every_client_gets_through = |since: usize| {
        eventually("an edit by every client", || {
            let clients: HashSet<u8> =
                acknowledged.lock()[since..].iter().map(|(id, _)| *id).collect();
            (clients.len() == usize::from(CLIENTS)).then_some(())
        });
    };
    thread::scope(|threads| {
        let _stop_clients = enough.drop_guard_ref();
        for client in 0..CLIENTS {
            let (nginx, acknowledged, enough) = (&nginx, &acknowledged, &enough);
            threads.spawn(move || {
                for turn in (0..1000).take_while(|_| !enough.is_cancelled()) {
                    let line = format!("{client}-{turn}");
                    if nginx.append(client, &line) {
                        acknowledged.lock().push((client, line));
                    }
                }
            });
        }
        every_client_gets_through(0);
        replicas[0].process.kill().and_then(|()| replicas[0].process.wait()).unwrap();
        let so_far = acknowledged.lock().len();
        every_client_gets_through(so_far);
    });

    let access = fs::read_to_string(folder.path().join("access")).unwrap();
    for replica in &replicas {
        assert!(access.contains(&format!("{} 200", replica.address)), "{access}");
    }
    let file = yard.read("log.txt");
    let lines: HashSet<_> = file.lines().collect();
    assert_eq!(lines.len(), file.lines().count(), "an edit was made twice");
    for (_, line) in acknowledged.lock().iter() {
        assert!(lines.contains(line.as_str()), "{line} was acknowledged and is lost");
    }
}
