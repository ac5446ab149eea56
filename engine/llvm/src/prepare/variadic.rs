//! Turns calls with variable arguments into ordinary ones.
//!
//! The caller puts those arguments in a buffer, as the x86-64 ABI would on the stack. The callee's
//! `va_list` then says that all registers are used up, and that the stack is that buffer. On another
//! architecture, or if the fixed arguments do not fit, the call stays and cannot be entered.

use crate::binding::{Builder, Module, Type, Value};
use rustc_hash::FxHashMap;

/// Two offsets into the saved registers, the address of the next argument, and that of those registers.
pub const LIST_SIZE: u64 = 24;
const REGISTERS_USED_UP: [u128; 2] = [48, 176];
const SLOT: u64 = 8;

/// For each variadic function, the copy that takes a buffer.
#[derive(Default)]
pub struct Variadics(FxHashMap<Value, Value>);

impl Variadics {
    /// A function with the types of this call's arguments, which does what the call does.
    pub fn packer(&mut self, module: Module, call: Value, function: Value) -> Option<Value> {
        let (types, fixed): (Vec<Type>, _) =
            (call.arguments().map(Value::ty).collect(), function.value_type().parameters());
        let fits = call.ty() == function.value_type().result() && types.starts_with(&fixed);
        if !cfg!(target_arch = "x86_64") || !fits {
            return None;
        }
        let callee = *self.0.entry(function).or_insert_with(|| taking_buffer(module, function));
        let (packer, builder) =
            Builder::function(module, &function.name(), call.ty().function(&types), function);
        packer.attributes().add(&["alwaysinline"]);

        let mut size: u64 = 0;
        let place = |index: u32| {
            let copied = call.parameter_attributes(index).type_of("byval");
            let ty = copied.unwrap_or(types[index as usize]);
            let offset = size.next_multiple_of(module.align_of(ty).max(SLOT));
            size = offset + module.size_of(ty);
            (packer.parameter(index), copied, offset)
        };
        let places: Vec<_> = (fixed.len() as u32..call.argument_count()).map(place).collect();
        let buffer = builder.alloca(module.union_of_words(size.div_ceil(SLOT).max(1)));
        buffer.set_align(64);
        for (argument, copied, offset) in places {
            match (copied, builder.offset(buffer, offset)) {
                (Some(ty), slot) => builder.copy(slot, 8, argument, 1, module.word(module.size_of(ty))),
                (None, slot) => builder.store(argument, slot),
            };
        }
        let result =
            builder.call(callee, &packer.parameters().take(fixed.len()).chain([buffer]).collect::<Vec<_>>());
        builder.ret_result_of(result);
        Some(packer)
    }
}

fn taking_buffer(module: Module, function: Value) -> Value {
    let copy = function.clone_function().replace_dots();
    let buffer = copy.parameters().last().expect("it has just been added");
    for start in copy.calls().into_iter().filter(|call| call.callee().name().starts_with("llvm.va_start")) {
        let (builder, list) = (Builder::before(module, start), start.operand(0));
        let [integers, floats] = REGISTERS_USED_UP.map(|offset| module.int(32).int(offset));
        for (offset, field) in [(0, integers), (4, floats), (8, buffer), (16, buffer.ty().zero())] {
            builder.store(field, builder.offset(list, offset));
        }
        start.erase();
    }
    copy
}
