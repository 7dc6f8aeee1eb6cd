//! Errors in the command line. They quote arguments, which may hold keys.

use std::process::ExitCode;

use mapsieve_io::secrets::{redacted, secrets_of};

use super::output::to_stderr;

/// Prints the error, or the help or the version that was asked for.
pub fn report(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        _ = error.print();
        return ExitCode::SUCCESS;
    }
    let arguments: Vec<_> =
        std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
    without_secrets(error.render().to_string(), &arguments).lines().for_each(to_stderr);
    ExitCode::from(2)
}

fn without_secrets(mut text: String, arguments: &[String]) -> String {
    let hide = |text: String, secret: &str| text.replace(&format!("'{secret}'"), "'...'");
    for (index, argument) in arguments.iter().enumerate() {
        // A header that lacks its quotes leaves its value in the next arguments.
        let in_header = arguments[..index]
            .iter()
            .rfind(|earlier| earlier.starts_with('-'))
            .is_some_and(|flag| flag == "--header");
        if let Some(header) = argument.strip_prefix("--header=") {
            text = hide(text, header);
        } else if in_header && !argument.starts_with('-') {
            text = hide(text, argument);
        } else if let Some(at) = argument.find("://") {
            // This also covers a URL with spaces, and a key that was split off as the value of `SOURCE=VALUE`.
            text = text.replace(&argument[at..], &redacted(&argument[at..]));
            text = secrets_of(argument).iter().fold(text, |text, secret| hide(text, secret));
        }
    }
    text
}
