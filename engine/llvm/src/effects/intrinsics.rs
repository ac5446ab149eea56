//! The effects of LLVM's intrinsics that compute nothing. Names follow `llvm.`, and leave out the suffixes of types.

use enzyme_cc_ad::ir::external::Writes;

#[rustfmt::skip]
const ROWS: &[(Writes, &str)] = &[
    (Writes::Environment, "set.rounding set.fpenv reset.fpenv set.fpmode reset.fpmode x86.sse.ldmxcsr"),
    (Writes::Handles, "x86.sse.stmxcsr"),
    (Writes::Nothing, "
        stacksave stackrestore trap debugtrap ubsantrap readcyclecounter instrprof get.rounding x86.rdtsc
        x86.sse2.pause allow"),
];

/// Whether the name is in the list, perhaps with more parts after a dot.
pub fn is_one_of(name: &str, list: &str) -> bool {
    let mut rests = list.split_ascii_whitespace().filter_map(|start| name.strip_prefix(start));
    rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub fn writes_of(name: &str) -> Option<Writes> {
    ROWS.iter().find(|(_, names)| is_one_of(name, names)).map(|&(writes, _)| writes)
}

#[test]
fn only_whole_parts_of_a_name_match() {
    assert_eq!(writes_of("stacksave.p0"), Some(Writes::Nothing));
    assert_eq!(writes_of("set.rounding"), Some(Writes::Environment));
    assert_eq!(writes_of("trapezoid"), None);
}
