//! The thunks of a split request.
//!
//! The first half makes the derivative, and its tape knows the function that reverses it. So the two
//! halves need not be in one file, and only have to agree on the tape's *slots*: one for each shadow.
//! A slot holds the shadow of a by-value input or of the result, or else the caller's shadow pointer.

use super::thunk::Thunk;
use super::{Activity, Argument, Given, Tape};
use crate::binding::IntPredicate::LLVMIntNE;
use crate::binding::{Type, Value};
use crate::diagnose::report::at_run_time;
use crate::inspect::names::demangle;
use enzyme_cc_ad::diagnose::refusal::{Code, Stop};
use enzyme_cc_runtime::abi::SLOT_ALIGN;

/// What `__enzyme_augmentsize` gives: the caller's memory only holds the tape's address.
pub const TAPE_SIZE: u64 = 8;

const OTHER_TAPE: Stop = Stop(
    Code::Split,
    "this tape has been freed, or comes from a request for another function or with other markers",
    "to reverse a tape more than once, pass `enzyme_nofree`",
);
const NO_JOURNAL: Stop = Stop(
    Code::Split,
    "`__enzyme_fwdsplit` needs a tape from an `__enzyme_augmentfwd` in the same file",
    "make both requests in one file",
);
const OTHER_SHADOW: Stop = Stop(
    Code::Split,
    "the two halves of a split request must be given the same shadows",
    "pass the second half the shadows of the first",
);

enum Role<'r> {
    Gradient,
    Result,
    Shadow(&'r Argument, &'r Given),
}

struct Slot<'r> {
    role: Role<'r>,
    ty: Type,
    offset: u64,
    /// The index of the root's parameter, and the direction.
    parameter: usize,
    lane: usize,
}

impl Slot<'_> {
    /// The caller's shadow, if the slot only remembers where that is.
    fn pointer(&self, thunk: &Thunk) -> Option<Value> {
        let Role::Shadow(argument, given) = self.role else { return None };
        if argument.is_boxed() {
            thunk.reference(given)
        } else {
            Some(thunk.pass(given, &argument.parameter, false))
        }
    }
}

impl<'t> Thunk<'t> {
    /// The slots in the order of the root's parameters, their size, and a hash of all that.
    fn slots(&self) -> (Vec<Slot<'t>>, u64, Value) {
        let (request, mut slots, mut size) = (self.request, Vec::new(), 0_u64);
        let mut signature = demangle(&request.function.name());
        for lane in 0..request.width as usize {
            let of_argument = |argument: &'t Argument| match argument.shadows.get(lane) {
                Some(given) => Some((Role::Shadow(argument, given), argument.parameter.ty)),
                None => {
                    (argument.activity == Activity::Out).then_some((Role::Gradient, argument.parameter.ty))
                }
            };
            let of_result = request
                .returned
                .filter(|returned| returned.is_active)
                .map(|returned| (Role::Result, returned.ty));
            for (index, slot) in request.passed().map(of_argument).chain([of_result]).enumerate() {
                let Some((role, ty)) = slot else { continue };
                let bytes = self.module.size_of(ty).max(8).next_multiple_of(8);
                let offset = size.next_multiple_of(bytes.next_power_of_two().min(SLOT_ALIGN));
                size = offset + bytes;
                signature += &format!(" {index}:{offset}");
                slots.push(Slot { role, ty, offset, parameter: index, lane });
            }
        }
        (slots, size, self.module.word(xxhash_rust::xxh3::xxh3_64(signature.as_bytes())))
    }

    fn run(&self, routine: &str, arguments: &[Value]) -> Value {
        self.builder.call(self.runtime.routine(routine), arguments)
    }

    fn fail_if(&self, condition: Value, text: &str) {
        self.run(
            "fail_if",
            &[condition, self.module.string(&at_run_time(self.request.call.location(), text))],
        );
    }

    pub(super) fn first_half(&mut self, forward: Value, reverse: Value) {
        let (slots, size, signature) = self.slots();
        let tape = self.run("split_open", &[self.module.word(size), signature, reverse]);
        let place = match self.request.tape {
            Some(Tape::In(operand)) => self.converted(operand, tape.ty()),
            _ => {
                self.results.push((self.zeroed(tape.ty()), tape.ty()));
                self.results[0].0
            }
        };
        self.builder.store(tape, place).set_align(1);
        let mut arguments = self.primals(|argument| &argument.primal);
        for slot in slots {
            let (address, pointer) = (self.builder.offset(tape, slot.offset), slot.pointer(self));
            match (slot.role, pointer) {
                (_, Some(pointer)) => {
                    self.builder.store(pointer, address);
                }
                (Role::Shadow(argument, given), _) => self.fill(address, given, &argument.parameter),
                (Role::Result, _) if slot.ty.is_pointer() => self.results.push((address, slot.ty)),
                _ => {}
            }
            arguments.push(pointer.unwrap_or(address));
        }
        arguments.push(self.run("split_context", &[tape]));
        self.builder.call(forward, &arguments);
    }

    /// The tape of a second half, and the caller's memory that holds it.
    fn tape(&self) -> (Value, Option<Value>) {
        let pointer = self.module.pointer(0);
        match self.request.tape.expect("the reader insists on one") {
            Tape::Given(operand) => (self.converted(operand, pointer), None),
            Tape::In(operand) => {
                let place = self.converted(operand, pointer);
                let tape = self.builder.load(pointer, place);
                tape.set_align(1);
                (tape, Some(place))
            }
        }
    }

    fn close(&self, tape: Value, place: Option<Value>) {
        if !self.request.keeps_tape {
            self.run("split_close", &[tape]);
            if let Some(place) = place {
                self.builder.store(tape.ty().zero(), place).set_align(1);
            }
        }
    }

    pub(super) fn forward_half(&mut self, derivative: Value) {
        let (tape, place) = self.tape();
        self.fail_if(self.run("split_lacks_journal", &[tape]), &NO_JOURNAL.text());
        let present = self.run("split_rewind", &[tape]);
        self.whole(derivative, None);
        self.run("split_return_to", &[present]);
        self.close(tape, place);
    }

    pub(super) fn second_half(&mut self) {
        let (mut slots, _, signature) = self.slots();
        let (tape, place) = self.tape();
        self.fail_if(self.run("split_differs", &[tape, signature]), &OTHER_TAPE.text());
        let size_of = |slot: &Slot| self.module.word(self.module.size_of(slot.ty));
        for slot in &slots {
            let address = self.builder.offset(tape, slot.offset);
            match (&slot.role, slot.pointer(self), &self.request.seeds) {
                (_, Some(shadow), _) => {
                    let first = self.builder.load(shadow.ty(), address);
                    self.fail_if(self.builder.compare_ints(LLVMIntNE, first, shadow), &OTHER_SHADOW.text());
                }
                (Role::Gradient, ..) => {
                    self.builder.fill(address, self.module.int(8).zero(), size_of(slot), 1);
                }
                (Role::Result, _, Some((parameter, seeds))) => {
                    self.fill(address, &seeds[slot.lane], parameter)
                }
                _ => {}
            }
        }
        self.run("split_reverse", &[tape]);
        slots.sort_by_key(|slot| (slot.parameter, slot.lane));
        let mut gradients = Vec::new();
        for slot in slots.iter().filter(|slot| matches!(slot.role, Role::Gradient)) {
            let copy = self.zeroed(slot.ty);
            self.builder.copy(copy, 1, self.builder.offset(tape, slot.offset), 1, size_of(slot));
            gradients.push((copy, slot.ty));
        }
        self.results = gradients;
        self.close(tape, place);
    }
}
