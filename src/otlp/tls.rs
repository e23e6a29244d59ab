//! TLS for both transports. There is no way to turn verification off.

use super::settings::Collector;
use super::transport::{FailureKind, Trouble};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{AlertDescription, CertificateError, Error};
use std::sync::Arc;

struct Credentials {
    /// These replace the built-in roots and the system's.
    roots: Option<Vec<CertificateDer<'static>>>,
    /// Our certificate chain, and the PEM text of its key.
    identity: Option<(Vec<CertificateDer<'static>>, Vec<u8>)>,
}

impl Credentials {
    fn read(collector: &Collector) -> Result<Credentials, Trouble> {
        let [roots, chain, key] =
            if collector.endpoint.is_tls() { collector.tls_files.clone() } else { Default::default() };
        let identity = match (chain, key) {
            (Some(chain), Some(key)) => {
                let pem = read_pem(&key)?;
                PrivateKeyDer::from_pem_slice(&pem)
                    .map_err(|_| unusable(&key, &"it holds no unencrypted PEM private key"))?;
                Some((certificates(&chain)?, pem))
            }
            (None, None) => None,
            _ => {
                return Err(set_up(
                    "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY go together",
                ));
            }
        };
        Ok(Credentials { roots: roots.as_deref().map(certificates).transpose()?, identity })
    }
}

pub fn for_http(collector: &Collector) -> Result<Arc<rustls::ClientConfig>, Trouble> {
    client_config(Credentials::read(collector)?).map(Arc::new)
}

#[cfg(feature = "grpc")]
pub fn for_grpc(collector: &Collector) -> Result<Arc<rustls::ClientConfig>, Trouble> {
    let mut config = client_config(Credentials::read(collector)?)?;
    config.alpn_protocols = vec![b"h2".into()];
    Ok(Arc::new(config))
}

/// For a connection that is not OTLP's: the authorities in a file, or else the built-in ones and the system's.
#[cfg(feature = "postgres")]
pub fn trusting(roots: Option<&str>) -> Result<rustls::ClientConfig, String> {
    let roots = roots.map(certificates).transpose();
    roots.and_then(|roots| client_config(Credentials { roots, identity: None })).map_err(|trouble| trouble.message)
}

fn client_config(credentials: Credentials) -> Result<rustls::ClientConfig, Trouble> {
    let mut roots = rustls::RootCertStore::empty();
    match credentials.roots {
        Some(own) => _ = roots.add_parsable_certificates(own),
        None => {
            // The built-in roots serve a container with no store; the system's hold a company's own authority.
            roots.roots = webpki_roots::TLS_SERVER_ROOTS.into();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
    }
    let builder = rustls::ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(set_up)?;
    let builder = builder.with_root_certificates(roots);
    let Some((chain, pem)) = credentials.identity else { return Ok(builder.with_no_client_auth()) };
    let key = PrivateKeyDer::from_pem_slice(&pem).map_err(set_up)?;
    builder
        .with_client_auth_cert(chain, key)
        .map_err(|error| set_up(format!("the client certificate and key do not work: {error}")))
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but the alternative is 680 KB larger")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn read_pem(path: &str) -> Result<Vec<u8>, Trouble> {
    let pem = std::fs::read(path).map_err(|error| unusable(path, &error))?;
    Ok(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem).to_vec())
}

fn certificates(path: &str) -> Result<Vec<CertificateDer<'static>>, Trouble> {
    let pem = read_pem(path)?;
    let list =
        CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>().map_err(|error| unusable(path, &error))?;
    if list.is_empty() { Err(unusable(path, &"it holds no PEM certificate")) } else { Ok(list) }
}

fn unusable(path: &str, reason: &dyn std::fmt::Display) -> Trouble {
    set_up(format!("cannot use {path}: {reason}"))
}

/// Spans are kept, since the user may mend the file while we run.
fn set_up(problem: impl ToString) -> Trouble {
    Trouble::new(FailureKind::Unreachable, problem.to_string())
}

pub fn trouble(error: &Error) -> Trouble {
    use CertificateError::*;
    let problem = match error {
        Error::InvalidCertificate(UnknownIssuer | BadSignature) => {
            "its certificate is not trusted. To trust a private authority, set OTEL_EXPORTER_OTLP_CERTIFICATE".into()
        }
        Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            format!("its certificate is for another name ({error}). Check the host in --otlp-endpoint")
        }
        // The library's own words have the time in them, which would make each warning a new one.
        Error::InvalidCertificate(Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. }) => {
            "its certificate has expired or is not valid yet. Check this machine's clock".into()
        }
        Error::InvalidCertificate(_) => {
            format!(
                "{error}. A server needs an X.509 v3 certificate for its name that is not an authority's (CA:FALSE)"
            )
        }
        Error::AlertReceived(AlertDescription::NoApplicationProtocol) => {
            "it does not speak gRPC. If it is OTLP/HTTP, pass --otlp-protocol http".into()
        }
        Error::AlertReceived(_) => format!(
            "{error}. If it wants a client certificate, check OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY"
        ),
        _ => format!("{error}. If it does not speak TLS, use http:// in --otlp-endpoint"),
    };
    set_up(format!("TLS failed: {problem}"))
}
