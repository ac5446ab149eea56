//! What library functions do to memory: which bytes they read, write, allocate or free.
//!
//! None of these functions adds a derivative, but each may move or overwrite bytes that have one.
//!
//! Invariant: an entry never says that a function does less than it may. A function without an entry, or one that is
//! called with other types than its entry has, may do anything, and a request that needs to know more is refused.
//!
//! | To describe a function of | Add it to | It is known by |
//! |---|---|---|
//! | C, C++, OpenMP, CUDA or FFTW | `table.rs`, which `specification.rs` checks | Its symbol |
//! | flang's runtime | `fortran.rs` | Its name after `_FortranA` |
//! | Rust's standard library | `rust.rs` | Its path |
//! | MPI, if it has no rule | `mpi.rs` | Its name after `MPI_`, in lower case |
//! | Eigen's allocator | `eigen.rs` | Its symbol |
//! | Thrust and CUB, if it only keeps house | `thrust.rs` | A part of its symbol |
//! | LLVM, if it computes nothing | `intrinsics.rs` | Its name after `llvm.` |
//!
//! `passive.rs` states the effects of a single call instead.

pub mod eigen;
pub mod fortran;
pub mod intrinsics;
pub mod math;
pub mod mpi;
pub mod passive;
pub mod rust;
#[cfg(test)]
mod specification;
mod table;
pub mod thrust;

use crate::binding::{Type, Value};
use enzyme_cc_ad::ir::external::{Behaviour, Mark, Writes};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use wildmatch::WildMatch;

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// The engine's IR can state it.
    Plain(Behaviour),
    /// It only reads, and returns null or a pointer into its first argument.
    PointsInto,
    /// It may overwrite so many floats of this size behind its last argument, or leave them alone.
    MayOverwrite { count: u64, size: u64 },
    /// The argument at this index is a format of `scanf`'s, which says what it may overwrite.
    Scans(u32),
    /// It belongs to `std::string`, which is left to the library even where a body is in sight.
    OnString(Writes),
}

impl Effect {
    /// The part that the engine's IR can state. `prepare::effects` expands the rest into instructions.
    pub fn behaviour(&self) -> Behaviour {
        Behaviour::Passive(match *self {
            Effect::Plain(ref behaviour) => return behaviour.clone(),
            Effect::PointsInto => Writes::Nothing,
            Effect::MayOverwrite { .. } => Writes::Values(0, 1),
            Effect::Scans(format) => Writes::Values(format + 1, u32::MAX),
            Effect::OnString(writes) => writes,
        })
    }
}

struct Row {
    /// Symbols, or patterns with `*`.
    names: &'static str,
    /// Absent where the names are mangled or reserved, so that nothing else can have them.
    parameters: Option<&'static str>,
    effect: Effect,
}

struct Table {
    rows: Vec<Row>,
    patterns: Vec<(WildMatch, usize)>,
    /// The row of each symbol that the table names, or that has been looked up.
    known: FxHashMap<String, Option<usize>>,
}

thread_local! {
    static TABLE: RefCell<Table> = RefCell::new(Table::new());
}

impl Table {
    fn new() -> Table {
        let mut table = Table { rows: table::rows(), patterns: Vec::new(), known: FxHashMap::default() };
        for (index, row) in table.rows.iter().enumerate() {
            for name in row.names.split_ascii_whitespace() {
                let manglings: &[&str] = if name.starts_with('S') { &["_Z", "_ZN", "_ZNK"] } else { &[""] };
                for symbol in manglings.iter().map(|start| format!("{start}{name}")) {
                    if symbol.contains('*') {
                        table.patterns.push((WildMatch::new(&symbol), index));
                    } else {
                        table.known.insert(symbol, Some(index));
                    }
                }
            }
        }
        table
    }

    fn row(&mut self, name: &str) -> Option<&Row> {
        if !self.known.contains_key(name) {
            let first = self.patterns.iter().find(|(pattern, _)| pattern.matches(name));
            self.known.insert(name.to_owned(), first.map(|found| found.1));
        }
        Some(&self.rows[self.known[name]?])
    }
}

/// The effect of a symbol, and the parameters that it must have.
fn look_up(symbol: &str) -> Option<(Effect, Option<&'static str>)> {
    // glibc's headers redirect some functions to variants. A fortified variant has more parameters.
    let versioned = ["__isoc99_", "__isoc23_"].iter().find_map(|prefix| symbol.strip_prefix(prefix));
    let fortified = symbol.strip_prefix("__").and_then(|rest| rest.strip_suffix("_chk"));
    let name = versioned.or(fortified).unwrap_or(symbol);
    let name = name.strip_suffix("_unlocked").unwrap_or(name);
    TABLE.with_borrow_mut(|table| {
        let own = table.row(symbol).map(|row| (row.effect.clone(), row.parameters));
        own.or_else(|| {
            table.row(name).map(|row| (row.effect.clone(), row.parameters.filter(|_| fortified.is_none())))
        })
    })
}

/// What the function stands for, if it is a mark. Rust's marks have bodies, which do nothing.
pub fn mark_of(function: Value) -> Option<Mark> {
    let name = function.name();
    match name.contains("__enzyme_").then(|| behaviour_of(&name))? {
        Some(Behaviour::Mark(mark)) => Some(mark),
        _ => None,
    }
}

/// Whether a call of the function does the same when it is made again on the same memory, and has no effect but on memory.
pub fn is_repeatable(symbol: &str) -> bool {
    const LISTED: &str = "
        __enzyme_cc_* llvm.* __kmpc_* omp_* _FortranA* __errno_location __ctype_* __asan_* __ubsan_* __sanitizer_* strlen
        strcmp strncmp memcmp bcmp _ZNKSt8__detail20_Prime_rehash_policy* _ZSt11_Hash_bytes* _ZNSt3__112__next_prime*";
    const EXCEPTED: &str = "omp_get_wtime* _FortranAio* _FortranACpuTime* _FortranASystemClock* _FortranARandom*
        _FortranADateAndTime* _FortranAFlush* _FortranAExecute* llvm.readcyclecounter llvm.readsteadycounter llvm.x86.rd*";
    is_listed(symbol, LISTED) && !is_listed(symbol, EXCEPTED)
}

/// What `table.rs` says of a symbol, whatever the types of its calls.
pub fn behaviour_of(symbol: &str) -> Option<Behaviour> {
    look_up(symbol).map(|(effect, _)| effect.behaviour())
}

/// What `table.rs` says of the callee, if the call has the types that the row expects.
pub fn effect_of(call: Value) -> Option<Effect> {
    let (effect, parameters) = look_up(&call.called_function()?.name())?;
    parameters.is_none_or(|letters| takes(letters, call)).then_some(effect)
}

fn takes(letters: &str, call: Value) -> bool {
    let fixed = letters.trim_end_matches('.');
    let fits = |(letter, ty): (char, Type)| match letter {
        'i' => ty.is_integer(),
        'f' => ty.is_float(),
        _ => ty.is_pointer(),
    };
    let count = call.argument_count() as usize;
    (count == fixed.len() || (count > fixed.len() && letters.ends_with('.')))
        && fixed.chars().zip(call.arguments().map(Value::ty)).all(fits)
}

/// Whether the name is in a list that white space separates. An entry may hold one `*`, which stands for any text.
pub fn is_listed(name: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| match entry.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == entry,
    })
}
