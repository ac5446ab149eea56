//! The short, fixed run: each target gets its seeds, and each seed with every small change.

use enzyme_cc_fuzz::TARGETS;
use std::path::Path;

/// It is cut at each place, loses a byte or its start there, or gets a byte that means something to a parser.
fn changes(seed: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..seed.len()).flat_map(move |at| {
        let (before, after) = (&seed[..at], &seed[at + 1..]);
        let replaced = b"\n\"09=\xff".iter().map(move |&byte| [before, &[byte], after].concat());
        replaced.chain([before.to_vec(), after.to_vec(), [before, after].concat()])
    })
}

#[test]
fn no_parser_misbehaves() {
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    std::env::set_current_dir(&folder).expect("it can be entered");
    for (name, target) in TARGETS {
        let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name);
        let mut outcomes = [0; 2];
        for entry in seeds.read_dir().expect("the target has seeds").flatten() {
            let seed = std::fs::read(entry.path()).expect("the seed can be read");
            let is_bad = entry.file_name().to_string_lossy().starts_with("bad-");
            assert_eq!(target(&seed), !is_bad, "{}", entry.path().display());
            changes(&seed).for_each(|input| outcomes[usize::from(target(&input))] += 1);
        }
        assert!(!outcomes.contains(&0), "{name} refuses and accepts {outcomes:?}");
    }
}
