//! The keys, the region and the endpoint for `s3://`, from the variables and files that the AWS tools use.
//!
//! Those tools go on to ask the machine's metadata service. This never does: without keys, requests are anonymous.

use std::path::PathBuf;

use ini::{Ini, ParseOption};
use mapsieve_core::{Error, Result};
use rusty_s3::Credentials;
use url::Url;

/// The settings of a profile that gets its keys from a service or a program.
const INDIRECT_KEYS: [&str; 5] =
    ["sso_session", "sso_start_url", "role_arn", "credential_process", "login_session"];

pub(super) struct S3Settings {
    pub credentials: Option<Credentials>,
    pub region: String,
    /// Absent for Amazon's own.
    pub endpoint: Option<Url>,
}

fn read_file(path: Option<PathBuf>) -> Result<Ini> {
    let Some(path) = path.filter(|path| path.is_file()) else { return Ok(Ini::new()) };
    let literal = ParseOption { enabled_quote: false, enabled_escape: false, ..Default::default() };
    // The cause is left out, since it may quote a key.
    Ini::load_from_file_opt(&path, literal)
        .map_err(|_| Error::malformed("it cannot be read").about(path.display()))
}

impl S3Settings {
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let file = |name, default: &str| {
            let in_home = || Some(etcetera::home_dir().ok()?.join(".aws").join(default));
            read_file(variable(name).map(PathBuf::from).or_else(in_home))
        };
        let (keys, config) =
            (file("AWS_SHARED_CREDENTIALS_FILE", "credentials")?, file("AWS_CONFIG_FILE", "config")?);
        let chosen = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let profile = chosen.as_deref().unwrap_or("default");
        let sections = [
            keys.section(Some(profile)),
            config.section(Some(format!("profile {profile}"))),
            config.section(Some("default")).filter(|_| profile == "default"),
        ];
        let setting =
            |name: &str| sections.iter().flatten().find_map(|section| section.get(name)).map(String::from);
        let credentials_in = |get: &dyn Fn(&str) -> Option<String>| {
            let (key, secret) = (get("aws_access_key_id")?, get("aws_secret_access_key")?);
            Some(Credentials::new_with_token(key, secret, get("aws_session_token").unwrap_or_default()))
        };
        let is_anonymous = variable("AWS_NO_SIGN_REQUEST")
            .is_some_and(|value| !["no", "false", "0", "off"].contains(&value.to_ascii_lowercase().as_str()));
        let credentials =
            credentials_in(&|name| variable(&name.to_ascii_uppercase())).or_else(|| credentials_in(&setting));
        if credentials.is_none() && !is_anonymous {
            if chosen.is_some() && sections.iter().all(Option::is_none) {
                return Err(
                    Error::io(format!("there is no profile '{profile}'")).with_advice("check AWS_PROFILE")
                );
            } else if INDIRECT_KEYS.iter().any(|name| setting(name).is_some()) {
                return Err(Error::io(format!("the profile '{profile}' holds no keys of its own"))
                    .with_advice(
                        "'aws configure export-credentials' gives them as variables; \
                     for a public bucket, set AWS_NO_SIGN_REQUEST=YES",
                    ));
            }
        }
        let for_s3 = || {
            config
                .get_from(Some(format!("services {}", setting("services")?)), "endpoint_url")
                .map(String::from)
        };
        let endpoint = variable("AWS_ENDPOINT_URL_S3")
            .or_else(|| variable("AWS_ENDPOINT_URL"))
            .or_else(for_s3)
            .or_else(|| setting("endpoint_url"));
        let parse = |text: String| {
            let error = || {
                Error::io("the endpoint starts with neither http:// nor https://")
                    .with_advice("check AWS_ENDPOINT_URL")
            };
            Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(error)
        };
        let region =
            variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).or_else(|| setting("region"));
        Ok(Self {
            credentials: credentials.filter(|_| !is_anonymous),
            region: region.unwrap_or_else(|| "us-east-1".into()),
            endpoint: endpoint.map(parse).transpose()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Result<(Option<String>, String, Option<String>)> {
        let folder = tempfile::tempdir().unwrap();
        let [keys, config] = ["credentials", "config"].map(|name| folder.path().join(name));
        let section = |name: &str| {
            format!("[{name}]\r\naws_access_key_id = {name}-key\r\naws_secret_access_key=a\\b+/=\r\n")
        };
        std::fs::write(&keys, section("default") + &section("r2")).unwrap();
        let settings = "[default]\nregion = eu-west-1\n\n# Cloudflare\n[profile r2]\nregion = auto\nservices = own\n\
            [services own]\ns3 =\n  endpoint_url = http://localhost:1\n[profile work]\nsso_session = work\n";
        std::fs::write(&config, settings).unwrap();
        let files = [
            ("AWS_SHARED_CREDENTIALS_FILE", keys.to_str().unwrap()),
            ("AWS_CONFIG_FILE", config.to_str().unwrap()),
        ];
        let find = |name: &str| {
            files.iter().chain(variables).find(|(key, _)| *key == name).map(|(_, value)| (*value).into())
        };
        let S3Settings { credentials, region, endpoint } = S3Settings::read(find)?;
        Ok((
            credentials.map(|keys| format!("{} {}", keys.key(), keys.secret())),
            region,
            endpoint.map(String::from),
        ))
    }

    #[test]
    fn variables_come_before_profiles() {
        assert_eq!(read(&[]).unwrap(), (Some("default-key a\\b+/=".into()), "eu-west-1".into(), None));
        assert_eq!(
            read(&[("AWS_PROFILE", "r2")]).unwrap(),
            (Some("r2-key a\\b+/=".into()), "auto".into(), Some("http://localhost:1/".into()))
        );
        let given = [
            ("AWS_ACCESS_KEY_ID", "k"),
            ("AWS_SECRET_ACCESS_KEY", "s"),
            ("AWS_DEFAULT_REGION", "x"),
            ("AWS_REGION", ""),
        ];
        assert_eq!(read(&given).unwrap(), (Some("k s".into()), "x".into(), None));
        assert_eq!(read(&[("AWS_NO_SIGN_REQUEST", "YES"), ("AWS_PROFILE", "work")]).unwrap().0, None);
    }

    #[test]
    fn a_profile_that_cannot_serve_is_named() {
        for (profile, text) in [("work", "export-credentials"), ("typo", "no profile 'typo'")] {
            assert!(read(&[("AWS_PROFILE", profile)]).unwrap_err().to_string().contains(text));
        }
    }
}
