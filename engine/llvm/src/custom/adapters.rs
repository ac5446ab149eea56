//! Builds the adapters that call a user's rule, for each mode.

use super::conventions::{declared_parameters, spell};
use super::maker::{Adapter, Maker, Slot};
use super::rereads::{self, Reread};
use super::{Adapters, pointee_of};
use crate::binding::RealPredicate::LLVMRealOEQ;
use crate::binding::{Builder, Module, Opcode, PassManager, Type, Value};
use crate::diagnose::report::{Problem, at_run_time};
use crate::inspect::annotations::Rule;
use crate::inspect::handles::Handles;
use crate::inspect::names::demangle;
use crate::inspect::parameters::{parameters, result};
use crate::runtime::Runtime;
use enzyme_cc_ad::diagnose::refusal::{Code, Reason};
use enzyme_cc_ad::request::Mode;

pub fn stub(
    handles: &mut Handles,
    passes: &PassManager,
    runtime: &Runtime,
    function: Value,
    rule: Rule,
    traps: bool,
) -> Result<Value, Problem> {
    let (module, trap) = (handles.module, traps.then(|| runtime.routine("fail_if")));
    let mut all = parameters(module, function, true);
    let mut returned = result(module, function);
    // A result in memory is just the first argument.
    all.splice(0..0, returned.take_if(|result| result.is_in_memory));
    let slots = all.into_iter().map(|parameter| Slot::new(handles, parameter, false)).collect();
    let result = returned.map(|result| Slot::new(handles, result, true));
    let mode = if let Rule::Forward(_) = rule { Mode::Forward } else { Mode::Reverse };
    let maker = Maker { module, function, mode, slots, result, trap };

    let mut rereads = Vec::new();
    let (forward, reverse) = match rule {
        Rule::Forward(tangent) => (maker.forward(tangent)?, None),
        Rule::Reverse { augmented, gradient } => {
            let reads = maker.reads_of(passes, augmented, gradient)?;
            rereads.extend(
                reads.iter().filter(|read| read.what == Reread::Anything).map(|read| read.slot as u32),
            );
            maker
                .reverse(runtime, [augmented, gradient], &reads)
                .map(|(forward, reverse)| (forward, Some(reverse)))?
        }
    };
    let plain = maker.adapter("plain", false, None);
    maker.call_primal(&plain);
    plain.builder.ret(None);
    let has_pointers = maker.slots.iter().any(|slot| slot.has_pointers);
    let returns_pointer = maker.result.as_ref().is_some_and(|result| result.has_pointers);
    Adapters { forward, reverse, has_pointers, rereads, returns_pointer, is_launch: false }
        .attach_to(plain.function, mode);
    Ok(maker.stub(plain.function))
}

/// A pointer through which a rule's reverse half reads the primal's memory.
struct Read {
    /// Its place among the rule's arguments, and among the function's.
    argument: usize,
    slot: usize,
    what: Reread,
    /// The size of the first element.
    first: u64,
}

impl Read {
    /// The record holds a copy of a few bytes. Of more it holds the first element, to see that they are still there.
    fn kept_type(&self, module: Module) -> Type {
        module.int(64).array(if let Reread::Start(size) = self.what { size.div_ceil(8) } else { 1 })
    }
}

impl Maker {
    fn augmented_result(&self) -> String {
        self.spelled_result().map_or("void *".into(), |ty| format!("struct {{ void *tape; {ty} value; }}"))
    }

    fn reads_of(
        &self,
        passes: &PassManager,
        augmented: Value,
        gradient: Value,
    ) -> Result<Vec<Read>, Problem> {
        let pointers = self.primal_pointers(self.convention(augmented, &self.augmented_result())?);
        let has_own_result = gradient.result_in_memory().is_some()
            && self.slots.iter().any(|it| !it.floats.is_empty() && !it.has_pointers);
        let read = |(argument, slot): (usize, Option<usize>)| {
            let parameter = argument as u32 + u32::from(has_own_result);
            Some(Read {
                argument,
                slot: slot?,
                what: rereads::through(self.module, passes, gradient, parameter),
                first: pointee_of(self.module, gradient.parameters().nth(parameter as usize)?)
                    .map_or(4, |ty| ty.size().min(8)),
            })
        };
        let reads = pointers.into_iter().enumerate().filter_map(read);
        Ok(reads.filter(|read| read.what != Reread::Nothing && !self.module.is_device()).collect())
    }

    /// The rule returns the value and its tangent, or only the tangent.
    fn forward(&self, rule: Value) -> Result<Value, Problem> {
        let expected =
            self.spelled_result().map_or("void".into(), |ty| format!("struct {{ {ty} value, tangent; }}"));
        let convention = self.convention(rule, &expected)?;
        let adapter = self.adapter("tangent", true, None);
        let builder = &adapter.builder;
        let (returned, size) = self.call(builder, rule, &self.argument_values(convention, &adapter));
        if let Some((result, Some(shadow))) = self.result.as_ref().zip(adapter.shadows.last().copied()) {
            let own = self.module.size_of(result.parameter.ty);
            if size == 2 * own {
                self.copy_result(builder, adapter.primals[self.slots.len()], returned);
            } else if size == own {
                self.call_primal(&adapter);
            } else {
                builder.unreachable();
                return Err(self.mismatch(rule, &expected, self.argument_types(convention)));
            }
            self.copy_result(builder, shadow, builder.offset(returned, size - own));
            let has_finite_inputs = self.is_finite(builder, Some(result), adapter.primals[self.slots.len()]);
            self.expect_finite(builder, rule, has_finite_inputs, result, shadow);
        }
        builder.ret(None);
        Ok(adapter.function)
    }

