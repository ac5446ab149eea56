//! Knows the calls that read `threadIdx` and its kin, on either maker's GPUs.

use crate::binding::Value;
use enzyme_cc_ad::ir::Register;

/// How the names of AMD's functions start. They take the dimension as an argument.
pub const OF_AMD: &str = "__ockl_get_";
const OF_NVIDIA: &str = "llvm.nvvm.read.ptx.sreg.";

/// The register of the launch that an instruction reads.
pub fn register_of(call: Value) -> Option<Register> {
    let name = call.is_call().then(|| call.callee().name())?;
    let (kind, dimension) = match name.strip_prefix(OF_NVIDIA) {
        Some(rest) => {
            let (kind, axis) = rest.split_once('.')?;
            (kind, ["x", "y", "z"].iter().position(|&known| known == axis)? as u8)
        }
        None => {
            let kind = name.strip_prefix(OF_AMD)?.split('.').next()?;
            (kind, call.arguments().next()?.as_int().filter(|&it| it < 3)? as u8)
        }
    };
    match kind {
        "tid" | "local_id" => Some(Register::Thread(dimension)),
        "ctaid" | "group_id" => Some(Register::Block(dimension)),
        "ntid" | "local_size" => Some(Register::BlockSize(dimension)),
        "nctaid" | "num_groups" => Some(Register::GridSize(dimension)),
        _ => None,
    }
}
