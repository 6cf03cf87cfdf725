//! An HTTP server on loopback that answers as a test tells it to, and keeps what it was sent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    handler: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    stopped: AtomicBool,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// The path and query, or what a proxy is given in their place.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: String,
    body: Vec<u8>,
    delivery: Delivery,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Whole,
    /// Each byte of the body in a chunk of its own.
    Trickled,
    /// The headers, and then nothing until the client hangs up.
    Stalled,
    /// Half of the body, and then the connection closes.
    BrokenOff,
}

impl Server {
    pub fn new(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(handler, |shared, stream| shared.serve(stream))
    }

    pub fn always(reply: Reply) -> Self {
        Self::new(move |_| reply.clone())
    }

    /// Gives these replies in turn.
    pub fn in_turn<const N: usize>(replies: [Reply; N]) -> Self {
        let replies = Mutex::new(replies.into_iter());
        Self::new(move |_| replies.lock().unwrap().next().expect("a request too many"))
    }

    pub fn https(tls: Arc<ServerConfig>, reply: Reply) -> Self {
        Self::start(move |_| reply.clone(), move |shared, stream| shared.serve_tls(&tls, stream))
    }

    /// A proxy that passes nothing on: it answers for every host itself, inside tunnels too.
    pub fn proxy(tls: Arc<ServerConfig>, reply: Reply) -> Self {
        Self::start(
            move |_| reply.clone(),
            move |shared, mut stream| {
                let mut first = [0];
                stream.peek(&mut first)?;
                if first != *b"C" {
                    return shared.serve(stream);
                }
                let connect = Request::read(&mut BufReader::new(&mut stream))?;
                shared.requests.lock().unwrap().push(connect);
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                shared.serve_tls(&tls, stream)
            },
        )
    }

    fn start(
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
        serve: impl Fn(&Shared, TcpStream) -> io::Result<()> + Clone + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let handler = Box::new(handler);
        let shared =
            Arc::new(Shared { handler, requests: Mutex::default(), stopped: false.into() });
        let server = Self { address, shared: shared.clone() };
        thread::spawn(move || {
            let running = |_: &TcpStream| !shared.stopped.load(Ordering::SeqCst);
            for stream in listener.incoming().flatten().take_while(running) {
                let (shared, serve) = (shared.clone(), serve.clone());
                thread::spawn(move || serve(&shared, stream));
            }
        });
        server
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// `127.0.0.1:PORT`.
    pub fn host(&self) -> String {
        self.address.to_string()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// The requests that arrived whole.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn only_request(&self) -> Request {
        let [request] = self.requests().try_into().expect("exactly one request");
        request
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        let _wakes_the_listener = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn serve(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let request = Request::read(&mut stream)?;
            self.requests.lock().unwrap().push(request.clone());
            (self.handler)(&request).write(stream.get_mut(), request.method == "HEAD")?;
        }
    }

    fn serve_tls(&self, tls: &Arc<ServerConfig>, stream: TcpStream) -> io::Result<()> {
        self.serve(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream))
    }
}

impl Request {
    fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let first = read_line(from)?;
        let mut words = first.split(' ').map(str::to_owned);
        let (method, target) = (words.next().unwrap(), words.next().unwrap_or_default());
        let mut request = Self { method, target, ..Self::default() };
        while let Some((name, value)) = read_line(from)?.split_once(':') {
            request.headers.push((name.to_lowercase(), value.trim().to_owned()));
        }
        if let Some(length) = request.header("content-length") {
            request.read_body(from, length.parse().unwrap())?;
        } else if request.header("transfer-encoding").is_some() {
            while let length @ 1.. = usize::from_str_radix(&read_line(from)?, 16).unwrap() {
                request.read_body(from, length)?;
                read_line(from)?;
            }
            read_line(from)?;
        }
        Ok(request)
    }

    fn read_body(&mut self, from: &mut impl Read, length: usize) -> io::Result<()> {
        let start = self.body.len();
        self.body.resize(start + length, 0);
        from.read_exact(&mut self.body[start..])
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn query(&self, name: &str) -> Option<String> {
        parameter(self.target.split_once('?')?.1.as_bytes(), name)
    }

    pub fn form(&self, name: &str) -> Option<String> {
        parameter(&self.body, name)
    }
}

fn parameter(encoded: &[u8], name: &str) -> Option<String> {
    url::form_urlencoded::parse(encoded).find(|(own, _)| own == name).map(|(_, value)| value.into())
}

fn read_line(from: &mut impl BufRead) -> io::Result<String> {
    from.lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
}

impl Reply {
    pub fn new(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: String::new(), body: body.into(), delivery: Delivery::Whole }
    }

    pub fn html(body: impl Into<Vec<u8>>) -> Self {
        Self::new(body).header("content-type", "text/html")
    }

    pub fn json(body: Value) -> Self {
        Self::new(body.to_string()).header("content-type", "application/json")
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::new("").status(status).header("location", location)
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }

    pub fn delivery(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    pub fn gzipped(self) -> Self {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        packer.write_all(&self.body).unwrap();
        Self { body: packer.finish().unwrap(), ..self }.header("content-encoding", "gzip")
    }

    fn write(&self, to: &mut (impl Read + Write), head_only: bool) -> io::Result<()> {
        let framing = match self.delivery {
            Delivery::Trickled => "transfer-encoding: chunked".to_owned(),
            _ => format!("content-length: {}", self.body.len()),
        };
        let head = format!("HTTP/1.1 {} X\r\n{}{framing}\r\n\r\n", self.status, self.headers);
        to.write_all(head.as_bytes())?;
        match self.delivery {
            _ if head_only => {}
            Delivery::Whole => to.write_all(&self.body)?,
            Delivery::Trickled => {
                for &byte in &self.body {
                    to.write_all(&[b'1', b'\r', b'\n', byte, b'\r', b'\n'])?;
                    thread::sleep(Duration::from_millis(1));
                }
                to.write_all(b"0\r\n\r\n")?;
            }
            Delivery::Stalled => drop(io::copy(to, &mut io::sink())?),
            Delivery::BrokenOff => {
                to.write_all(&self.body[..self.body.len() / 2])?;
                return Err(io::ErrorKind::BrokenPipe.into());
            }
        }
        to.flush()
    }
}
