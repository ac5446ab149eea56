//! Storage classes: which memory is tagged, and which values carry tags.
//!
//! | Class | Where the derivatives are | Needs a proof that |
//! |---|---|---|
//! | Passive | Nowhere | No derivative passes through it |
//! | Direct | In a shadow of the same shape | Each pointer to it has a shadow pointer, and each byte has one type |
//! | Tagged | Wherever the tags of its bytes say, at run time | Nothing |
//!
//! # The algorithm
//!
//! The analysis is optimistic. At first all memory with a shadow is direct, and linearisation itself is the
//! proof: each instruction that it cannot treat exactly is a [`Cause`] for tags. [`Constraints`] is a graph
//! from what has tags to what must then have them too, and the classes are all that the causes reach in it.
//! Linearisation then starts again. The causes only grow, so that ends.
//!
//! # The invariant
//!
//! - The targets of one access are all tagged or none is, and so are objects that may be the same memory.
//! - Tagged memory and values with tags point only at tagged memory.
//! - Only values with tags, and only tagged memory, point at tagged memory that has a shadow of the caller's.
//! - Tags follow the bytes: out of tagged memory, through registers, and into any memory that is not passive.
//!
//! Constant globals are never tagged.
//!
//! # What is not known
//!
//! Tags need no proof, so a doubt costs time and never the result. With a coarse graph, all unknown memory is
//! tagged from the start. In a request that cannot have tags, a cause is a refusal.

mod constraints;

pub use constraints::Constraints;

use crate::analysis::memory::{Graph, Object, Origin, Regions};
use crate::diagnose::refusal::Reason;
use crate::diagnose::remarks::{Remark, Topic};
use crate::ir::{Program, Site, SiteMap, Type};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

/// Why something has tags.
#[derive(Clone)]
pub enum Cause {
    /// The user asks for all active memory to be tagged.
    Asked,
    /// The memory graph is coarse.
    TooLarge,
    /// This instruction cannot be differentiated without tags.
    Fault(Site, Reason),
}

/// By default nothing has tags.
#[derive(Default)]
pub struct Classes {
    causes: Vec<Cause>,
    /// For each tagged object, the index of its first cause.
    objects: SecondaryMap<Object, Option<usize>>,
    /// Whether each value has tags.
    values: SiteMap<bool>,
}

impl Classes {
    pub fn is_tagged(&self, object: Object) -> bool {
        self.objects[object].is_some()
    }

    pub fn has_tags(&self, value: Site) -> bool {
        self.values[value]
    }

    pub fn are_all_direct(&self) -> bool {
        self.causes.is_empty()
    }

    /// Says which memory is tagged, where it is allocated or first accessed, and why.
    pub fn remarks(&self, program: &Program, graph: &Graph, regions: &Regions) -> Vec<Remark> {
        let mut remarks = Vec::new();
        let mut reported = EntitySet::new();
        let mut blamed = FxHashSet::default();
        for (site, inst) in program.instructions().filter(|(_, inst)| inst.source.location.is_some()) {
            let mut objects = Vec::from_iter(graph.allocated_at(site));
            if inst.op.behaviour().is_none() {
                objects
                    .extend(regions.objects(inst.effects.writes).chain(regions.objects(inst.effects.reads)));
            }
            for object in objects {
                let Some(cause) = self.objects[object] else { continue };
                if !reported.insert(object) {
                    continue;
                }
                let why = match &self.causes[cause] {
                    Cause::Asked => "the setting `shadows` asks for that",
                    Cause::TooLarge => "the program is too large for the analysis of its pointers",
                    Cause::Fault(site, reason) => {
                        if blamed.insert(cause) {
                            let text = format!("this needs tags: {}", reason.why_tagged());
                            remarks.push(Remark::new(program[*site].source.location, Topic::Tagged, text));
                        }
                        reason.why_tagged()
                    }
                };
                let text = format!("{} is tagged: {why}", name_of(program, graph, object));
                remarks.push(Remark::new(inst.source.location, Topic::Tagged, text));
            }
        }
        remarks
    }
}

fn name_of(program: &Program, graph: &Graph, object: Object) -> String {
    match graph.objects[object].origin {
        Origin::Unknown if graph.is_coarse => "all memory".into(),
        Origin::Unknown => "a library's memory".into(),
        Origin::Stack(_) => "a local variable".into(),
        Origin::Heap(_) => "this heap block".into(),
        Origin::Global(id) => format!("`{}`", program.globals[id].name),
        Origin::Argument(index) => format!("the memory of argument {}", index + 1),
        Origin::Thrown => "an exception".into(),
        Origin::Behind(root) => match graph.objects[root].origin {
            Origin::Argument(index) => format!("what argument {} leads to", index + 1),
            _ => format!("what {} leads to", name_of(program, graph, root)),
        },
    }
}

/// A truth value comes from a comparison, and so carries no derivative.
pub fn can_have_tags(ty: &Type) -> bool {
    ty.size() > 0 && ty.element() != &Type::BOOL
}
