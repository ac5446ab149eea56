//! The adapters of each mode.

use super::Adapters;
use super::conventions::{declared_parameters, spell};
use super::maker::{Adapter, Maker, Slot};
use crate::annotations::Rule;
use crate::binding::{Builder, Opcode, Type, Value};
use crate::handles::Handles;
use crate::inspect::parameters::{parameters, result};
use crate::names::demangle;
use crate::report::{Problem, at_run_time};
use enzyme_cc_engine::refusal::Code;
use enzyme_cc_engine::request::Mode;
use llvm_sys::LLVMRealPredicate::LLVMRealOEQ;

pub fn stub(
    handles: &mut Handles,
    function: Value,
    rule: Rule,
    trap: Option<Value>,
) -> Result<Value, Problem> {
    let module = handles.module;
    let mut all = parameters(module, function, true);
    let mut returned = result(module, function);
    // A result in memory is just the first argument.
    all.splice(0..0, returned.take_if(|result| result.is_in_memory));
    let slots = all.into_iter().map(|parameter| Slot::new(handles, parameter, false)).collect();
    let result = returned.map(|result| Slot::new(handles, result, true));
    let mode = if let Rule::Forward(_) = rule { Mode::Forward } else { Mode::Reverse };
    let maker = Maker { module, function, mode, slots, result, trap };

    let (forward, reverse) = match rule {
        Rule::Forward(tangent) => (maker.forward(tangent)?, None),
        Rule::Reverse { augmented, gradient } => {
            maker.reverse(augmented, gradient).map(|(forward, reverse)| (forward, Some(reverse)))?
        }
    };
    let plain = maker.adapter("plain", false, None);
    maker.call_primal(&plain);
    plain.builder.ret(None);
    let has_pointers = maker.slots.iter().any(|slot| slot.has_pointers);
    let returns_pointer = maker.result.as_ref().is_some_and(|result| result.has_pointers);
    Adapters { forward, reverse, has_pointers, returns_pointer, is_launch: false }
        .attach_to(plain.function, mode);
    Ok(maker.stub(plain.function))
}

impl Maker {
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
            let is_sound = self.is_finite(builder, Some(result), adapter.primals[self.slots.len()]);
            self.expect_finite(builder, rule, is_sound, result, shadow);
        }
        builder.ret(None);
        Ok(adapter.function)
    }

    /// Returns the two adapters, and the size of the record that the first leaves for the second: the
    /// rule's arguments, its tape, and the addresses of the shadows.
    fn reverse(&self, augmented: Value, gradient: Value) -> Result<(Value, (Value, u64)), Problem> {
        let (module, pointer) = (self.module, self.module.pointer(0));
        let expected = self
            .spelled_result()
            .map_or("void *".into(), |ty| format!("struct {{ void *tape; {ty} value; }}"));
        let convention = self.convention(augmented, &expected)?;
        let arguments = self.argument_types(convention);
        let seeded = self.result.as_ref().filter(|result| !result.floats.is_empty());
        let seeds = seeded
            .into_iter()
            .flat_map(|result| result.parameter.registers.iter().map(|register| register.ty));
        let taken: Vec<Type> = arguments.iter().copied().chain(seeds).collect();

        let by_value: Vec<usize> = (0..self.slots.len())
            .filter(|&index| !self.slots[index].floats.is_empty() && !self.slots[index].has_pointers)
            .collect();
        let gradient_types: Vec<Type> =
            by_value.iter().map(|&index| self.slots[index].parameter.ty).collect();
        let gradients = module.record(&gradient_types);
        let declared = declared_parameters(gradient, !by_value.is_empty());
        let returns = gradient.result_in_memory().unwrap_or(gradient.value_type().result());
        if !declared.starts_with(&taken)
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
            return Err(self.mismatch(gradient, &expected, taken.into_iter().chain([pointer]).collect()));
        }
        let tape = &declared[taken.len()..];
        let fields: Vec<Type> = [
            &arguments,
            tape,
            &vec![pointer; self.slots.len() + 1],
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
        self.take_augmented_result(&forward, returned, size, module.size_of(module.record(tape)));
        if let Some(is_sound) = self.is_finite(builder, seeded, *forward.primals.last().unwrap_or(&base)) {
            builder.store(is_sound, field(builder, base, fields.len() - 1));
        }
        builder.ret(None);

        let (reverse, builder) = self.add_function("gradient", module.void().function(&[pointer]));
        let load = |index: usize| {
            let value = builder.load(fields[index], field(&builder, reverse.parameter(0), index));
            value.set_align(value.align().min(8));
            value
        };
        let mut operands: Vec<Value> = (0..arguments.len()).map(load).collect();
        let is_sound = self
            .is_finite(&builder, seeded, load(first_shadow + self.slots.len()))
            .map(|has_seed| builder.binary(Opcode::LLVMAnd, has_seed, load(fields.len() - 1)));
        if let Some(result) = seeded {
            let shadow = load(first_shadow + self.slots.len());
            operands.extend(result.registers(&builder, shadow));
            result
                .floats
                .iter()
                .for_each(|&(offset, ty)| _ = builder.store(ty.zero(), builder.offset(shadow, offset)));
        }
        operands.extend((arguments.len()..first_shadow).map(load));
        let (returned, _) = self.call(&builder, gradient, &operands);
        for (number, &index) in (0..).zip(&by_value) {
            let terms = builder.offset(returned, module.offset_of(gradients, number));
            self.expect_finite(&builder, gradient, is_sound, &self.slots[index], terms);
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

    /// Whether the floats of a slot are, if that is to be watched.
    fn is_finite(&self, builder: &Builder, slot: Option<&Slot>, address: Value) -> Option<Value> {
        let floats = self.trap.map(|_| slot.into_iter().flat_map(|slot| &slot.floats))?;
        Some(floats.fold(self.module.int(1).int(1), |all, &(offset, ty)| {
            let number = builder.load(ty, builder.offset(address, offset));
            let difference = builder.binary(Opcode::LLVMFSub, number, number);
            builder.binary(Opcode::LLVMAnd, all, builder.compare_floats(LLVMRealOEQ, difference, ty.zero()))
        }))
    }

    fn expect_finite(
        &self,
        builder: &Builder,
        rule: Value,
        is_sound: Option<Value>,
        slot: &Slot,
        address: Value,
    ) {
        let (Some(trap), Some(is_sound), Some(is_finite)) =
            (self.trap, is_sound, self.is_finite(builder, Some(slot), address))
        else {
            return;
        };
        let [name, function] = [rule, self.function].map(|function| demangle(&function.name()));
        let text = format!("the rule `{name}` for `{function}` gives a derivative that is NaN or infinite");
        let message = self.module.string(&at_run_time(
            rule.instructions().find_map(Value::location),
            &Code::NotFinite.after(&text),
        ));
        builder.call(trap, &[builder.select(is_finite, is_sound.ty().zero(), is_sound), message]);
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
