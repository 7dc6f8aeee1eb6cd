//! Which proxy serves a URL, by the environment variables that curl reads.

use std::net::IpAddr;

use ipnet::IpNet;
use mapsieve_core::{Error, Result};
use ureq::{Proxy, ProxyProtocol};
use url::{Host, Url};

/// A proxy, and the variable that named it.
#[derive(Clone)]
pub(super) struct ChosenProxy {
    pub proxy: Proxy,
    pub variable: String,
}

/// A setting that cannot be used is an error, since going round it would send traffic where the user forbade it.
pub(super) fn proxy_for(
    url: &Url,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Option<ChosenProxy>> {
    let setting = |name: &str| {
        // Under CGI, a client can set HTTP_PROXY by sending a header.
        let is_safe = |name: &String| name != "HTTP_PROXY" || environment("REQUEST_METHOD").is_none();
        let mut spellings = [name.to_owned(), name.to_ascii_uppercase()].into_iter().filter(is_safe);
        spellings.find_map(|name| {
            environment(&name).filter(|value| !value.trim().is_empty()).map(|value| (name, value))
        })
    };
    if setting("no_proxy").is_some_and(|(_, list)| list.split([',', ' ']).any(|entry| exempts(entry, url))) {
        return Ok(None);
    }
    let Some((variable, value)) =
        setting(&format!("{}_proxy", url.scheme())).or_else(|| setting("all_proxy"))
    else {
        return Ok(None);
    };
    // The value is not quoted, since it may hold a password.
    let proxy = parse(value.trim()).map_err(|_| {
        Error::io(format!("{variable} is not the address of a proxy"))
            .with_advice("write it as http://HOST:PORT, or with https, socks4, socks4a, socks5 or socks5h")
            .permanent()
    })?;
    Ok(Some(ChosenProxy { proxy, variable }))
}

fn parse(address: &str) -> Result<Proxy, ureq::Error> {
    let given = Proxy::new(address)?;
    if given.uri().port().is_some() || given.protocol() != ProxyProtocol::Http {
        return Ok(given);
    }
    // curl's default port is 1080, where ureq's is 80.
    let authority = given.uri().authority().ok_or(ureq::Error::InvalidProxyUrl)?;
    Proxy::new(&format!("http://{authority}:1080"))
}

/// Whether an entry of `no_proxy` covers a URL. It is `*`, a domain with its subdomains, an address or a network.
fn exempts(entry: &str, url: &Url) -> bool {
    let covers = |address: IpAddr| {
        entry.trim_matches(['[', ']']).parse() == Ok(address)
            || entry.parse::<IpNet>().is_ok_and(|network| network.contains(&address))
    };
    match url.host() {
        _ if entry == "*" => true,
        Some(Host::Ipv4(address)) => covers(address.into()),
        Some(Host::Ipv6(address)) => covers(address.into()),
        Some(Host::Domain(host)) => {
            let domain = entry.trim_start_matches("*.").trim_matches('.').to_ascii_lowercase();
            let prefix = host.trim_end_matches('.').strip_suffix(&domain);
            prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
        }
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(url: &str, settings: &[(&str, &str)]) -> Result<String> {
        let environment =
            |name: &str| settings.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        let chosen = proxy_for(&url.parse().unwrap(), environment)?;
        Ok(chosen.map_or("direct".into(), |ChosenProxy { proxy, .. }| {
            format!("{}:{}", proxy.host(), proxy.port())
        }))
    }

    #[test]
    fn each_scheme_has_its_variable_and_all_proxy_serves_the_rest() {
        let settings =
            [("https_proxy", "lower:1"), ("HTTPS_PROXY", "upper:2"), ("ALL_PROXY", "socks5h://all")];
        assert_eq!(chosen("https://a.test", &settings).unwrap(), "lower:1");
        assert_eq!(chosen("http://a.test", &settings).unwrap(), "all:1080");
        assert_eq!(chosen("http://a.test", &settings[..2]).unwrap(), "direct");
        assert_eq!(
            chosen("http://a.test", &[("http_proxy", ""), ("HTTP_PROXY", "me:pw@b")]).unwrap(),
            "b:1080"
        );
        assert_eq!(
            chosen("http://a.test", &[("HTTP_PROXY", "b"), ("REQUEST_METHOD", "GET")]).unwrap(),
            "direct"
        );
    }

    #[test]
    fn no_proxy_takes_domains_addresses_and_networks() {
        let settings = [("all_proxy", "b:1"), ("NO_PROXY", "A.test, .c.test,,10.0.0.0/8,::1")];
        for host in ["a.test", "x.a.test.", "c.test:81", "10.2.3.4", "[::1]"] {
            assert_eq!(chosen(&format!("http://{host}"), &settings).unwrap(), "direct", "{host}");
        }
        for host in ["aa.test", "a.test.org", "11.0.0.1", "localhost"] {
            assert_eq!(chosen(&format!("http://{host}"), &settings).unwrap(), "b:1", "{host}");
        }
        assert_eq!(chosen("http://a.test", &[("all_proxy", "b:1"), ("no_proxy", "*")]).unwrap(), "direct");
    }

    #[test]
    fn a_setting_that_cannot_be_used_is_an_error_without_its_password() {
        for value in ["gopher://me:hush@b:1", "http://me:hush@b c"] {
            let message = chosen("http://a.test", &[("http_proxy", value)]).unwrap_err().to_string();
            assert!(message.starts_with("http_proxy is not") && !message.contains("hush"), "{message}");
        }
    }
}
