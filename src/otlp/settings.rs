//! The settings in force. Flags beat variables, which beat defaults.

use super::endpoint::GRPC_PORT;
use super::sampler::Sampler;
use super::variables::{Lookup, Variables, exporter_names, pairs};
use super::{Endpoint, Protocol, Signal, http_proxy};
use crate::acp;
use crate::telemetry::{Attributes, Identity};
use std::path::PathBuf;
use std::time::Duration;
use ureq::http::{HeaderName, HeaderValue};

pub const DEFAULT_SERVICE_NAME: &str = "acp-agent";

#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub endpoint: Option<Endpoint>,
    pub protocol: Option<Protocol>,
    pub file: Option<PathBuf>,
    pub no_export: bool,
    pub service_name: Option<String>,
}

#[derive(Clone)]
pub struct Settings {
    pub(super) traces: Option<Destination>,
    pub(super) metrics: Option<Destination>,
    /// The resource attributes that the user gave, with any service name. Of two with one key, the later wins.
    pub resource: Vec<(String, String)>,
    pub(super) sampler: Sampler,
    pub(super) limits: Limits,
    pub(super) batching: Batching,
    pub(super) metric_interval: Duration,
    pub(super) delta: bool,
    pub warnings: Vec<String>,
    /// Each setting's name, printable value and source. Empty in a build without `doctor`.
    pub report: Vec<[String; 3]>,
}

#[derive(Clone)]
pub enum Destination {
    File(PathBuf),
    Collector(Box<Collector>),
}

#[derive(Clone)]
pub struct Collector {
    pub endpoint: Endpoint,
    pub protocol: Protocol,
    /// The HTTP proxy that requests go through.
    pub proxy: Option<Endpoint>,
    pub headers: Vec<(String, String)>,
    pub gzip: bool,
    pub timeout: Duration,
    /// The files of the trusted certificates, our certificate and our key.
    #[cfg_attr(not(feature = "tls"), expect(dead_code))]
    pub tls_files: [Option<String>; 3],
}

#[derive(Clone, Copy)]
pub struct Batching {
    pub delay: Duration,
    pub max_batch: usize,
    pub max_queue: usize,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub value_length: Option<usize>,
    pub attributes: usize,
    pub events: usize,
    pub event_attributes: usize,
    pub links: usize,
}

impl Limits {
    pub const NONE: Limits = Limits {
        value_length: None,
        attributes: usize::MAX,
        events: usize::MAX,
        event_attributes: usize::MAX,
        links: usize::MAX,
    };

    pub fn text<'t>(&self, text: &'t str) -> &'t str {
        self.value_length.map_or(text, |length| acp::first_chars(text, length))
    }
}

/// The first `limit` of a list, and how many that leaves out.
pub fn within<T>(list: &[T], limit: usize) -> (&[T], u32) {
    (&list[..list.len().min(limit)], list.len().saturating_sub(limit) as u32)
}

impl Settings {
    pub fn from_environment(flags: &Flags) -> Settings {
        Settings::resolve(flags, &|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }

    pub fn resolve(flags: &Flags, lookup: Lookup) -> Settings {
        let mut it =
            Resolver { flags, variables: Variables { lookup, warnings: Vec::new(), source: None }, report: Vec::new() };
        let disabled = flags.no_export || it.variables.is_true(&["SDK_DISABLED"]);
        it.show("export", flags.no_export.then_some("--no-export"), || if disabled { "off" } else { "on" }.into());
        let [traces, metrics] =
            [Signal::Traces, Signal::Metrics].map(|signal| (!disabled).then(|| it.route(signal)).flatten());
        let resource = it.resource();
        let sampler = Sampler::read(&mut it.variables);
        it.show("sampler", None, || format!("{}, keeping {}%", sampler.name, (sampler.ratio * 100.0) as u32));
        let limits = Limits {
            value_length: it.limit(
                "attribute length",
                &["SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", "ATTRIBUTE_VALUE_LENGTH_LIMIT"],
                0,
                None,
            ),
            attributes: it.count("attributes a span", &["SPAN_ATTRIBUTE_COUNT_LIMIT", "ATTRIBUTE_COUNT_LIMIT"]),
            events: it.count("events a span", &["SPAN_EVENT_COUNT_LIMIT"]),
            event_attributes: it
                .count("attributes an event", &["EVENT_ATTRIBUTE_COUNT_LIMIT", "ATTRIBUTE_COUNT_LIMIT"]),
            links: it.count("links a span", &["SPAN_LINK_COUNT_LIMIT"]),
        };
        let delay = it.millis("batch delay", &["BSP_SCHEDULE_DELAY"], 0, 200);
        let max_queue = it.limit("spans in the queue", &["BSP_MAX_QUEUE_SIZE"], 1, None).unwrap_or(usize::MAX);
        let max_batch =
            it.limit("spans a batch", &["BSP_MAX_EXPORT_BATCH_SIZE"], 1, None).unwrap_or(usize::MAX).min(max_queue);
        let metric_interval = it.millis("metric interval", &["METRIC_EXPORT_INTERVAL"], 1, 60_000);
        let choices = ["cumulative", "delta", "lowmemory"];
        let temporality =
            it.variables.choice(&["EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE"], &choices).unwrap_or(choices[0]);
        it.show("metric temporality", None, || temporality.into());
        Settings {
            traces,
            metrics,
            resource,
            sampler,
            limits,
            batching: Batching { delay, max_batch, max_queue },
            metric_interval,
            delta: temporality != "cumulative",
            warnings: it.variables.warnings,
            report: it.report,
        }
    }

    /// Whether the sampler keeps the trace of the connection's own span.
    pub fn samples_connection(&self, identity: &Identity) -> bool {
        self.sampler.keeps(identity.context().trace_id, identity.parent.as_ref().map(|parent| parent.sampled))
    }
}

pub fn as_attributes(resource: &[(String, String)]) -> Attributes<'_> {
    Attributes(resource.iter().map(|(key, value)| (key.as_str(), value.as_str().into())).collect())
}

