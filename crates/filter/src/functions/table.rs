//! How a function is listed.

use std::ops::RangeInclusive;

use crate::node::{Bound, Node};

/// A function's names, parted by spaces; how many arguments it takes; and what makes its node from them.
pub type Function = (&'static str, RangeInclusive<usize>, fn(Vec<Node>) -> Bound);

pub const MANY: usize = usize::MAX;
