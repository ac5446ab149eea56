//! Puts a user's derivative rule in a form that the engine can apply without knowing any ABI.
//!
//! A call of the function becomes one of a *stub*, which moves all by-value floats, and the result,
//! into memory. The stub calls a *plain* function on that memory, and the engine replaces that call
//! by calls of *adapters*, which hand the memory's contents and its shadows' to the user's functions.

use crate::annotations::Rule;
use crate::binding::{Builder, Linkage, Module, Opcode, Type, Value, demangle};
use crate::handles::Handles;
use crate::lift::source_type;
use crate::report::{Problem, at_run_time};
use crate::request::{Parameter, parameters, result};
use enzyme_cc_engine::ir::{self, FloatKind};

use enzyme_cc_engine::request::Mode;
use llvm_sys::LLVMRealPredicate::LLVMRealOEQ;

fn attribute(mode: Mode) -> String {
    format!("enzyme.rule.{mode:?}")
}

/// Whether it is a plain function with adapters for the mode.
pub fn is_plain(function: Value, mode: Mode) -> bool {
    function.attributes().string(&attribute(mode)).is_some()
}

/// What the engine calls in place of a plain function. It is kept in an attribute of that.
pub struct Adapters {
    pub forward: Value,
    /// With the size of its record.
    pub reverse: Option<(Value, u64)>,
    pub has_pointers: bool,
    pub returns_pointer: bool,
    pub is_launch: bool,
}

impl Adapters {
    pub fn attach_to(&self, plain: Value, mode: Mode) {
        let Adapters { forward, reverse, has_pointers, returns_pointer, is_launch } = self;
        let (reverse, size) = reverse.map(|(function, size)| (function.name(), size)).unwrap_or_default();
        let text =
            format!("{}\n{reverse}\n{size}\n{has_pointers}\n{returns_pointer}\n{is_launch}", forward.name());
        plain.attributes().set_string(&attribute(mode), &text);
    }
}

pub fn lift(handles: &mut Handles, plain: Value, mode: Mode) -> ir::external::Rule {
    let text = plain.attributes().string(&attribute(mode)).expect("it is a plain function");
    let [forward, reverse, size, has_pointers, returns_pointer, is_launch] =
        text.split('\n').collect::<Vec<_>>()[..]
    else {
        unreachable!("`attach_to` writes these")
    };
    let mut adapter = |name: &str| handles.module.function(name).map(|function| handles.add(function));
    ir::external::Rule {
        forward: adapter(forward).expect("it stays until all requests are served"),
        reverse: adapter(reverse).zip(size.parse().ok()),
        has_pointers: has_pointers == "true",
        returns_pointer: returns_pointer == "true",
        is_launch: is_launch == "true",
    }
}

/// One of the function's parameters, or its result.
struct Slot {
    parameter: Parameter,
    floats: Vec<(u64, Type)>,
    has_pointers: bool,
    /// The plain function takes its address.
    is_boxed: bool,
}

impl Slot {
    fn new(handles: &mut Handles, parameter: Parameter, is_result: bool) -> Slot {
        let scalars = if parameter.is_in_memory {
            vec![(0, ir::Type::POINTER)]
        } else {
            handles.lift_type(parameter.ty).scalars()
        };
        let floats = scalars.iter().filter(|scalar| scalar.1.float_kind().is_some());
        let floats: Vec<_> = floats.map(|(offset, ty)| (*offset, handles.lower_type(ty))).collect();
        let has_pointers = scalars.iter().any(|scalar| scalar.1.is_pointer());
        let is_boxed = is_result || !floats.is_empty() || parameter.registers.len() > 1;
        Slot { parameter, floats, has_pointers, is_boxed }
    }

    fn passed_type(&self, module: Module) -> Type {
        if self.is_boxed { module.pointer(0) } else { self.parameter.registers[0].ty }
    }

    fn registers(&self, builder: &Builder, passed: Value) -> Vec<Value> {
        let load = |register: &crate::request::Register| {
            builder.load(register.ty, builder.offset(passed, register.offset))
        };
        if self.is_boxed { self.parameter.registers.iter().map(load).collect() } else { vec![passed] }
    }
}

/// The ways in which rules differ in what they take.
#[derive(Clone, Copy)]
struct Convention {
    integers_have_shadows: bool,
    /// Each register of a struct is followed by its own shadow.
    splits_structs: bool,
}