struct Resolver<'a> {
    flags: &'a Flags,
    variables: Variables<'a>,
    report: Vec<[String; 3]>,
}

impl Resolver<'_> {
    /// Notes a setting that came from `flag`, or else from the variable that was read last.
    fn show(&mut self, name: &str, flag: Option<&str>, value: impl FnOnce() -> String) {
        if cfg!(feature = "commands") {
            let source = flag.map(String::from).or(self.variables.source.take());
            self.report.push([name.into(), value(), source.unwrap_or("default".into())]);
        }
    }

    fn limit(&mut self, name: &str, names: &[&str], least: usize, default: Option<usize>) -> Option<usize> {
        let limit = self.variables.number(names, least).or(default);
        self.show(name, None, || limit.map_or("no limit but size".into(), |limit| limit.to_string()));
        limit
    }

    fn count(&mut self, name: &str, names: &[&str]) -> usize {
        self.limit(name, names, 0, Some(128)).unwrap_or_default()
    }

    fn millis(&mut self, name: &str, names: &[&str], least: usize, default: u64) -> Duration {
        let time = self.variables.millis(names, least).unwrap_or(Duration::from_millis(default));
        self.show(name, None, || format!("{} ms", time.as_millis()));
        time
    }

    fn route(&mut self, signal: Signal) -> Option<Destination> {
        let label = |setting: &str| format!("{} {setting}", signal.name());
        let parse = |list: &str| match list.to_ascii_lowercase() {
            list if list.split(',').any(|name| name.trim_ascii() == "otlp") => Ok(true),
            list if list == "none" => Ok(false),
            _ => Err(format!("'{list}' is not otlp or none; for a file, use --otlp-file")),
        };
        let switch = format!("{}_EXPORTER", signal.name().to_ascii_uppercase());
        if self.variables.first(&[&switch], &parse) == Some(false) {
            self.show(&label("exporter"), None, || "none".into());
            return None;
        }
        if let Some(path) = &self.flags.file {
            let path = super::file::path_for(signal, path);
            self.show(&label("file"), Some("--otlp-file"), || path.display().to_string());
            return Some(Destination::File(path));
        }
        let (endpoint, protocol) = self.address(signal)?;
        let proxy = if protocol == Protocol::Grpc { None } else { self.proxy(signal, &endpoint) };
        let headers = self.headers(signal);
        self.show(&label("headers"), None, || {
            let names = headers.iter().map(|(name, _)| format!("{name}=…")).collect::<Vec<_>>();
            if names.is_empty() { "none".into() } else { names.join(", ") }
        });
        let [own, general] = exporter_names(signal, "COMPRESSION");
        let compression = self.variables.choice(&[&own, &general], &["gzip", "none"]).unwrap_or("gzip");
        self.show(&label("compression"), None, || compression.into());
        let [own, general] = exporter_names(signal, "TIMEOUT");
        let older = if signal == Signal::Traces { "BSP_EXPORT_TIMEOUT" } else { "METRIC_EXPORT_TIMEOUT" };
        let timeout = self.millis(&label("timeout"), &[&own, &general, older], 0, 10_000);
        if !timeout.is_zero() && timeout < Duration::from_millis(100) {
            self.variables.warn(format!(
                "the OTLP timeout is only {} ms: it counts milliseconds, not seconds",
                timeout.as_millis()
            ));
        }
        // Zero means no limit, and a day is as good.
        let timeout = if timeout.is_zero() { Duration::from_secs(86_400) } else { timeout };
        let tls_files = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"].map(|setting| {
            let [own, general] = exporter_names(signal, setting);
            let path = self.variables.text(&[&own, &general]);
            path.inspect(|path| {
                self.show(&label(&setting.to_ascii_lowercase().replace('_', " ")), None, || path.clone())
            })
        });
        Some(Destination::Collector(Box::new(Collector {
            endpoint,
            protocol,
            proxy,
            headers,
            gzip: compression == "gzip",
            timeout,
            tls_files,
        })))
    }

    fn address(&mut self, signal: Signal) -> Option<(Endpoint, Protocol)> {
        let [own, general] = exporter_names(signal, "PROTOCOL");
        let stated = self.flags.protocol.or_else(|| self.variables.first(&[&own, &general], &Protocol::parse));
        let protocol_source = self.flags.protocol.map(|_| "--otlp-protocol".into()).or(self.variables.source.take());
        let [own, general] = exporter_names(signal, "INSECURE");
        let scheme = if self.variables.is_true(&[&own, &general]) { "http://" } else { "https://" };
        // Only a gRPC endpoint may be written without a scheme.
        let bare = |url: &str| {
            !url.contains("://") && stated.map_or(url.ends_with(":4317"), |stated| stated == Protocol::Grpc)
        };
        let parse = |url: &str| Endpoint::parse(&[if bare(url) { scheme } else { "" }, url].concat());
        let [own, general] = exporter_names(signal, "ENDPOINT");
        let complete = if self.flags.endpoint.is_some() { None } else { self.variables.first(&[&own], &parse) };
        let default = if stated == Some(Protocol::Grpc) { "http://localhost:4317" } else { "http://localhost:4318" };
        let endpoint = complete.or_else(|| {
            let base = self.flags.endpoint.clone().or_else(|| self.variables.first(&[&general], &parse));
            Some(base.or(Endpoint::parse(default).ok())?.for_signal(signal))
        })?;
        let by_port = cfg!(feature = "grpc") && endpoint.port() == GRPC_PORT;
        let protocol = stated.unwrap_or(if by_port { Protocol::Grpc } else { Protocol::Protobuf });
        let flag = self.flags.endpoint.as_ref().map(|_| "--otlp-endpoint");
        self.show(&format!("{} endpoint", signal.name()), flag, || match endpoint.0.query() {
            _ if protocol == Protocol::Grpc => endpoint.origin(),
            query => [endpoint.origin().as_str(), endpoint.0.path(), query.map_or("", |_| "?…")].concat(),
        });
        self.variables.source = protocol_source.or(by_port.then(|| "the port".into()));
        self.show(&format!("{} protocol", signal.name()), None, || protocol.name().into());
        Some((endpoint, protocol))
    }

    fn proxy(&mut self, signal: Signal, endpoint: &Endpoint) -> Option<Endpoint> {
        let proxy = http_proxy::choose(endpoint, &mut self.variables);
        self.show(&format!("{} proxy", signal.name()), None, || proxy.as_ref().map_or("none".into(), Endpoint::origin));
        proxy
    }

    fn headers(&mut self, signal: Signal) -> Vec<(String, String)> {
        let [own, general] = exporter_names(signal, "HEADERS");
        let list = self.variables.text(&[&own, &general]).unwrap_or_default();
        let mut headers = Vec::new();
        for (nth, pair) in pairs(&list).enumerate() {
            match pair.filter(|(name, value)| {
                HeaderName::from_bytes(name.as_bytes()).is_ok() && HeaderValue::from_str(value).is_ok()
            }) {
                Some((name, value)) => headers.push((name.to_ascii_lowercase(), value)),
                None => {
                    let source = self.variables.source.clone().unwrap_or_default();
                    self.variables
                        .warn(format!("ignoring entry {} of {source}: it is not a valid name=value header", nth + 1));
                }
            }
        }
        headers
    }

    fn resource(&mut self) -> Vec<(String, String)> {
        let parse = |list: &str| pairs(list).collect::<Option<Vec<_>>>().ok_or("it is not a list of key=value".into());
        let mut resource = self.variables.first(&["RESOURCE_ATTRIBUTES"], &parse).unwrap_or_default();
        let listed_in = self.variables.source.clone();
        self.show("resource attributes", None, || {
            let pairs = resource.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>();
            if pairs.is_empty() { "none".into() } else { pairs.join(", ") }
        });
        let name = self.flags.service_name.clone().or_else(|| self.variables.text(&["SERVICE_NAME"]));
        let listed = resource.iter().rfind(|(key, _)| key == "service.name").map(|(_, name)| name.clone());
        if name.is_none() && listed.is_some() {
            self.variables.source = listed_in;
        }
        let in_force = name.clone().or(listed).unwrap_or(DEFAULT_SERVICE_NAME.into());
        self.show("service name", self.flags.service_name.as_ref().map(|_| "--service-name"), || in_force);
        resource.extend(name.map(|name| ("service.name".into(), name)));
        resource
    }
}
