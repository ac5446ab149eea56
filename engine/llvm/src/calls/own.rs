//! Calls of the runtime's own routines. Models and prepared code make them, and so does an inner request's derivative.

use super::{Callee, unknown};
use crate::binding::Value;
use crate::effects::math::{libm_function, row};
use enzyme_cc_ad::ir::external::{Behaviour, File, Opacity, Release, Writes};
use enzyme_cc_ad::ir::{Copied, Op};
use enzyme_cc_runtime::Role;

/// `symbol` is the callee's, and `name` the same without the runtime's prefix. A routine that is no row of the rule table
/// and has no role is differentiated like the user's code.
pub fn classify(call: Value, symbol: &str, name: &str) -> Callee {
    // A copy of a routine, and a mark for one type, have more after a dot.
    let name = name.split_once('.').map_or(name, |(original, _)| original);
    if let Some(math) = row(call, name).or_else(|| libm_function(call, name, true)) {
        return Callee::Math(math);
    }
    let Some(role) = Role::of(symbol) else { return Callee::Body };
    Callee::External(match role {
        Role::OnTags | Role::GpuRuns => return Callee::Body,
        Role::Identity => return Callee::Op(Op::Identity, 1),
        Role::GpuCopy => return Callee::Op(Op::Copy(Copied::default()), 3),
        Role::GpuFill => return Callee::Op(Op::Fill, 3),
        Role::Exchange(pattern) => return Callee::Op(Op::Exchange(pattern), 4),
        Role::Barrier => Behaviour::Barrier { of_warp: false },
        Role::Passive => Behaviour::Passive(Writes::Nothing),
        Role::Decompose => Behaviour::Passive(Writes::Values(0, 3)),
        Role::CopyValues => Behaviour::Passive(Writes::Bytes { buffer: 0, length: 2 }),
        Role::WritesFile => Behaviour::Passive(Writes::File {
            source: 1,
            factors: [Some(2), None],
            file: File::Descriptor(0),
        }),
        Role::ReadsFile => {
            Behaviour::Passive(Writes::Items { buffer: 1, size: None, file: File::Descriptor(0) })
        }
        Role::FillBounds => Behaviour::Passive(Writes::Integer(4 * 8)),
        Role::Exact => Behaviour::Arithmetic,
        Role::ShareStart | Role::ChunkStart => Behaviour::Share { is_chunk: role == Role::ChunkStart },
        Role::Lock | Role::Unlock => Behaviour::Lock { is_taken: role == Role::Lock },
        Role::Allocate | Role::GpuAllocate => {
            Behaviour::Allocate { size: vec![0], align: None, zeroed: false }
        }
        Role::Defer => Behaviour::Free(Release::Deferred),
        Role::AllocateZeroed => Behaviour::Allocate { size: vec![0], align: None, zeroed: true },
        Role::Cover => Behaviour::Cover,
        Role::Free | Role::GpuFree => Behaviour::Free(Release::Now),
        Role::Push | Role::Pop => match call.operand(2).as_int() {
            Some(mark) => Behaviour::Tape { is_push: role == Role::Push, mark: mark as u64 },
            None => unknown(call, Opacity::Tape),
        },
        Role::SplitTape => unknown(call, Opacity::Tape),
    })
}
