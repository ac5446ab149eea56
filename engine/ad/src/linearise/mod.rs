//! Linearisation: adds to a program the linear operations that carry tangents, and the shadow pointers that
//! they use.
//!
//! This is the first half of "linearise, then transpose". Each derivative rule is applied once, here, and
//! leaves only [`Linear`] operations on tangents, whose factors are ordinary values. Forward mode runs those
//! as they stand, and reverse mode transposes them. Neither knows a rule, and this pass does not know the
//! layout of the tape.
//!
//! # What goes with a value
//!
//! - Its *tangent* is kept in parts, one for each float or vector of floats within it. A zero part is left
//!   out.
//! - Its *shadow* has the value's own type, with each pointer replaced by the pointer to that memory's
//!   shadow. Memory without a shadow stands in for its own, so comparing a pointer with its shadow tells at
//!   run time whether it has one.
//! - Its *tags*, if its [storage class](crate::analysis::classes) asks for them, say at run time where the
//!   derivative of each four bytes is.
//!
//! # The algorithm
//!
//! Each function is visited once, each block after its dominators. A block is emptied, and each instruction
//! is put back among the new ones that differentiate it. Phis get their operands at the end. Then `cse`
//! merges equal partials.
//!
//! | Module | Treats |
//! |---|---|
//! | `values`, `chain_rule`, `moves`, `bits`, `phis` | What happens in registers |
//! | `shadows`, `memory`, `copies` | Direct memory |
//! | `storage`, `allocation`, `kept` | Where shadows live, and for how long |
//! | `tags` | Tagged memory, and values with tags |
//! | `calls`, `library`, `hooks`, `custom_rules`, `inner_tape` | Calls |
//! | `threads` | Barriers, locks and warp shuffles |
//! | `probe`, `watch`, `remarks` | Diagnostics |
//!
//! # The invariant
//!
//! Every value of the primal keeps its number and its meaning, so the analyses' results stay valid for it.
//! Tangents are only ever operands of linear operations.
//!
//! # What is not known
//!
//! Direct shadows are only used where they are exact. Any other instruction is a fault. The pass goes on
//! after one, so that it returns them all, and its caller may try again with more memory tagged. What only
//! the running program can know, such as whether a pointer has a shadow, is checked there, and the program
//! stops rather than lose a derivative.

mod allocation;
mod bits;
mod calls;
mod chain_rule;
mod copies;
mod cse;
mod custom_rules;
mod hooks;
mod inner_tape;
mod inputs;
mod kept;
mod library;
mod memory;
mod moves;
mod partials;
mod phis;
mod probe;
mod remarks;
mod shadows;
mod storage;
mod tags;
pub mod tangent;
mod threads;
pub mod traps;
mod values;
mod watch;
pub mod widen;

pub use inputs::Analysis;
pub use remarks::remarks;

use crate::analysis::memory::{Object, Part};
use crate::analysis::threads::Teams;
use crate::diagnose::refusal::Reason;
use crate::ir::{Block, Builder, Function, FunctionId, Linear, Op, Program, Site, Type, Value};
use calls::Interface;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use storage::Storage;
use tags::Tags;
use watch::Trap;

pub struct Linearised {
    /// The functions that have been differentiated are those with a context. The others only run.
    pub program: Program,
    pub tangents: PrimaryMap<FunctionId, TangentSignature>,
    /// The objects that the reverse sweep cannot read again, such as the frames of callees.
    pub transient: EntitySet<Object>,
    pub teams: Teams,
    pub has_marked_loops: bool,
}

/// The types of the tangents that a function takes and returns, beside its ordinary signature.
#[derive(Default)]
pub struct TangentSignature {
    pub parameters: Vec<Type>,
    pub results: Vec<Type>,
}

type Outcome<T = ()> = Result<T, Reason>;

/// The parts of a value whose tangents are not zero, each with its tangent.
type Tangent = Vec<(Part, Value)>;

