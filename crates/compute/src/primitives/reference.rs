//! CPU versions of the primitives, which the GPU's results must equal.

use rayon::prelude::*;

pub fn scan(values: &[u32]) -> Vec<u32> {
    values.iter().scan(0_u32, |sum, &value| Some(std::mem::replace(sum, sum.wrapping_add(value)))).collect()
}

pub fn compact(values: &[u32], flags: &[u32]) -> Vec<u32> {
    values.iter().zip(flags).filter_map(|(&value, &flag)| (flag != 0).then_some(value)).collect()
}

/// The indices of `keys` in stable order.
pub fn sort<K: Ord + Copy + Send + Sync>(keys: &[K]) -> Vec<u32> {
    let mut pairs: Vec<_> = keys.par_iter().enumerate().map(|(index, &key)| (key, index as u32)).collect();
    pairs.par_sort_unstable();
    pairs.into_par_iter().map(|(_, index)| index).collect()
}

pub fn gather<T: Copy + Send + Sync>(indices: &[u32], values: &[T]) -> Vec<T> {
    indices.par_iter().map(|&index| values[index as usize]).collect()
}