struct Maker {
    module: Module,
    function: Value,
    mode: Mode,
    slots: Vec<Slot>,
    result: Option<Slot>,
    /// Under `--enzyme-trap-nan`, the routine that stops the program.
    trap: Option<Value>,
}

/// An adapter under construction, with what it is passed for each slot and then for the result.
struct Adapter {
    function: Value,
    builder: Builder,
    primals: Vec<Value>,
    shadows: Vec<Option<Value>>,
}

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

/// The engine does not see the function that has the parameter, which may be the only code that uses the memory
/// as floats.
pub fn declare_pointee(module: Module, builder: &Builder, pointer: Value, parameter: Value) {
    let spills = parameter.users().into_iter().filter(|user| user.is(Opcode::LLVMStore));
    let name = match spills.into_iter().find_map(|spill| source_type(module, spill, false)?.pointee) {
        Some(ir::Type::Float(FloatKind::Double)) => "__enzyme_double.rule",
        Some(ir::Type::Float(FloatKind::Single)) => "__enzyme_float.rule",
        Some(ir::Type::Int(_)) => "__enzyme_integer.rule",
        _ => return,
    };
    let ty = module.void().function(&[pointer.ty(), module.int(64)]);
    builder.call(module.declare(name, ty), &[pointer, module.word(u64::MAX >> 1)]);
}

/// As C would spell it.
fn spell(ty: Type) -> String {
    match ty.print() {
        _ if ty.is_pointer() => "void *".into(),
        text => match &*text {
            "i32" => "int".into(),
            "i64" => "long".into(),
            "x86_fp80" => "long double".into(),
            _ => text,
        },
    }
}

/// Those of a user's function, less the address of its result unless that is one of the slots.
fn declared_parameters(rule: Value, has_own_result: bool) -> Vec<Type> {
    rule.value_type().parameters().split_off(usize::from(has_own_result && rule.result_in_memory().is_some()))
}

impl Maker {
    fn all_slots(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().chain(&self.result)
    }

    fn add_function(&self, role: &str, ty: Type) -> (Value, Builder) {
        let function = self.module.add_function(
            &format!("{}.{role}", self.function.name()),
            ty,
            Linkage::LLVMInternalLinkage,
        );
        crate::lower::inherit(function, self.function);
        function.attributes().remove(&["nounwind"]);
        (function, Builder::at_end(self.module, function.add_block()))
    }

    fn adapter(&self, role: &str, has_shadows: bool, record: Option<Type>) -> Adapter {
        let primals: Vec<Type> = self.all_slots().map(|slot| slot.passed_type(self.module)).collect();
        let shadows = primals.iter().copied().filter(|ty| has_shadows && ty.is_pointer());
        let types: Vec<Type> = primals.iter().copied().chain(shadows).chain(record).collect();
        let (function, builder) = self.add_function(role, self.module.void().function(&types));
        let mut shadows = function.parameters().skip(primals.len());
        let shadows = primals.iter().map(|ty| ty.is_pointer().then(|| shadows.next()).flatten()).collect();
        Adapter { function, builder, primals: function.parameters().take(primals.len()).collect(), shadows }
    }

    fn stub(&self, plain: Value) -> Value {
        let (stub, builder) = self.add_function("stub", self.function.value_type());
        stub.attributes().add(&["alwaysinline"]);
        let mut passed = Vec::new();
        for slot in &self.slots {
            let first = slot.parameter.registers[0].index;
            stub.parameter_attributes(first).copy_from(self.function.parameter_attributes(first), &["byval"]);
            passed.push(if slot.is_boxed {
                self.buffer(&builder, slot.parameter.ty)
            } else {
                stub.parameter(first)
            });
            for register in slot.parameter.registers.iter().filter(|_| slot.is_boxed) {
                builder.store(
                    stub.parameter(register.index),
                    builder.offset(passed[passed.len() - 1], register.offset),
                );
            }
            declare_pointee(self.module, &builder, stub.parameter(first), self.function.parameter(first));
        }
        let result = self.result.as_ref().map(|result| self.buffer(&builder, result.parameter.ty));
        builder.call(plain, &[passed, Vec::from_iter(result)].concat());
        builder.ret(result.map(|result| builder.load(self.function.value_type().result(), result)));
        stub
    }

