//! What a file needs in front of it, read off the names that it uses.
//!
//! The C library is declared by hand, because its headers take longer to compile than the program.

use crate::grammar::is_in_word;
use crate::print::Numbers;
use crate::tree::{Language, Program};
use std::collections::BTreeSet;

/// A header, and the names in `std` that call for it.
const STANDARD_HEADERS: [(&str, &str); 23] = [
    (
        "algorithm",
        "sort stable_sort reverse rotate transform copy fill max min max_element min_element clamp",
    ),
    ("algorithm", "swap_ranges nth_element partition remove_if for_each make_heap pop_heap count_if"),
    ("array", "array"),
    ("complex", "complex"),
    ("deque", "deque"),
    ("functional", "function bind ref"),
    ("future", "async"),
    ("list", "list"),
    ("map", "map multimap"),
    ("memory", "unique_ptr shared_ptr weak_ptr make_unique make_shared"),
    ("numeric", "accumulate inner_product partial_sum adjacent_difference transform_reduce"),
    ("optional", "optional"),
    ("random", "mt19937 minstd_rand"),
    ("sstream", "ostringstream istringstream"),
    ("stdexcept", "runtime_error"),
    ("string", "string to_string"),
    ("thread", "thread"),
    ("tuple", "tuple tie"),
    ("unordered_map", "unordered_map"),
    ("utility", "pair move swap"),
    ("valarray", "valarray"),
    ("variant", "variant"),
    ("vector", "vector"),
];

/// The start of a name, its header, and the header that stands in for that on duals.
const OTHER_HEADERS: [(&str, &str, &str); 7] = [
    ("pthread_", "<pthread.h>", "<pthread.h>"),
    ("uint", "<stdint.h>", "<stdint.h>"),
    ("intptr_t", "<stdint.h>", "<stdint.h>"),
    ("va_list", "<stdarg.h>", "<stdarg.h>"),
    ("_mm_", "<emmintrin.h>", "\"lanes.h\""),
    ("_mm256_", "<immintrin.h>", "\"lanes.h\""),
    ("cplx", "<complex.h>", "\"cplx.h\""),
];

/// A result type, parameters, and the functions that have them.
type Prototypes = (&'static str, &'static str, &'static str);

const LIBC: [Prototypes; 8] = [
    ("void *", "unsigned long", "malloc"),
    ("void *", "unsigned long, unsigned long", "calloc aligned_alloc"),
    ("void *", "void *, unsigned long", "realloc"),
    ("void ", "void *", "free"),
    ("void *", "void *, const void *, unsigned long", "memcpy memmove"),
    ("void *", "void *, int, unsigned long", "memset"),
    ("void ", "void *, unsigned long, unsigned long, int (*)(const void *, const void *)", "qsort"),
    ("int ", "const char *, ...", "printf"),
];

/// glibc declares all the others `noexcept`.
const MAY_THROW: [&str; 2] = ["qsort", "printf"];
/// One seed in this many leaves `noexcept` out, as some C libraries do. Calls may then have landing pads.
const WITHOUT_NOEXCEPT: u64 = 7;

const LIBM: [Prototypes; 6] = [
    ("double ", "double", "sin cos tanh atan exp expm1 log log1p sqrt cbrt erf asinh fabs floor"),
    ("double ", "double, double", "pow hypot atan2 fmax fmin copysign"),
    ("double ", "double, double, double", "fma"),
    ("double ", "double, int", "ldexp"),
    ("float ", "float", "sinf cosf tanhf fabsf"),
    ("long double ", "long double", "sinl"),
];

/// The names that `oracle/` defines otherwise.
const TYPES: [(&str, &str); 8] = [
    ("real", "double"),
    ("single", "float"),
    ("wide", "long double"),
    ("cplx", "double _Complex"),
    ("real_bits", "__UINT64_TYPE__"),
    ("single_bits", "__UINT32_TYPE__"),
    ("pair_bits", "__UINT64_TYPE__"),
    ("slot_bits", "void *"),
];

/// A header that includes all of the C++ library that any program may use.
pub fn whole_library() -> String {
    STANDARD_HEADERS.iter().map(|(header, _)| format!("#include <{header}>\n")).collect()
}

pub fn uses_library(text: &str) -> bool {
    text.contains("std::")
}

pub fn for_text(text: &str, program: &Program, numbers: Numbers) -> String {
    let words: BTreeSet<_> = text.split(|character| !is_in_word(character)).collect();
    let is_dual = numbers == Numbers::Dual;
    let mut lines = Vec::new();
    for (header, names) in STANDARD_HEADERS {
        if names.split(' ').any(|name| words.contains(name) && text.contains(&format!("std::{name}"))) {
            lines.push(format!("#include <{header}>\n"));
        }
    }
    if is_dual {
        lines.push("#include \"dual.h\"\n".to_owned());
    }
    for (start, header, stand_in) in OTHER_HEADERS {
        if words.iter().any(|word| word.starts_with(start)) {
            lines.push(format!("#include {}\n", if is_dual { stand_in } else { header }));
        }
    }
    lines.dedup();

    let is_cxx = is_dual || program.language == Language::Cxx;
    let linkage = if is_cxx { "extern \"C\" " } else { "" };
    let promises = is_cxx && !program.seed.is_multiple_of(WITHOUT_NOEXCEPT);
    for (result, parameters, names) in LIBC.iter().chain(LIBM.iter().filter(|_| !is_dual)) {
        let suffix = if promises && !MAY_THROW.contains(names) { " noexcept" } else { "" };
        let used = names.split(' ').filter(|name| words.contains(name));
        lines.extend(used.map(|name| format!("{linkage}{result}{name}({parameters}){suffix};\n")));
    }
    let types = TYPES.iter().filter(|(name, _)| !is_dual && words.contains(name));
    lines.extend(types.map(|(name, meaning)| format!("typedef {meaning} {name};\n")));
    lines.concat()
}
