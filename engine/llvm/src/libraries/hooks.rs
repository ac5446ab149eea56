//! Describes a routine's call to the engine, and makes the function through which a derivative reaches its rule.

use super::{Routine, mpi, runtime_routine};
use crate::binding::{Builder, Linkage, Module, Opcode, Type, Value};
use crate::inspect::handles::Handles;
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir::abi::hook_phase;
use enzyme_cc_ad::ir::external::{Hook, Numbers, Role};
use enzyme_cc_runtime::abi::{ARGUMENT_WORDS, Spelling};

impl Routine {
    /// `width` is the request's number of directions.
    pub fn lift(&self, handles: &mut Handles, call: Value, width: u32) -> Hook {
        let role = |(index, letter): (usize, char)| {
            let numbers = |count: u64| Some(self.kind?.size() * count);
            let mpi::Elements { kind, are_integers, size } = match (self.kind, letter) {
                (_, 'i' | 'q' | 'n' | 't') => return Role::Input,
                (_, 'o') => return Role::Output,
                (None, _) => mpi::elements(call, &self.letters, index),
                (kind, 's' | '=' | 'g' | 'p') => {
                    mpi::Elements { kind, are_integers: false, size: numbers(1 + u64::from(self.is_complex)) }
                }
                (kind, _) => mpi::Elements {
                    kind,
                    are_integers: false,
                    size: numbers(1).filter(|_| "x~".contains(letter)),
                },
            };
            Role::Numbers(Numbers {
                reads: !"w=~p".contains(letter),
                writes: !"rsxg".contains(letter),
                kind,
                are_integers,
                size,
            })
        };
        let communicates = self.kind.is_none();
        // Eigen's kernels also take their work space, and a call of MPI may take the memory that MPI remembers.
        let further = (communicates || self.spelling == Spelling::Strided)
            .then(|| call.argument_count() as usize - self.letters.len());
        let further = std::iter::repeat_n(if communicates { 'u' } else { 'o' }, further.unwrap_or(0));
        let roles: Vec<Role> = self.letters.chars().chain(further).enumerate().map(role).collect();
        let function = self.packer(handles.module, call, &roles, if communicates { width.into() } else { 1 });
        Hook { function: handles.add(function), roles, communicates }
    }

    /// Takes what the engine passes to a hook, and calls the rule on an array of that for each direction.
    fn packer(&self, module: Module, call: Value, roles: &[Role], width: u64) -> Value {
        let (pointer, word, flag) = (module.pointer(0), module.int(64), module.int(1));
        let is_array = |role: &&Role| matches!(role, Role::Numbers(_));
        let operands = call.arguments().take(roles.len()).map(Value::ty);
        let arrays = (0..width).flat_map(|_| roles.iter().filter(is_array));
        let shadows = arrays.flat_map(|_| [pointer, flag, flag, flag, flag, word, word, word]);
        let types: Vec<Type> = [pointer, word, pointer].into_iter().chain(operands).chain(shadows).collect();
        let name = format!("{}.hook{width}", call.callee().name());
        let ty = module.int(32).function(&types);
        if let Some(known) = module.function(&name).filter(|known| known.value_type() == ty) {
            return known;
        }
        let function = module.add_function(&name, ty, Linkage::LLVMInternalLinkage);
        function.attributes().add(&["nounwind", "noinline"]);
        let (builder, given) =
            (Builder::at_end(module, function.add_block()), function.parameters().collect::<Vec<_>>());
        let count = roles.len() as u64;
        let packed = builder.alloca(word.array(ARGUMENT_WORDS * count * width));
        let mut shadows = given[3 + roles.len()..].chunks(ARGUMENT_WORDS as usize - 1);
        for (index, (role, &operand)) in (0..count * width).zip(roles.iter().zip(&given[3..]).cycle()) {
            let shadow = is_array(&role).then(|| shadows.next()).flatten().unwrap_or_default();
            for (field, &value) in (0..).zip([operand].iter().chain(shadow)) {
                let value =
                    if value.ty().is_pointer() { value } else { builder.int_cast(value, word, false) };
                builder.store(value, builder.offset(packed, 8 * (ARGUMENT_WORDS * index + field)));
            }
        }
        let runtime = |name: &String| runtime_routine(module, name);
        let mut arguments =
            vec![given[0], given[1], module.int(32).int(self.spelling as u128), given[2], packed];
        arguments.extend(self.library.as_ref().map(|name| with_callee(module, runtime(name), call)));
        if self.kind.is_none() {
            if roles.len() > self.letters.len() {
                arguments[1] = builder.binary(Opcode::LLVMOr, given[1], module.word(hook_phase::REMEMBERED));
            }
            arguments.extend([module.word(count), module.word(width), self.primal(module, call)]);
        }
        let rule = runtime(self.rule.as_ref().expect("one without a hook has become its model"));
        builder.ret(Some(builder.call(rule, &arguments)));
        function
    }

    /// Makes the call itself, on such an array. Returns its error, which Fortran leaves behind its last argument.
    fn primal(&self, module: Module, call: Value) -> Value {
        let (name, error) = (format!("{PREFIX}{}.unpacked", call.callee().name()), module.int(32));
        let function =
            module.add_function(&name, error.function(&[module.pointer(0)]), Linkage::LLVMInternalLinkage);
        function.attributes().add(&["nounwind"]);
        let builder = Builder::at_end(module, function.add_block());
        let unpack = |(index, own): (u64, Value)| {
            builder.load(own.ty(), builder.offset(function.parameter(0), 8 * ARGUMENT_WORDS * index))
        };
        let arguments: Vec<Value> = (0..).zip(call.arguments()).map(unpack).collect();
        let returned = builder.call_as(call.called_type(), call.callee(), &arguments);
        let is_fortran = self.spelling == Spelling::Fortran;
        builder.ret(Some(if is_fortran {
            builder.load(error, arguments[self.letters.len() - 1])
        } else {
            returned
        }));
        function
    }
}

/// A function that carries out orders may need the routine that is being called, after the order.
fn with_callee(module: Module, library: Value, call: Value) -> Value {
    if library.parameter_count() == 1 {
        return library;
    }
    let ty = module.void().function(&[module.pointer(0)]);
    let function =
        module.add_function(&format!("{}.bound", library.name()), ty, Linkage::LLVMInternalLinkage);
    let builder = Builder::at_end(module, function.add_block());
    builder.call(library, &[function.parameter(0), call.callee()]);
    builder.ret(None);
    function
}
