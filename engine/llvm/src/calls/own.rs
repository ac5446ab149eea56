//! The support routines, which models call and an outer request meets in an inner derivative.

use super::math::{libm_function, row};
use super::{Callee, cuda, unknown};
use crate::binding::Value;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Release, Writes};
use enzyme_cc_ad::ir::{Copied, Op};

/// `own` follows their prefix.
pub fn classify(call: Value, own: &str) -> Callee {
    let opaque = |why| Callee::External(unknown(call, why));
    let own = own.split('.').next().unwrap_or(own);
    match row(call, own).or_else(|| libm_function(call, own, true)) {
        Some(math) => Callee::Math(math),
        None if own.starts_with("passive_") => Callee::External(Behaviour::Passive(Writes::Nothing)),
        None if own.starts_with("solving_") => Callee::External(Behaviour::Passive(Writes::Values(0, 3))),
        None if own == "copy_values" => {
            Callee::External(Behaviour::Passive(Writes::Bytes { buffer: 0, length: 2 }))
        }
        None if own.starts_with("filling_") => Callee::External(Behaviour::Passive(Writes::Integer(32))),
        None if own == "share_start" || own == "chunk_start" => {
            Callee::External(Behaviour::Share { is_chunk: own == "chunk_start" })
        }
        None if own.ends_with("lock_atomics") => {
            Callee::External(Behaviour::Lock { is_taken: own == "lock_atomics" })
        }
        None if own.starts_with("exact_") => Callee::External(Behaviour::Arithmetic),
        None if own == "fail_if" || own == "spare_shadow" => {
            Callee::External(Behaviour::Passive(Writes::Nothing))
        }
        None if own == "fortran_multiple" => Callee::Op(Op::Identity, 1),
        None if own == "allocate_like" => {
            Callee::External(Behaviour::Allocate { size: vec![0], align: None, zeroed: false })
        }
        None if let Some(pattern) =
            own.strip_prefix("exchange_").and_then(|rest| cuda::pattern_named(rest.split('_').next()?)) =>
        {
            Callee::Op(Op::Exchange(pattern), 4)
        }
        None if own.starts_with("gpu_allocate_") => {
            Callee::External(Behaviour::Allocate { size: vec![0], align: None, zeroed: false })
        }
        None if own == "gpu_copy" => Callee::Op(Op::Copy(Copied::default()), 3),
        None if own == "gpu_fill" => Callee::Op(Op::Fill, 3),
        None if own == "defer" => Callee::External(Behaviour::Free(Release::Deferred)),
        None if own.starts_with("gpu_free_") => Callee::External(Behaviour::Free(Release::Now)),
        None if own == "push" || own == "pop" => match call.operand(2).as_int() {
            Some(mark) => Callee::External(Behaviour::Tape { is_push: own == "push", mark: mark as u64 }),
            None => opaque(Opacity::Tape),
        },
        None if own.starts_with("split_") => opaque(Opacity::Tape),
        None => Callee::Body,
    }
}