    /// Memory for a value, in whole registers.
    fn buffer(&self, builder: &Builder, ty: Type) -> Value {
        let buffer = builder.alloca(self.module.int(8).array(self.module.size_of(ty).next_multiple_of(16)));
        buffer.set_align(64);
        buffer
    }

    /// Calls a user's function. Returns the memory that holds its result, and the result's size.
    fn call(&self, builder: &Builder, function: Value, operands: &[Value]) -> (Value, u64) {
        let in_memory =
            function.result_in_memory().filter(|_| operands.len() < function.parameter_count() as usize);
        let ty = in_memory.unwrap_or(function.value_type().result());
        let buffer = self.buffer(builder, ty);
        let call = builder.call(function, &[&Vec::from_iter(in_memory.map(|_| buffer)), operands].concat());
        call.take_convention_of(function);
        if !call.ty().is_void() {
            builder.store(call, buffer);
        }
        (buffer, self.module.size_of(ty))
    }

    fn copy_result(&self, builder: &Builder, to: Value, from: Value) {
        let size = self.result.as_ref().map_or(0, |result| self.module.size_of(result.parameter.ty));
        builder.copy(to, 1, from, 1, self.module.word(size));
    }

    fn call_primal(&self, adapter: &Adapter) {
        let registers = self
            .slots
            .iter()
            .zip(&adapter.primals)
            .flat_map(|(slot, &passed)| slot.registers(&adapter.builder, passed));
        let (value, _) = self.call(&adapter.builder, self.function, &registers.collect::<Vec<_>>());
        if self.result.is_some() {
            self.copy_result(&adapter.builder, adapter.primals[self.slots.len()], value);
        }
    }

    /// What the user's functions take for the arguments, from the registers that `read` gives for each
    /// slot: its own, or its shadow's.
    fn arguments<T: Copy>(&self, convention: Convention, read: impl Fn(usize, bool) -> Vec<T>) -> Vec<T> {
        let of_slot = |(index, slot): (usize, &Slot)| {
            let is_integer = slot.floats.is_empty() && !slot.has_pointers;
            let has_shadow = slot.has_pointers
                || if is_integer { convention.integers_have_shadows } else { self.mode == Mode::Forward };
            let (own, shadow) =
                (read(index, false), if has_shadow { read(index, !is_integer) } else { Vec::new() });
            match convention.splits_structs && has_shadow {
                true => own.into_iter().zip(shadow).flat_map(<[T; 2]>::from).collect(),
                false => [own, shadow].concat(),
            }
        };
        self.slots.iter().enumerate().flat_map(of_slot).collect()
    }

    fn argument_types(&self, convention: Convention) -> Vec<Type> {
        self.arguments(convention, |index, _| {
            self.slots[index].parameter.registers.iter().map(|register| register.ty).collect()
        })
    }

    fn argument_values(&self, convention: Convention, adapter: &Adapter) -> Vec<Value> {
        self.arguments(convention, |index, is_shadow| {
            let passed = adapter.shadows[index].filter(|_| is_shadow).unwrap_or(adapter.primals[index]);
            self.slots[index].registers(&adapter.builder, passed)
        })
    }

    /// The convention by which a user's function takes exactly the arguments.
    fn convention(&self, rule: Value, expected_result: &str) -> Result<Convention, Problem> {
        let splits_structs =
            parameters(self.module, rule, true).iter().all(|parameter| parameter.registers.len() == 1);
        let conventions =
            [false, true].map(|integers_have_shadows| Convention { integers_have_shadows, splits_structs });
        let declared =
            declared_parameters(rule, self.result.is_some() || self.function.result_in_memory().is_none());
        let fitting = conventions.into_iter().find(|&convention| self.argument_types(convention) == declared);
        fitting.ok_or_else(|| self.mismatch(rule, expected_result, self.argument_types(conventions[0])))
    }

    fn mismatch(&self, rule: Value, result: &str, parameters: Vec<Type>) -> Problem {
        let [rule, function] = [rule, self.function].map(|function| demangle(&function.name()));
        let parameters: Vec<String> = parameters.into_iter().map(spell).collect();
        Problem::new(
            format!("the rule `{rule}` for `{function}` has the wrong signature"),
            format!("expected `{result} ({})`", parameters.join(", ")),
        )
    }

    fn spelled_result(&self) -> Option<String> {
        self.result.as_ref().map(|result| spell(result.parameter.ty))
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
        let message = self.module.string(&at_run_time(rule.instructions().find_map(Value::location), &text));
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
