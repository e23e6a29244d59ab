//! OTLP/HTTP endpoints on loopback: one that records and answers as told, and one that refuses connections.

use super::wait_for;
use flate2::read::GzDecoder;
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

pub struct Sink {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub enum Answer {
    /// Writes these and waits for the next request.
    Bytes(Vec<u8>),
    /// Writes these and closes the connection.
    Last(Vec<u8>),
    Reset,
}

#[derive(Clone, Debug)]
pub struct Request {
    /// With the query.
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    /// Inflated, if it came gzipped.
    pub body: Vec<u8>,
    pub arrived: Instant,
    /// Counted from 0.
    pub connection: usize,
}

impl Sink {
    /// Accepts everything.
    pub fn start() -> Sink {
        Sink::answering(|_| "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n".into())
    }

    /// Reads requests and never answers.
    pub fn hanging() -> Sink {
        Sink::answering(|_| String::new())
    }

    /// `answer` gives the whole HTTP response to the nth request, counted from 0.
    pub fn answering(answer: fn(usize) -> String) -> Sink {
        Sink::on(TcpListener::bind("127.0.0.1:0").unwrap(), move |nth| Answer::Bytes(answer(nth).into()))
    }

    pub fn on(listener: TcpListener, answer: impl Fn(usize) -> Answer + Send + Sync + 'static) -> Sink {
        let answer = Arc::new(answer);
        let sink = Sink { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = sink.requests.clone();
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().flatten().enumerate() {
                let (requests, answer) = (requests.clone(), answer.clone());
                thread::spawn(move || serve(stream, connection, &requests, &*answer));
            }
        });
        sink
    }

    /// The options that send JSON here, which `spans` and `metrics` need.
    pub fn options(&self) -> [&str; 4] {
        ["--otlp-endpoint", &self.url, "--otlp-protocol", "http-json"]
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn spans(&self) -> Vec<Value> {
        self.items("/v1/traces", ["resourceSpans", "scopeSpans", "spans"])
    }

    pub fn metrics(&self) -> Vec<Value> {
        self.items("/v1/metrics", ["resourceMetrics", "scopeMetrics", "metrics"])
    }

    #[track_caller]
    pub fn wait_for_span(&self, name: &str) -> Value {
        wait_for(name, || self.spans().into_iter().find(|span| span["name"] == name))
    }

    /// The latest export of it.
    #[track_caller]
    pub fn wait_for_metric(&self, name: &str) -> Value {
        wait_for(name, || self.metrics().into_iter().rfind(|metric| metric["name"] == name))
    }

    fn items(&self, path: &str, nesting: [&str; 3]) -> Vec<Value> {
        let requests = self.requests().into_iter().filter(|request| request.path.contains(path));
        let bodies = requests.map(|request| serde_json::from_slice(&request.body).unwrap()).collect();
        nesting.iter().fold(bodies, |outer: Vec<Value>, key| {
            outer.iter().filter_map(|item| item[key].as_array()).flatten().cloned().collect()
        })
    }
}

/// A scalar attribute of an OTLP/JSON span or data point, as text.
pub fn attribute(item: &Value, key: &str) -> Option<String> {
    let found = item["attributes"].as_array()?.iter().find(|pair| pair["key"] == key)?;
    let value = found["value"].as_object()?.values().next()?;
    Some(value.as_str().map_or_else(|| value.to_string(), String::from))
}

/// A port where nothing listens, and nothing else can start to: it is the near end of a connection that we hold.
pub struct Vacant {
    pub url: String,
    held: (TcpListener, TcpStream),
}

impl Vacant {
    pub fn hold() -> Vacant {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        Vacant { url: format!("http://{}", stream.local_addr().unwrap()), held: (listener, stream) }
    }
}

/// A port that is ours, and refuses connections until it is opened.
pub struct Closed {
    pub url: String,
    socket: TcpListener,
}

impl Closed {
    pub fn hold() -> Closed {
        // SAFETY: the descriptor is new, zeroes are a valid address, and `bind` is given its size.
        let socket = unsafe {
            let socket = TcpListener::from_raw_fd(libc::socket(libc::AF_INET, libc::SOCK_STREAM, 0));
            let mut address: libc::sockaddr_in = std::mem::zeroed();
            (address.sin_family, address.sin_addr.s_addr) = (libc::AF_INET as _, libc::INADDR_LOOPBACK.to_be());
            assert_eq!(libc::bind(socket.as_raw_fd(), (&raw const address).cast(), size_of_val(&address) as _), 0);
            // Children do not inherit the copy.
            socket.try_clone().unwrap()
        };
        Closed { url: format!("http://{}", socket.local_addr().unwrap()), socket }
    }

    pub fn open(self) -> TcpListener {
        // SAFETY: no memory is involved.
        assert_eq!(unsafe { libc::listen(self.socket.as_raw_fd(), 16) }, 0);
        self.socket
    }
}

fn serve(
    stream: TcpStream,
    connection: usize,
    requests: &Mutex<Vec<Request>>,
    answer: &dyn Fn(usize) -> Answer,
) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    while let Some(request) = read_request(&mut reader, connection)? {
        let nth = {
            let mut requests = requests.lock().unwrap();
            requests.push(request);
            requests.len() - 1
        };
        match answer(nth) {
            Answer::Bytes(bytes) => (&stream).write_all(&bytes)?,
            Answer::Last(bytes) => return (&stream).write_all(&bytes),
            Answer::Reset => {
                let linger = libc::linger { l_onoff: 1, l_linger: 0 };
                let (option, size) = ((&raw const linger).cast(), size_of_val(&linger) as _);
                // SAFETY: the option outlives the call, which is given its size.
                let set =
                    unsafe { libc::setsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_LINGER, option, size) };
                assert_eq!(set, 0);
                break;
            }
        }
    }
    Ok(())
}

fn read_request(reader: &mut impl BufRead, connection: usize) -> io::Result<Option<Request>> {
    let head = reader.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let head = head.collect::<io::Result<Vec<_>>>()?;
    let Some((first, fields)) = head.split_first() else { return Ok(None) };
    let fields = fields.iter().filter_map(|line| line.split_once(':'));
    let headers: BTreeMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    if headers.get("content-encoding").is_some_and(|encoding| encoding == "gzip") {
        GzDecoder::new(&std::mem::take(&mut body)[..]).read_to_end(&mut body)?;
    }
    Ok(Some(Request {
        path: first.split(' ').nth(1).unwrap().into(),
        headers,
        body,
        arrived: Instant::now(),
        connection,
    }))
}
