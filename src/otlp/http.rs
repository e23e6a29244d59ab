//! OTLP/HTTP.

use super::http_connection::Layers;
use super::settings::Collector;
use super::transport::{FailureKind, MAX_REPLY, Receipt, Transport, Trouble};
use super::{Endpoint, Protocol, Signal, USER_AGENT, reply};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use std::time::{Duration, SystemTime};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, Error, Proxy};

pub struct Http {
    agent: Agent,
    signal: Signal,
    /// With the headers that a forwarding proxy needs.
    collector: Collector,
    /// What ureq is asked for: the endpoint, or the same path at a proxy that forwards plain HTTP.
    url: String,
}

impl Http {
    pub fn new(signal: Signal, collector: &Collector) -> Result<Http, Trouble> {
        let endpoint = &collector.endpoint;
        let (tunnel, forwarder) = match &collector.proxy {
            proxy if endpoint.is_tls() => (proxy.as_ref(), None),
            proxy => (None, proxy.as_ref()),
        };
        let config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would take our headers wherever it pointed.
            .max_redirects(0)
            .proxy(tunnel.map(|proxy| Proxy::new(&proxy.0.to_string())).transpose().map_err(trouble)?)
            .user_agent(USER_AGENT)
            .input_buffer_size(16 << 10)
            .output_buffer_size(16 << 10)
            .max_idle_age(Duration::from_secs(90))
            .timeout_global(Some(collector.timeout));
        let layers = Layers {
            #[cfg(feature = "tls")]
            tls: forwarder.unwrap_or(endpoint).is_tls().then(|| super::tls::for_http(collector)).transpose()?,
            forward_to: forwarder.map(|_| endpoint.origin()),
        };
        let connector = ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default()).chain(layers);
        let agent = Agent::with_parts(config.build(), connector, DefaultResolver::default());
        let mut http = Http { agent, signal, collector: collector.clone(), url: endpoint.0.to_string() };
        if let Some(proxy) = forwarder {
            http.address_to(proxy);
        }
        Ok(http)
    }

    /// Sends plain requests to `proxy`, in the collector's name.
    fn address_to(&mut self, proxy: &Endpoint) {
        let Collector { endpoint, headers, .. } = &mut self.collector;
        let scheme = proxy.0.scheme_str().unwrap_or_default();
        let login = endpoint.login().map(|login| format!("{login}@")).unwrap_or_default();
        let path = endpoint.0.path_and_query().map_or("/", |path| path.as_str());
        self.url = format!("{scheme}://{login}{}{path}", proxy.authority());
        headers.retain(|(name, _)| name != "host");
        headers.push(("host".into(), endpoint.authority()));
        if let Some(login) = proxy.login() {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            let credentials: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
            headers.push(("proxy-authorization".into(), format!("Basic {}", BASE64_STANDARD.encode(credentials))));
        }
    }

    fn refusal(&self, status: u16, retry_after: Option<&str>) -> Trouble {
        let advice = match status {
            429 | 502 | 503 | 504 => {
                return Trouble::new(FailureKind::Passing(retry_after.and_then(wait)), format!("it answered {status}"));
            }
            401 | 403 => ". Check the credentials in OTEL_EXPORTER_OTLP_HEADERS".into(),
            404 | 405 if self.signal == Signal::Metrics => {
                " to metrics. If it takes only traces, set OTEL_METRICS_EXPORTER=none".into()
            }
            404 | 405 => ". Check the path in --otlp-endpoint".into(),
            407 => ". Check the user and password in the proxy's URL".into(),
            415 => format!(". It does not take {}: try another --otlp-protocol", self.collector.protocol.name()),
            300..=399 => ", a redirect, which is never followed. Give the final URL to --otlp-endpoint".into(),
            _ => String::new(),
        };
        Trouble::new(FailureKind::Final, format!("it answered {status}{advice}"))
    }
}

impl Transport for Http {
    fn send(&mut self, request: Vec<u8>) -> Result<Receipt, Trouble> {
        let content_type =
            if self.collector.protocol == Protocol::Json { "application/json" } else { "application/x-protobuf" };
        let mut post = self.agent.post(&self.url);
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
            Err(Error::BodyExceedsLimit(_)) => {
                return Err(Trouble::new(FailureKind::Final, "its answer is over 4 MiB"));
            }
            // The status is the verdict; sending again for a lost body would only make duplicates.
            body => body.unwrap_or_default(),
        };
        let reply_type = header("content-type").unwrap_or_default();
        if head.status.is_success() && reply_type.starts_with("text/html") && !body.is_empty() {
            return Err(Trouble::new(
                FailureKind::Final,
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
        Error::Protocol(_) => Trouble::new(
            FailureKind::Unreachable,
            "its answer is not HTTP/1. If it speaks gRPC, pass --otlp-protocol grpc; if TLS, use https://",
        ),
        error => Trouble::new(FailureKind::Final, error.to_string()),
    }
}
