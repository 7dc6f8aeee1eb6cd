//! The parts of a URL that may hold a key: its credentials, its query and its fragment.

use percent_encoding::percent_decode_str;

/// Where the host starts in what follows `://`.
fn host_start(rest: &str) -> usize {
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let is_port = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit()) || text.ends_with(']');
    // A password with a bare `/`, `?` or `#` makes the URL invalid, and is a secret all the same.
    let is_cut_short =
        !authority.contains('@') && authority.rsplit_once(':').is_some_and(|(_, end)| !is_port(end));
    if is_cut_short { rest.find('@') } else { authority.rfind('@') }.map_or(0, |at| at + 1)
}

/// A URL without its credentials, query and fragment.
pub fn redacted(url: &str) -> String {
    let before_query = |text: &str| text.split(['?', '#']).next().unwrap_or_default().to_owned();
    // An archive's address has two schemes, as in `pmtiles://https://`.
    match url.split_once("://").filter(|(scheme, _)| !scheme.contains(['?', '#'])) {
        Some((scheme, rest)) if rest.starts_with("http://") || rest.starts_with("https://") => {
            format!("{scheme}://{}", before_query(&without_credentials(rest)))
        }
        Some(_) => before_query(&without_credentials(url)),
        None => before_query(url),
    }
}

fn without_credentials(url: &str) -> String {
    url.split_once("://")
        .map_or(url.into(), |(scheme, rest)| format!("{scheme}://{}", &rest[host_start(rest)..]))
}

/// A text in which every URL is [`redacted`]. A URL is taken to end at white space.
pub fn redacted_text(text: &str) -> String {
    let redact = |word: &str| {
        if !word.contains("://") {
            return word.to_owned();
        }
        let url = word.trim_end().trim_end_matches(['\'', '"', ')', ',', ';', ':', '.']);
        redacted(url) + &word[url.len()..]
    };
    text.split_inclusive(char::is_whitespace).map(redact).collect()
}

/// The user's name, the password and the values of the query, both as they are written and decoded.
pub fn secrets_of(url: &str) -> Vec<String> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (credentials, address) = rest.split_at(host_start(rest));
    let query = address.split_once(['?', '#']).map_or("", |(_, query)| query);
    let values = query.split(['&', '#']).map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
    let parts =
        credentials.trim_end_matches('@').splitn(2, ':').chain(values).filter(|part| !part.is_empty());
    parts.flat_map(|part| [part.into(), percent_decode_str(part).decode_utf8_lossy().into()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_cut_from_urls() {
        assert_eq!(redacted("https://me:pw@localhost/a@2x/{z}?key=1#x"), "https://localhost/a@2x/{z}");
        assert_eq!(redacted("https://me:p#w/d@localhost/a?key=1"), "https://localhost/a");
        assert_eq!(redacted("http://[::1]/a@2x?from=http://b"), "http://[::1]/a@2x");
        assert_eq!(
            redacted("pmtiles://http://me:pw@localhost:80/a?key=1"),
            "pmtiles://http://localhost:80/a"
        );
    }

    #[test]
    fn a_message_keeps_all_but_the_secrets() {
        assert_eq!(
            redacted_text("what? 's3://me:pw@a/b?key=1': no\nhttp://c?d, and a?.csv"),
            "what? 's3://a/b': no\nhttp://c, and a?.csv"
        );
        assert_eq!(secrets_of("http://me@a/b?key=x%20y"), ["me", "me", "x%20y", "x y"]);
    }
}
