//! An OTLP/HTTP collector for protobuf. It decodes only after the run, so that it takes little CPU from the wrapper.

use acpscope::otlp::proto::metrics::v1::{MetricsData, metric::Data, number_data_point::Value};
use acpscope::otlp::proto::trace::v1::TracesData;
use prost::Message;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

pub struct Sink {
    pub url: String,
    requests: Receiver<Request>,
}

struct Request {
    head: String,
    body: Vec<u8>,
}

#[derive(Default)]
pub struct Received {
    pub spans: f64,
    pub tool_spans: f64,
    /// The last total of `acp.proxy.dropped`.
    pub dropped: f64,
}

impl Sink {
    pub fn prompt() -> Sink {
        Sink::taking(Duration::ZERO)
    }

    /// Spans are taken after `delay`. Metrics are taken at once, so that the count of losses can be read.
    pub fn taking(delay: Duration) -> Sink {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (taken, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for connection in listener.incoming() {
                let taken = taken.clone();
                std::thread::spawn(move || serve(&connection?, delay, &taken));
            }
        });
        Sink { url, requests }
    }

    pub fn close(self) -> Received {
        let mut received = Received::default();
        for Request { head, mut body } in self.requests.try_iter() {
            if head.contains("content-encoding: gzip") {
                let packed = std::mem::take(&mut body);
                flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut body).unwrap();
            }
            if head.contains("/v1/traces") {
                received.count_spans(TracesData::decode(&body[..]).unwrap());
            } else if head.contains("/v1/metrics") {
                received.count_losses(MetricsData::decode(&body[..]).unwrap());
            }
        }
        received
    }
}

impl Received {
    fn count_spans(&mut self, traces: TracesData) {
        for span in traces.resource_spans.iter().flat_map(|it| &it.scope_spans).flat_map(|it| &it.spans) {
            self.spans += 1.0;
            self.tool_spans += f64::from(span.name.starts_with("execute_tool"));
        }
    }

    fn count_losses(&mut self, metrics: MetricsData) {
        for metric in metrics.resource_metrics.iter().flat_map(|it| &it.scope_metrics).flat_map(|it| &it.metrics) {
            if let ("acp.proxy.dropped", Some(Data::Sum(sum))) = (metric.name.as_str(), &metric.data) {
                let number = |value| match value {
                    Value::AsDouble(number) => number,
                    Value::AsInt(number) => number as f64,
                };
                self.dropped = sum.data_points.iter().filter_map(|point| point.value).map(number).sum();
            }
        }
    }
}

fn serve(mut connection: &TcpStream, delay: Duration, taken: &Sender<Request>) -> io::Result<()> {
    let mut reader = BufReader::new(connection);
    loop {
        let mut head = String::new();
        while reader.read_line(&mut head)? > "\r\n".len() {}
        head.make_ascii_lowercase();
        let Some(length) = head.lines().find_map(|line| line.strip_prefix("content-length:")) else { return Ok(()) };
        let mut body = vec![0; length.trim().parse().unwrap()];
        reader.read_exact(&mut body)?;
        if head.contains("/v1/traces") {
            std::thread::sleep(delay);
        }
        _ = taken.send(Request { head, body });
        connection
            .write_all(b"HTTP/1.1 200 OK\r\nContent-Type: application/x-protobuf\r\nContent-Length: 0\r\n\r\n")?;
    }
}
