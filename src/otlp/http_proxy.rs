//! Which HTTP proxy, if any, the environment names for an endpoint. The rules are curl's.

use super::Endpoint;
use super::variables::Variables;
use std::net::IpAddr;

/// Leaves the name of the variable that decided in `variables.source`.
pub fn choose(endpoint: &Endpoint, variables: &mut Variables) -> Option<Endpoint> {
    variables.source = None;
    if endpoint.is_loopback() {
        return None;
    }
    let exceptions = variables.first_named(&["no_proxy", "NO_PROXY"], &|list| Ok(list.to_owned()));
    if exceptions.is_some_and(|list| is_excepted(endpoint.host(), &list)) {
        return None;
    }
    let [lower, upper] = if endpoint.is_tls() { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    variables.first_named(&[lower, upper, "all_proxy", "ALL_PROXY"], &parse)
}

fn parse(url: &str) -> Result<Endpoint, String> {
    match url.split_once("://") {
        Some((scheme, _)) if scheme.to_ascii_lowercase().starts_with("socks") => {
            Err("it names a SOCKS proxy, and acpscope can use only an http:// or https:// one".into())
        }
        Some(_) => Endpoint::parse(url),
        None => Endpoint::parse(&format!("http://{url}")),
    }
}

fn is_excepted(host: &str, list: &str) -> bool {
    if list == "*" {
        return true;
    }
    let mut entries = list.split([',', ' ', '\t']).filter(|entry| !entry.is_empty());
    match host.parse() {
        Ok(address) => entries.any(|entry| is_in_network(address, entry)),
        Err(_) => entries.any(|entry| is_in_domain(host, entry)),
    }
}

/// `example.com` and `.example.com` both cover that name and all under it.
fn is_in_domain(host: &str, domain: &str) -> bool {
    let (host, domain) =
        (host.trim_end_matches('.').to_ascii_lowercase(), domain.trim_matches('.').to_ascii_lowercase());
    host.strip_suffix(&domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// `network` is one address, or a range such as `10.0.0.0/8`.
fn is_in_network(address: IpAddr, network: &str) -> bool {
    let Some((base, prefix_length)) = network.split_once('/') else {
        return network.parse() == Ok(address);
    };
    let shared_bits = match (address, base.parse()) {
        (IpAddr::V4(address), Ok(IpAddr::V4(base))) => (address.to_bits() ^ base.to_bits()).leading_zeros(),
        (IpAddr::V6(address), Ok(IpAddr::V6(base))) => (address.to_bits() ^ base.to_bits()).leading_zeros(),
        _ => return false,
    };
    prefix_length.parse().is_ok_and(|length: u32| length <= shared_bits)
}
