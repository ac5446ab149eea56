//! The housekeeping of Thrust and CUB around their launches: it asks CUDA about the device, finds its
//! allocator, and throws errors.

use crate::binding::Value;
use enzyme_cc_ad::ir::external::{Behaviour, Writes};

/// As they stand within a symbol, after the namespaces, which hold the version.
const ASKS: [&str; 4] = ["10PtxVersionE", "13CurrentDeviceE", "14MaxSmOccupancyI", "9SmVersionE"];
const WRITE_NOTHING: [&str; 3] = ["19get_global_resourceI", "14throw_on_errorE", "18__throw_cuda_errorE"];

pub fn behaviour_of(function: Value) -> Option<Behaviour> {
    let symbol = function.name();
    let is_among = |names: &[&str]| names.iter().any(|name| symbol.contains(name));
    if !["_ZN3cub", "_ZN6thrust", "_ZN4cuda"].iter().any(|start| symbol.starts_with(start)) {
        return None;
    }
    let writes = is_among(&ASKS)
        .then_some(Writes::Values(0, 0))
        .or(is_among(&WRITE_NOTHING).then_some(Writes::Nothing));
    writes.map(Behaviour::Passive)
}
