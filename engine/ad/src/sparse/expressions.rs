//! Follows values to their users, and computes them again from other inputs.

use crate::ir::{Builder, Constant, Function, Inst, IntegerOp, Op, Source, Value};
use crate::rules::Math;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// The instructions that use each value, once for each use. Terminators are not among them.
pub struct Users(SecondaryMap<Value, Vec<Value>>);

impl Users {
    pub fn new(function: &Function) -> Users {
        let mut users: SecondaryMap<Value, Vec<Value>> = SecondaryMap::new();
        for user in function.instructions() {
            for &operand in &function[user].args {
                users[operand].push(user);
            }
        }
        Users(users)
    }

    pub fn of(&self, value: Value) -> &[Value] {
        &self.0[value]
    }

    /// The roots, and each user of a member for which `follows` holds.
    pub fn closure(
        &self,
        roots: impl IntoIterator<Item = Value>,
        follows: impl Fn(Value) -> bool,
    ) -> FxHashSet<Value> {
        let mut pending = Vec::from_iter(roots);
        let mut found = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if found.insert(value) {
                pending.extend(self.of(value).iter().filter(|&&user| follows(user)));
            }
        }
        found
    }
}

/// Whether the instruction may be computed for operands that the program would not have given it.
pub fn is_speculatable(function: &Function, value: Value) -> bool {
    use Math::*;
    let inst = &function[value];
    match inst.op {
        Op::Integer(IntegerOp::Divide | IntegerOp::Remainder) => function.is_constant(inst.args[1]),
        Op::Math(math) => matches!(math, fadd | fsub | fmul | fdiv | fmod | fneg),
        Op::External(_) | Op::Runtime(_) | Op::Register(_) => false,
        ref op => op.is_pure(),
    }
}

/// Whether the value is a constant that may be taken for zero.
pub fn is_zero(function: &Function, value: Value) -> bool {
    matches!(
        function[value].op,
        Op::Constant(Constant::Zero | Constant::Undefined | Constant::Int(0) | Constant::Float(0.0))
    )
}

/// Copies expressions from one function into the function of a builder.
pub struct Copier<'c> {
    pub source: &'c Function,
    /// What stands for values of the source. Each copy is added.
    pub known: FxHashMap<Value, Value>,
    /// The instructions that are copied, or all if absent. Any other value that is not `known` stands for itself.
    pub only: Option<&'c FxHashSet<Value>>,
}

impl Copier<'_> {
    /// The copies get the builder's source position.
    pub fn copy(&mut self, builder: &mut Builder, value: Value) -> Value {
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let inst = &self.source[value];
        if self.source.is_constant(value) {
            return builder.function.values.push(inst.clone());
        }
        if self.only.is_some_and(|only| !only.contains(&value)) {
            return value;
        }
        let args = inst.args.iter().map(|&arg| self.copy(builder, arg)).collect();
        let source = Source { location: builder.location, ..inst.source };
        let copy = builder.function.values.push(Inst { args, source, ..inst.clone() });
        self.known.insert(value, copy);
        builder.place(copy)
    }
}
