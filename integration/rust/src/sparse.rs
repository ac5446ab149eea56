//! Sparse Jacobians, by colouring a pattern that is found from coarse to fine.
//!
//! The inputs are divided into blocks, and each round divides those again. Blocks on which no output depends together
//! share a run. A seed of NaN shows a dependence whatever the values, since it can neither cancel nor vanish.

use crate::jacobians::Lanes;
use crate::request::WIDTH;
use crate::{Output, Real};

/// The entries of the Jacobian of `f` that are not zero at a point, each as row, column and value, in that order.
///
/// If an output depends on few inputs, this takes a few runs for each power of eight in their number.
///
/// ```
/// let differences = |x: &[f64]| x.windows(2).map(|w| w[1] - w[0] * w[0]).collect::<Vec<_>>();
/// let entries = enzyme_autodiff::sparse_jacobian(differences, &vec![3.0; 10_000]);
/// assert_eq!(entries[..3], [(0, 0, -6.0), (0, 1, 1.0), (1, 1, -6.0)]);
/// ```
pub fn sparse_jacobian<T: Real, Y: Output<T>>(f: impl Fn(&[T]) -> Y, at: &[T]) -> Vec<(usize, usize, T)> {
    let (mut lanes, zero) = (Lanes::new(&f, at), T::from(0));
    let mut entries: Vec<_> = (0..lanes.outputs.len()).map(|row| (row, 0, zero)).collect();
    let mut size = WIDTH;
    while size < at.len() {
        size *= WIDTH;
    }
    while size > 1 {
        let colours = colour(&entries, at.len().div_ceil(size));
        size /= WIDTH;
        let seed = if size == 1 { T::from(1) } else { T::from(0) / zero };
        entries.sort_by_key(|entry| colours[entry.1]);
        let mut finer = Vec::new();
        for alike in entries.chunk_by(|one, other| colours[one.1] == colours[other.1]) {
            lanes.seeds.iter_mut().for_each(|seeds| seeds.fill(zero));
            for part in
                (0..at.len().div_ceil(size)).filter(|part| colours[part / WIDTH] == colours[alike[0].1])
            {
                lanes.seeds[part % WIDTH][part * size..at.len().min((part + 1) * size)].fill(seed);
            }
            lanes.run(&f, at);
            for &(row, block, _) in alike {
                let parts = (0..WIDTH).map(|lane| (row, block * WIDTH + lane, lanes.tangents[lane][row]));
                finer.extend(parts.filter(|&(_, part, value)| value != zero && part * size < at.len()));
            }
        }
        entries = finer;
        entries.sort_by_key(|entry| (entry.0, entry.1));
    }
    entries
}

/// Gives each block the lowest colour that none has with which it shares a row. The entries are in the order of rows.
fn colour<T>(entries: &[(usize, usize, T)], count: usize) -> Vec<usize> {
    let mut rows_of = vec![Vec::new(); count.max(1)];
    for row in entries.chunk_by(|one, other| one.0 == other.0) {
        row.iter().for_each(|entry| rows_of[entry.1].push(row));
    }
    let (mut colours, mut taken_for) = (vec![0; rows_of.len()], vec![usize::MAX; rows_of.len()]);
    for (block, rows) in rows_of.iter().enumerate() {
        let earlier = rows.iter().flat_map(|row| row.iter().take_while(|entry| entry.1 < block));
        earlier.for_each(|entry| taken_for[colours[entry.1]] = block);
        colours[block] = taken_for.iter().take_while(|&&it| it == block).count();
    }
    colours
}