    /// Returns the two adapters, and the size of the record that the first leaves for the second: the
    /// rule's arguments, its tape, the addresses of the shadows, and what it reads again.
    fn reverse(
        &self,
        runtime: &Runtime,
        [augmented, gradient]: [Value; 2],
        reads: &[Read],
    ) -> Result<(Value, (Value, u64)), Problem> {
        let (module, pointer) = (self.module, self.module.pointer(0));
        let convention = self.convention(augmented, &self.augmented_result())?;
        let arguments = self.argument_types(convention);
        let seeded = self.result.as_ref().filter(|result| !result.floats.is_empty());
        let seeds = seeded
            .into_iter()
            .flat_map(|result| result.parameter.registers.iter().map(|register| register.ty));
        let taken: Vec<Type> = arguments.iter().copied().chain(seeds).collect();

        let by_value: Vec<usize> = (0..self.slots.len())
            .filter(|&index| !self.slots[index].floats.is_empty() && !self.slots[index].has_pointers)
            .collect();

        let (gradients, tape) = self.gradient_signature(gradient, &taken, &by_value)?;
        let tape = &tape[..];
        let fields: Vec<Type> = [
            &arguments,
            tape,
            &vec![pointer; self.slots.len() + 1],
            &reads.iter().map(|read| read.kept_type(module)).collect::<Vec<_>>(),
            self.trap.map(|_| module.int(1)).as_slice(),
        ]
        .concat();
        let (record, first_shadow) = (module.record(&fields), arguments.len() + tape.len());
        let field = |builder: &Builder, base: Value, index: usize| {
            builder.offset(base, module.offset_of(record, index as u32))
        };

        let forward = self.adapter("augmented", true, Some(pointer));
        let (builder, base) =
            (&forward.builder, forward.function.parameters().last().expect("it takes the record"));
        let values = self.argument_values(convention, &forward);
        let (returned, size) = self.call(builder, augmented, &values);
        let kept = tape.iter().zip(0..).map(|(&ty, index)| {
            builder.load(ty, builder.offset(returned, module.offset_of(module.record(tape), index)))
        });
        let shadows = forward.shadows.iter().map(|shadow| shadow.unwrap_or(pointer.zero()));
        for (index, value) in values.iter().copied().chain(kept).chain(shadows).enumerate() {
            builder
                .store(value, field(builder, base, index))
                .set_align(8.min(module.align_of(value.ty())) as u32);
        }
        let first_kept = first_shadow + self.slots.len() + 1;
        for (index, read) in (first_kept..).zip(reads) {
            let (pointer, kept) = (values[read.argument], field(builder, base, index));
            if let Reread::Start(size) = read.what {
                builder.copy(kept, 1, pointer, 1, module.word(size));
                builder.store(kept, field(builder, base, read.argument));
            } else {
                builder.store(
                    builder.call(runtime.routine("passive_first_bytes"), &[pointer, module.word(read.first)]),
                    kept,
                );
            }
        }
        self.take_augmented_result(&forward, returned, size, module.size_of(module.record(tape)));
        if let Some(has_finite_inputs) =
            self.is_finite(builder, seeded, *forward.primals.last().unwrap_or(&base))
        {
            builder.store(has_finite_inputs, field(builder, base, fields.len() - 1));
        }
        builder.ret(None);

        let (reverse, builder) = self.add_function("gradient", module.void().function(&[pointer]));
        let load = |index: usize| {
            let value = builder.load(fields[index], field(&builder, reverse.parameter(0), index));
            value.set_align(value.align().min(8));
            value
        };
        let mut operands: Vec<Value> = (0..arguments.len()).map(load).collect();
        for (index, read) in (first_kept..).zip(reads).filter(|it| it.1.what == Reread::Anything) {
            let then = builder.load(module.int(64), field(&builder, reverse.parameter(0), index));
            let now = builder.call(
                runtime.routine("passive_first_bytes"),
                &[operands[read.argument], module.word(read.first)],
            );
            let place = gradient.instructions().find_map(Value::location);
            let message = module.string(&at_run_time(place, &Reason::RuleRereads.at_run_time()));
            let has_changed = builder.compare_ints(crate::binding::IntPredicate::LLVMIntNE, then, now);
            builder.call(runtime.routine("fail_if"), &[has_changed, message]);
        }
        let has_finite_inputs = self
            .is_finite(&builder, seeded, load(first_shadow + self.slots.len()))
            .map(|has_seed| builder.binary(Opcode::LLVMAnd, has_seed, load(fields.len() - 1)));
        if let Some(result) = seeded {
            let shadow = load(first_shadow + self.slots.len());
            operands.extend(result.registers(&builder, shadow));
            for &(offset, ty) in &result.floats {
                builder.store(ty.zero(), builder.offset(shadow, offset));
            }
        }
        operands.extend((arguments.len()..first_shadow).map(load));
        let (returned, _) = self.call(&builder, gradient, &operands);
        for (number, &index) in (0..).zip(&by_value) {
            let terms = builder.offset(returned, module.offset_of(gradients, number));
            self.expect_finite(&builder, gradient, has_finite_inputs, &self.slots[index], terms);
            for &(offset, ty) in &self.slots[index].floats {
                let (sum, term) =
                    (builder.offset(load(first_shadow + index), offset), builder.offset(terms, offset));
                builder.store(
                    builder.binary(Opcode::LLVMFAdd, builder.load(ty, sum), builder.load(ty, term)),
                    sum,
                );
            }
        }
        builder.ret(None);
        Ok((forward.function, (reverse, module.size_of(record).next_multiple_of(8))))
    }

