//! What the tests of all crates share.

use proptest::test_runner::{Config, RngSeed};

use crate::Result;

/// Runs the same few cases every time.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..Config::default()
    }
}

/// Fails unless `outcome` is an error whose message holds `phrase`.
#[track_caller]
pub fn assert_refused<T>(outcome: Result<T>, phrase: &str) {
    let message = outcome.err().expect("it should be refused").to_string();
    assert!(message.contains(phrase), "{message}");
}
