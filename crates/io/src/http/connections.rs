//! Sends one request, directly or through a proxy, to a server whose certificate the system trusts.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use mapsieve_core::scheduler::PARALLEL_REQUESTS;
use mapsieve_core::{Error, Result};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use ureq::http::Response;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};
use ureq::{Agent, Proxy, ProxyProtocol, RequestBuilder};
use url::{Host, Position, Url};

use super::failure::unanswered;
use super::header::Header;
use super::proxy::proxy_for;
use super::transport::Adjustments;
use crate::retry::RequestFailure;

/// The system's authorities, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`. A system without any gets Mozilla's.
static AUTHORITIES: LazyLock<Result<RootCerts>> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs();
    let variable = ["SSL_CERT_FILE", "SSL_CERT_DIR"]
        .into_iter()
        .find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    let certificates: Vec<_> = found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    match (certificates.is_empty(), variable) {
        (false, _) => Ok(RootCerts::Specific(certificates.into())),
        (true, None) => Ok(RootCerts::WebPki),
        (true, Some(name)) => Err(Error::io(format!("{name} names no readable certificate"))
            .with_advice("check its path")
            .permanent()),
    }
});

/// What one agent serves.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    /// A proxy that gives a connection to the server.
    tunnel: Option<Proxy>,
    is_forwarded: bool,
    is_encrypted: bool,
}

/// The open connections of one source.
pub(super) struct Connections {
    silence: Duration,
    agents: Mutex<HashMap<Route, Agent>>,
}

impl Connections {
    pub fn new(silence: Duration) -> Self {
        Self { silence, agents: Mutex::default() }
    }

    /// Waits up to `patience` for the answer to begin, and leaves its body unread. The user's `headers` take the
    /// place of any of `ours` with the same name.
    pub fn get(
        &self,
        url: &Url,
        headers: &[Header],
        ours: &[(&str, String)],
        patience: Duration,
    ) -> Result<Response<ureq::Body>, RequestFailure> {
        if url.host().is_some_and(|host| is_metadata_service(&host)) {
            return Err(Error::io("it leads to the metadata service of a cloud, which is never asked")
                .permanent()
                .into());
        }
        let chosen = proxy_for(url, |name| Some(std::env::var_os(name)?.to_string_lossy().into()))?;
        let (proxy, is_https) = (chosen.as_ref().map(|chosen| &chosen.proxy), url.scheme() == "https");
        let forwarder = proxy.filter(|proxy| {
            !is_https && matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https)
        });
        let agent = self.agent(Route {
            tunnel: proxy.filter(|_| forwarder.is_none()).cloned(),
            is_forwarded: forwarder.is_some(),
            is_encrypted: is_https || proxy.is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https),
        })?;
        let request =
            forwarder.map_or_else(|| agent.get(url.as_str()), |proxy| forwarded(&agent, proxy, url));
        let mut request = request.config().timeout_per_read(Some(patience)).build();
        for Header { name, value } in headers {
            request = request.header(name, value);
        }
        for (name, value) in ours.iter().filter(|(name, _)| headers.iter().all(|header| header.name != *name))
        {
            request = request.header(*name, value);
        }
        request
            .call()
            .map_err(|cause| unanswered(cause, chosen.as_ref().map(|chosen| chosen.variable.as_str())))
    }

    fn agent(&self, route: Route) -> Result<Agent> {
        let mut agents = self.agents.lock();
        if let Some(agent) = agents.get(&route) {
            return Ok(agent.clone());
        }
        let mut config = Agent::config_builder()
            .proxy(route.tunnel.clone())
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(PARALLEL_REQUESTS)
            .max_idle_connections_per_host(PARALLEL_REQUESTS)
            .timeout_resolve(Some(self.silence))
            .timeout_connect(Some(self.silence))
            .timeout_per_write(Some(self.silence))
            .user_agent(concat!("mapsieve/", env!("CARGO_PKG_VERSION")));
        if route.is_encrypted {
            config = config.tls_config(TlsConfig::builder().root_certs(AUTHORITIES.clone()?).build());
        }
        let connector = DefaultConnector::new()
            .chain(Adjustments { silence: self.silence, is_forwarded: route.is_forwarded });
        let agent = Agent::with_parts(config.build(), connector, DefaultResolver::default());
        Ok(agents.entry(route).or_insert(agent).clone())
    }
}

/// A request that asks a proxy for a whole URL.
fn forwarded(agent: &Agent, proxy: &Proxy, url: &Url) -> RequestBuilder<WithoutBody> {
    let scheme = if proxy.protocol() == ProxyProtocol::Https { "https" } else { "http" };
    let target = &url[Position::BeforeHost..Position::AfterQuery];
    let mut request = agent
        .get(format!("{scheme}://{}:{}/http://{target}", proxy.host(), proxy.port()))
        .header("host", &url[Position::BeforeHost..Position::AfterPort]);
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    let credentials = [
        (
            "proxy-authorization",
            format!("{}:{}", proxy.username().unwrap_or(""), proxy.password().unwrap_or("")),
        ),
        ("authorization", format!("{}:{}", decoded(url.username()), decoded(url.password().unwrap_or("")))),
    ];
    for (name, pair) in credentials.into_iter().filter(|(_, pair)| pair != ":") {
        request = request.header(name, format!("Basic {}", BASE64_STANDARD.encode(pair)));
    }
    request
}

/// Such a service hands out the machine's keys, and a catalogue or a redirect could point to it.
fn is_metadata_service(host: &Host<&str>) -> bool {
    let is_service = |address: std::net::Ipv4Addr| {
        matches!(address.octets(), [169, 254, 169 | 170, _] | [100, 100, 100, 200])
    };
    match *host {
        Host::Ipv4(address) => is_service(address),
        Host::Ipv6(address) => {
            address.to_ipv4().is_some_and(is_service) || address.segments()[..2] == [0xfd00, 0xec2]
        }
        Host::Domain(name) => name.trim_end_matches('.') == "metadata.google.internal",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_metadata_service_is_known_in_any_spelling() {
        let is_service =
            |host: &str| is_metadata_service(&Url::parse(&format!("http://{host}")).unwrap().host().unwrap());
        let spellings = [
            "169.254.169.254",
            "0xa9fea9fe",
            "[::ffff:169.254.170.2]",
            "[fd00:ec2::254]",
            "Metadata.Google.Internal.",
        ];
        assert!(spellings.into_iter().all(is_service));
        assert!(!["127.0.0.1", "[::1]", "localhost"].into_iter().any(is_service));
    }
}
