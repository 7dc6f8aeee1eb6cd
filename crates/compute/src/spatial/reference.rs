//! The CPU version of the quadtree, which the GPU's results must equal.

use mapsieve_geo::Position;
use rayon::prelude::*;

use super::keys::{Node, Tree};
use crate::primitives;

pub fn morton_order(tree: &Tree, positions: &[Position]) -> Vec<u32> {
    let keys: Vec<_> = positions.par_iter().map(|&at| tree.prefix(at, tree.depth)).collect();
    primitives::reference::sort(&keys)
}

pub fn nodes(tree: &Tree, sorted: &[Position]) -> Vec<Node> {
    let mut nodes = Vec::<Node>::new();
    for (index, &at) in (0..).zip(sorted) {
        let key = tree.prefix(at, tree.level);
        let prefix = [key as u32, (key >> 32) as u32];
        match nodes.last_mut() {
            Some(node) if node.prefix == prefix => node.end += 1,
            _ => nodes.push(Node { prefix, start: index, end: index + 1 }),
        }
    }
    nodes
}