pub fn linearise(analysis: &Analysis) -> Result<Linearised, Vec<(Site, Reason)>> {
    let storage = Storage::plan(analysis);
    let interfaces = calls::interfaces(analysis);
    let trap = Trap::of(analysis);
    let confusable = analysis.request.probe.map(|_| analysis.confusable());
    let mut program = analysis.program.clone();
    let mut faults = Vec::new();
    for (id, function) in &mut program.functions {
        if interfaces[id].is_none() {
            continue;
        }
        let entry = function.entry;
        let lineariser = Lineariser {
            analysis,
            storage: &storage,
            interfaces: &interfaces,
            id,
            builder: Builder::new(function, entry),
            tangents: SecondaryMap::new(),
            shadows: SecondaryMap::new(),
            tags: SecondaryMap::new(),
            scratch: None,
            table: None,
            singular: EntitySet::new(),
            expression_ends: bits::ends_of_expressions(analysis, id),
            inner_steps: EntitySet::new(),
            trap,
            confusable: confusable.as_ref(),
            faults: &mut faults,
        };
        lineariser.run();
        cse::merge_partials(function);
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    let signature_of =
        |interface: &Option<Interface>| interface.as_ref().map(Interface::signature).unwrap_or_default();
    Ok(Linearised {
        program,
        tangents: interfaces.values().map(signature_of).collect(),
        transient: storage.transient,
        teams: analysis.teams.clone(),
        has_marked_loops: !analysis.marks.loops.is_empty(),
    })
}

/// Linearises one function.
struct Lineariser<'a> {
    analysis: &'a Analysis<'a>,
    storage: &'a Storage,
    interfaces: &'a PrimaryMap<FunctionId, Option<Interface>>,
    id: FunctionId,
    builder: Builder<'a>,
    tangents: SecondaryMap<Value, Tangent>,
    shadows: SecondaryMap<Value, Option<Value>>,
    tags: SecondaryMap<Value, Tags>,
    /// In forward mode with tags: the stack slot through which tangents pass to and from the runtime
    /// routines.
    scratch: Option<Value>,
    /// In the root: the request's table of tags.
    table: Option<Value>,
    /// The values that may be infinite or NaN although the inputs are ordinary.
    singular: EntitySet<Value>,
    /// The values at which an expression on bits must end, because their tangents are needed. See `bits`.
    expression_ends: EntitySet<Value>,
    /// The steps within such expressions, which have no tangents.
    inner_steps: EntitySet<Value>,
    /// Present if the user asks to stop at derivatives that are not finite.
    trap: Option<Trap>,
    /// Present in a probe: the objects that a pointer to the caller's duplicated memory may also lead to.
    confusable: Option<&'a EntitySet<Object>>,
    faults: &'a mut Vec<(Site, Reason)>,
}

impl<'a> Lineariser<'a> {
    fn site(&self, value: Value) -> Site {
        Site { function: self.id, value }
    }

    /// The function as it was before this pass.
    fn primal(&self) -> &'a Function {
        &self.analysis.program.functions[self.id]
    }

    fn linear(&mut self, op: Linear, ty: Type, args: &[Value]) -> Value {
        self.builder.emit(Op::Linear(op), ty, args)
    }

    /// Adds a term to a sum of tangents, which is `None` while it is empty.
    fn add_term(&mut self, sum: Option<Value>, term: Value) -> Value {
        match sum {
            Some(sum) => self.linear(Linear::Add, self.builder.ty(term), &[sum, term]),
            None => term,
        }
    }

    /// The text with which the program stops for this reason.
    fn stop_message(&mut self, reason: &Reason) -> Value {
        self.builder.message(&reason.at_run_time())
    }

    /// Records the fault, if there is one, as this value's.
    fn blame(&mut self, value: Value, outcome: Outcome) {
        if let Err(reason) = outcome {
            self.faults.push((self.site(value), reason));
        }
    }

    fn run(mut self) {
        let primal = self.primal();
        let blocks = primal.reachable_blocks();
        for parameter in primal.parameters() {
            self.blame(parameter, self.analysis.expect_regular(self.site(parameter)));
        }
        for &block in &blocks {
            self.block(block);
        }
        for phi in blocks.iter().flat_map(|&block| primal.phis(block)) {
            let outcome = self.complete_phi(phi);
            self.blame(phi, outcome);
        }
        if let Some(block) = primal.return_block() {
            self.builder.block = block;
            self.builder.location = primal.blocks[block].location;
            self.release_variables();
            let outcome = self.leave();
            if let Some(&first) = primal.returned().first() {
                self.blame(first, outcome);
            }
        }
    }

    fn block(&mut self, block: Block) {
        let primal = self.primal();
        let insts = self.builder.reopen(block);
        if block == primal.entry {
            self.builder.location = insts.iter().find_map(|&value| primal[value].source.location);
            self.open_scratch();
            let outcome = self.enter();
            self.probe_root();
            if let Some(&first) = insts.first() {
                self.blame(first, outcome);
            }
        }
        for value in insts {
            self.builder.location = primal[value].source.location;
            let outcome = self.instruction(value);
            self.blame(value, outcome);
            self.blame(value, self.analysis.expect_regular(self.site(value)));
            self.probe(value);
        }
    }

    /// Puts the instruction back, with whatever differentiates it.
    fn instruction(&mut self, value: Value) -> Outcome {
        let inst = &self.primal()[value];
        let reads_tags = || self.analysis.is_tagged(inst.effects.reads);
        let writes_tags = || self.analysis.is_tagged(inst.effects.writes);
        match &inst.op {
            Op::Alloca { element, align } => self.allocate_on_stack(value, element, *align),
            Op::Load(access) if reads_tags() => self.load_from_tagged(value, access),
            Op::Store(access) if writes_tags() => self.store_to_tagged(value, access)?,
            Op::Copy(_) | Op::Fill if writes_tags() => self.write_to_tagged(value)?,
            Op::Load(access) => self.load(value, access)?,
            Op::Store(access) => self.store(value, access)?,
            Op::Copy(_) => self.copy(value)?,
            Op::Fill => self.fill(value)?,
            Op::Call(callee) => self.call(value, *callee)?,
            Op::Result(index) => self.result(value, *index as usize),
            Op::External(external) => self.external(value, external)?,
            Op::Phi(predecessors) => self.open_phi(value, predecessors),
            _ => self.computation(value)?,
        }
        self.check_not_global(value);
        Ok(())
    }
}
