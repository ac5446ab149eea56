//! Tells LLVM which accesses cannot overlap, so that both sweeps' loops can use vectors and registers.
//!
//! Each of the engine's spaces and alias classes gets an alias scope. An access that the engine knows nothing about gets
//! none, and so may overlap any other.

use crate::binding::{Module, Value};
use enzyme_cc_ad::ir::{MemoryEffects, Space};

/// Classes share this many scopes. More would slow each of LLVM's alias queries.
const CLASSES: u32 = 16;

/// Metadata that promises something about one sweep of the primal, and so may not hold across two.
const PROMISES: [&str; 7] = [
    "alias.scope",
    "noalias",
    "invariant.load",
    "invariant.group",
    "llvm.access.group",
    "llvm.loop",
    "DIAssignID",
];

pub struct Aliases {
    module: Module,
    spaces: Vec<Value>,
    classes: Vec<Value>,
    /// The kinds of metadata, as LLVM numbers them.
    promises: [u32; PROMISES.len()],
    scope_kind: u32,
    noalias_kind: u32,
}

impl Aliases {
    pub fn new(module: Module) -> Aliases {
        let scopes = |count: u32| {
            let domain = module.distinct_metadata_node(&[]);
            (0..count).map(|_| module.distinct_metadata_node(&[domain])).collect()
        };
        Aliases {
            module,
            spaces: scopes(3),
            classes: scopes(CLASSES),
            promises: PROMISES.map(|name| module.metadata_kind(name)),
            scope_kind: module.metadata_kind("alias.scope"),
            noalias_kind: module.metadata_kind("noalias"),
        }
    }

    pub fn drop_promises(&self, instruction: Value) {
        for kind in self.promises {
            instruction.set_metadata(kind, None);
        }
    }

    pub fn mark(&self, access: Value, effects: MemoryEffects) {
        if effects.space == Space::Primal && effects.class.is_none() {
            return;
        }
        let mut own = vec![self.spaces[effects.space as usize]];
        let mut others = self.spaces.clone();
        if let Some(class) = effects.class {
            own.push(self.classes[(class % CLASSES) as usize]);
            others.extend(&self.classes);
        }
        others.retain(|scope| !own.contains(scope));
        access.set_metadata(self.scope_kind, Some(self.module.metadata_node(&own)));
        access.set_metadata(self.noalias_kind, Some(self.module.metadata_node(&others)));
    }
}
