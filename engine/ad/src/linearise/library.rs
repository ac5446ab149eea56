//! Calls without a body. Each is passed to the module for its [`Behaviour`], or else just made.
//!
//! What a library writes to direct memory is constant, so the derivatives that were there are cleared. If it
//! may be active bytes that come back from a file, the call is a fault, which tags mend.

use super::{Analysis, Lineariser, Outcome};
use crate::analysis::memory::FAR;
use crate::diagnose::refusal::Reason;
use crate::ir::external::{Behaviour, Writes};
use crate::ir::{Cast, External, FloatKind, Hint, IntegerOp, Predicate, Run, Site, Type, Value};

impl Analysis<'_> {
    /// The kind of the number that a library writes through the pointer, if it is a float.
    pub(super) fn kind_of_number(&self, pointer: Site) -> Option<FloatKind> {
        let widest = FloatKind::Quad.size() as i64;
        let hints = self.graph.hints(&self.graph.spans(pointer, widest), widest, None);
        hints.into_iter().find_map(|(run, hint)| match hint {
            Hint::Float(kind) if run.offset == 0 => Some(kind),
            _ => None,
        })
    }
}

impl Lineariser<'_> {
    pub(super) fn external(&mut self, call: Value, external: &External) -> Outcome {
        let (analysis, site) = (self.analysis, self.site(call));
        match &external.behaviour {
            Behaviour::Allocate { size, align, zeroed } => self.allocate_on_heap(call, size, *align, *zeroed),
            Behaviour::Free(release) => self.free(call, *release),
            Behaviour::BlockSize => self.block_size(call),
            Behaviour::Barrier { of_warp } => match analysis.request.kernel {
                Some(_) => self.device_barrier(call, *of_warp),
                None => self.team_barrier(call),
            },
            Behaviour::Lock { is_taken } => self.lock(call, *is_taken),
            Behaviour::Tape { is_push, .. } => self.inner_tape(call, *is_push),
            Behaviour::Hooked(hook) if analysis.needs_hook(site, hook) => {
                self.apply_hook(call, &external.name, hook)?
            }
            Behaviour::Rule(rule) if analysis.activity.is_active(site) => self.apply_rule(call, rule)?,
            Behaviour::Cover => self.inner_report(call)?,
            Behaviour::Arithmetic => self.computation(call)?,
            _ => self.call_without_derivative(call, external)?,
        }
        Ok(())
    }

    fn call_without_derivative(&mut self, call: Value, external: &External) -> Outcome {
        let (analysis, site) = (self.analysis, self.site(call));
        self.builder.place(call);
        if self.has_tags(call) {
            self.tags_of_result(call, external);
        } else {
            self.shadow_of_returned_argument(call);
        }
        match external.behaviour {
            Behaviour::Passive(writes) => {
                self.tags_of_library_call(call, writes);
                self.expect_constant_input(call, writes)?;
                self.clear_overwritten(call, writes)?;
            }
            Behaviour::Exception { is_caught: false } if analysis.leads_to_tags(site) => {
                let size = self.primal()[call].args[0];
                self.clear_tags(call, size);
            }
            Behaviour::Unknown { .. } if analysis.activity.is_active(site) && !self.has_tags(call) => {
                return Err(Reason::Unseen(external.name.clone()));
            }
            _ => {}
        }
        Ok(())
    }

    /// The arguments that a call may return, as a stream's `<<` does.
    pub(super) fn returnable_arguments(&self, call: Value) -> Vec<Value> {
        let primal = self.primal();
        let ty = &primal[call].ty;
        primal[call].args.iter().copied().filter(|&arg| ty.is_pointer() && primal[arg].ty == *ty).collect()
    }

    /// A returned pointer that is none of the arguments leads to text or to the library's own memory, and has
    /// no shadow.
    fn shadow_of_returned_argument(&mut self, call: Value) {
        for argument in self.returnable_arguments(call) {
            if self.analysis.has_shadow(self.site(argument)) {
                let [shadow, otherwise] = [argument, call].map(|pointer| self.shadow(pointer));
                let is_returned = self.builder.compare(Predicate::Equal, call, argument);
                self.shadows[call] = Some(self.builder.select(is_returned, shadow, otherwise));
            }
        }
    }

    /// Only tags can tell whether bytes from a file, or those of an atomic operation on an integer, are
    /// active.
    fn expect_constant_input(&self, call: Value, writes: Writes) -> Outcome {
        let analysis = self.analysis;
        if !analysis.activity.is_active(self.site(call)) {
            return Ok(());
        }
        let is_tagged = analysis.is_tagged(self.primal()[call].effects.writes);
        match writes {
            Writes::Items { .. } if !is_tagged => Err(Reason::ThroughFile),
            Writes::Character(_) if !self.has_tags(call) => Err(Reason::ThroughFile),
            Writes::Integer(_) if !is_tagged && analysis.request.can_tag() => Err(Reason::BitArithmetic),
            _ => Ok(()),
        }
    }

    /// Clears the derivatives of the floats that the call has overwritten.
    fn clear_overwritten(&mut self, call: Value, writes: Writes) -> Outcome {
        let (graph, args) = (self.analysis.graph, &self.primal()[call].args);
        match writes {
            Writes::Items { buffer, .. } | Writes::Bytes { buffer, .. } => {
                let buffer = args[buffer as usize];
                let Some(shadow) = self.shadow_of_destination(call, buffer) else { return Ok(()) };
                let runs = graph.runs(&graph.spans(self.site(buffer), FAR), FAR)?;
                let length = self.length_of_input(call, writes);
                let length = self.length_if(length, shadow.condition);
                for (run, _) in runs.into_iter().filter(|(_, content)| content.float_kind().is_some()) {
                    self.clear(run, shadow, length);
                }
            }
            Writes::Values(first, last) => {
                for pointer in self.arguments_between(call, first, last) {
                    let Some(shadow) = self.shadow_of_destination(call, pointer) else { continue };
                    let Some(kind) = self.analysis.kind_of_number(self.site(pointer)) else { continue };
                    let length = self.builder.word(kind.size());
                    let length = self.length_if(length, shadow.condition);
                    self.clear(Run::EVERY_BYTE, shadow, length);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The call's arguments from index `first` to `last`, as far as it has them.
    pub(super) fn arguments_between(&self, call: Value, first: u32, last: u32) -> Vec<Value> {
        let (_callee, arguments) = self.primal()[call].args.split_last().expect("a call names its callee");
        arguments.iter().copied().take(last as usize + 1).skip(first as usize).collect()
    }

    /// How many bytes a call has written to its buffer.
    pub(super) fn length_of_input(&mut self, call: Value, writes: Writes) -> Value {
        let args = &self.primal()[call].args;
        match writes {
            Writes::Bytes { length, .. } => self.length_if(args[length as usize], None),
            Writes::Items { size, .. } => {
                // The call returns the number of items, or -1 if it has failed.
                let count = self.builder.cast(Cast::SignExtend, call, Type::WORD);
                let failure = self.builder.word(u64::MAX);
                let succeeded = self.builder.compare(Predicate::NotEqual, count, failure);
                let bytes = size
                    .map_or(count, |size| self.builder.integer(IntegerOp::Mul, count, args[size as usize]));
                self.length_if(bytes, Some(succeeded))
            }
            _ => unreachable!("{writes:?} has no buffer"),
        }
    }
}
