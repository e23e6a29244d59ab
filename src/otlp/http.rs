//! OTLP/HTTP.

use super::settings::Collector;
use super::transport::{Cause, MAX_REPLY, Receipt, Transport, Trouble};
use super::{Protocol, Signal, USER_AGENT, reply};
use std::time::{Duration, SystemTime};
use ureq::{Agent, Error, Proxy};

pub struct Http {
    agent: Agent,
    signal: Signal,
    collector: Collector,
}

impl Http {
    pub fn new(signal: Signal, collector: &Collector) -> Result<Http, Trouble> {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would take our headers wherever it pointed.
            .max_redirects(0)
            .proxy(if collector.endpoint.is_loopback() { None } else { Proxy::try_from_env() })
            .user_agent(USER_AGENT)
            .input_buffer_size(16 << 10)
            .output_buffer_size(16 << 10)
            .max_idle_age(Duration::from_secs(90))
            .timeout_global(Some(collector.timeout));
        #[cfg(feature = "tls")]
        let config = config.tls_config(super::tls::for_http(collector)?);
        Ok(Http { agent: config.build().into(), signal, collector: collector.clone() })
    }

    fn refusal(&self, status: u16, retry_after: Option<&str>) -> Trouble {
        let advice = match status {
            429 | 502 | 503 | 504 => {
                return Trouble::new(Cause::Passing(retry_after.and_then(wait)), format!("it answered {status}"));
            }
            401 | 403 => ". Check the credentials in OTEL_EXPORTER_OTLP_HEADERS".into(),
            404 | 405 if self.signal == Signal::Metrics => {
                " to metrics. If it takes only traces, set OTEL_METRICS_EXPORTER=none".into()
            }
            404 | 405 => ". Check the path in --otlp-endpoint".into(),
            415 => format!(". It does not take {}: try another --otlp-protocol", self.collector.protocol.name()),
            300..=399 => ", a redirect, which is never followed. Give the final URL to --otlp-endpoint".into(),
            _ => String::new(),
        };
        Trouble::new(Cause::Final, format!("it answered {status}{advice}"))
    }
}

impl Transport for Http {
    fn send(&mut self, request: Vec<u8>) -> Result<Receipt, Trouble> {
        let content_type =
            if self.collector.protocol == Protocol::Json { "application/json" } else { "application/x-protobuf" };
        let mut post = self.agent.post(self.collector.endpoint.0.clone());
        let framing = [("content-type", content_type)]
            .into_iter()
            .chain(self.collector.gzip.then_some(("content-encoding", "gzip")));
        let theirs = self.collector.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        for (name, value) in theirs.filter(|(name, _)| !name.starts_with("content-")).chain(framing) {
            post = post.header(name, value);
        }
        let (head, mut body) = post.send(&self.collector.compress(request)?[..]).map_err(trouble)?.into_parts();
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let body = match body.with_config().limit(MAX_REPLY).read_to_vec() {
            Err(Error::BodyExceedsLimit(_)) => return Err(Trouble::new(Cause::Final, "its answer is over 4 MiB")),
            // The status is the verdict; sending again for a lost body would only make duplicates.
            body => body.unwrap_or_default(),
        };
        let reply_type = header("content-type").unwrap_or_default();
        if head.status.is_success() && reply_type.starts_with("text/html") && !body.is_empty() {
            return Err(Trouble::new(
                Cause::Final,
                "it answered with a web page. Check the port and path in --otlp-endpoint",
            ));
        }
        if head.status.is_success() {
            return Ok(reply::receipt(&body));
        }
        let quote = reply::complaint(&body, reply_type.contains("protobuf"));
        Err(Trouble { quote, ..self.refusal(head.status.as_u16(), header("retry-after")) })
    }
}

/// `Retry-After` is a number of seconds or a date.
fn wait(retry_after: &str) -> Option<Duration> {
    let until_date =
        || Some(httpdate::parse_http_date(retry_after).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    retry_after.trim_ascii().parse().ok().map(Duration::from_secs).or_else(until_date)
}

fn trouble(error: Error) -> Trouble {
    match error {
        Error::Io(error) => Trouble::of_io(&error),
        Error::Timeout(_) => Trouble::timed_out(),
        Error::HostNotFound | Error::ConnectionFailed | Error::ConnectProxyFailed(_) => Trouble::unreachable(&error),
        #[cfg(feature = "tls")]
        Error::Rustls(error) => super::tls::trouble(&error),
        Error::Protocol(_) => Trouble::new(
            Cause::Unreachable,
            "its answer is not HTTP/1. If it speaks gRPC, pass --otlp-protocol grpc; if TLS, use https://",
        ),
        error => Trouble::new(Cause::Final, error.to_string()),
    }
}
