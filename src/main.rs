//! The `mapsieve` program.

fn main() -> std::process::ExitCode {
    mapsieve::run()
}