    /// Checks that a rule's reverse half starts with the `taken` parameters, and returns the gradients of the `by_value`
    /// slots. Returns the record of those gradients, and the further parameters, which are the rule's tape.
    fn gradient_signature(
        &self,
        gradient: Value,
        taken: &[Type],
        by_value: &[usize],
    ) -> Result<(Type, Vec<Type>), Problem> {
        let module = self.module;
        let gradient_types: Vec<Type> =
            by_value.iter().map(|&index| self.slots[index].parameter.ty).collect();
        let gradients = module.record(&gradient_types);
        let declared = declared_parameters(gradient, !by_value.is_empty());
        let returns = gradient.result_in_memory().unwrap_or(gradient.value_type().result());
        if !declared.starts_with(taken)
            || (!by_value.is_empty()
                && module.size_of(returns).div_ceil(8) != module.size_of(gradients).div_ceil(8))
        {
            let expected = match gradient_types[..] {
                [] => "void".into(),
                [only] => spell(only),
                _ => format!(
                    "struct {{ {}; }}",
                    gradient_types.into_iter().map(spell).collect::<Vec<_>>().join("; ")
                ),
            };
            return Err(self.mismatch(gradient, &expected, [taken, &[module.pointer(0)]].concat()));
        }
        Ok((gradients, declared[taken.len()..].to_vec()))
    }

    /// Emits the test that all floats of a slot are finite. Absent without `--enzyme-trap-nan`.
    fn is_finite(&self, builder: &Builder, slot: Option<&Slot>, address: Value) -> Option<Value> {
        let floats = self.trap.map(|_| slot.into_iter().flat_map(|slot| &slot.floats))?;
        Some(floats.fold(self.module.int(1).int(1), |all, &(offset, ty)| {
            let number = builder.load(ty, builder.offset(address, offset));
            let difference = builder.binary(Opcode::LLVMFSub, number, number);
            builder.binary(Opcode::LLVMAnd, all, builder.compare_floats(LLVMRealOEQ, difference, ty.zero()))
        }))
    }

    /// Stops the program if the rule makes a derivative that is not finite from values that are.
    fn expect_finite(
        &self,
        builder: &Builder,
        rule: Value,
        has_finite_inputs: Option<Value>,
        slot: &Slot,
        address: Value,
    ) {
        let (Some(trap), Some(has_finite_inputs), Some(is_finite)) =
            (self.trap, has_finite_inputs, self.is_finite(builder, Some(slot), address))
        else {
            return;
        };
        let [name, function] = [rule, self.function].map(|function| demangle(&function.name()));
        let text = format!("the rule `{name}` for `{function}` gives a derivative that is NaN or infinite");
        let message = self.module.string(&at_run_time(
            rule.instructions().find_map(Value::location),
            &Code::NotFinite.after(&text),
        ));
        builder.call(
            trap,
            &[builder.select(is_finite, has_finite_inputs.ty().zero(), has_finite_inputs), message],
        );
    }

    /// The value follows the tape, and a pointer's shadow follows that. Without them we call the function.
    fn take_augmented_result(&self, adapter: &Adapter, returned: Value, size: u64, tape_size: u64) {
        let Some(result) = &self.result else { return };
        let (builder, ty) = (&adapter.builder, result.parameter.ty);
        let own = self.module.size_of(ty);
        let all = if result.has_pointers { 2 * own } else { own };
        let start = if tape_size == 0 && size > all { 8 } else { tape_size }
            .next_multiple_of(self.module.align_of(ty));
        if start + own > size {
            return self.call_primal(adapter);
        }
        self.copy_result(builder, adapter.primals[self.slots.len()], builder.offset(returned, start));
        if let Some(Some(shadow)) =
            adapter.shadows.last().filter(|_| result.has_pointers && start + all <= size)
        {
            self.copy_result(builder, *shadow, builder.offset(returned, start + own));
        }
    }
}
