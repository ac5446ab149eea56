//! Hides tests of equality from LLVM while it simplifies a function that will be differentiated.
//!
//! Where `x == 1.0` holds, LLVM may use `1.0` for `x`. That keeps every value, and loses the
//! derivative. The same goes for a pointer that equals a global's address, and its shadow.
//!
//! So while the passes run, each such test is a call of an opaque, pure function, from which LLVM can learn nothing.

use crate::binding::{Builder, Linkage, Module, Opcode, Type, Value};
use crate::binding::{IntPredicate as Int, RealPredicate as Real};
use rustc_hash::FxHashMap;

/// The opaque functions.
#[derive(Default)]
pub struct Equalities {
    /// By the type of the operands, the number of the predicate, and whether the test is the program's own.
    stand_ins: FxHashMap<(Type, u32, bool), Value>,
    /// The predicate that each stands for, and whether the test is the program's own.
    predicates: FxHashMap<Value, (Predicate, bool)>,
}

/// The metadata of a test of floats for equality that the program makes, and that may guard a shortcut.
pub const TIE: &str = "enzyme.tie";

fn is_of_equality(test: Real) -> bool {
    matches!(test, Real::LLVMRealOEQ | Real::LLVMRealUEQ | Real::LLVMRealONE | Real::LLVMRealUNE)
}

#[derive(Clone, Copy)]
enum Predicate {
    Real(Real),
    Int(Int),
}

fn equality(instruction: Value) -> Option<Predicate> {
    match instruction.opcode()? {
        // Rust's code meets InstCombine, which makes `==` of `<=` and `>=`.
        Opcode::LLVMFCmp if crate::languages::rust::is_rust(instruction.block().function()) => {
            Some(Predicate::Real(instruction.float_predicate()))
        }
        Opcode::LLVMFCmp => {
            Some(instruction.float_predicate()).filter(|&test| is_of_equality(test)).map(Predicate::Real)
        }
        Opcode::LLVMICmp if instruction.operands().any(|side| side.is_variable() && !side.is_read_only()) => {
            Some(Predicate::Int(instruction.int_predicate()))
        }
        _ => None,
    }
}

impl Equalities {
    pub fn hide(&mut self, module: Module, function: Value, is_the_programs: bool) {
        for comparison in function.instructions().collect::<Vec<_>>() {
            let Some(predicate) = equality(comparison) else { continue };
            let sides: Vec<Value> = comparison.operands().collect();
            let number = match predicate {
                Predicate::Real(test) => test as u32,
                Predicate::Int(test) => test as u32,
            };
            let stand_in =
                *self.stand_ins.entry((sides[0].ty(), number, is_the_programs)).or_insert_with(|| {
                    let ty = comparison.ty().function(&[sides[0].ty(); 2]);
                    let stand_in = module.add_function("enzyme.equality", ty, Linkage::LLVMExternalLinkage);
                    stand_in.attributes().add(&["memory", "nounwind", "willreturn", "speculatable"]);
                    stand_in
                });
            self.predicates.insert(stand_in, (predicate, is_the_programs));
            comparison.replace_with(Builder::before(module, comparison).call(stand_in, &sides));
            comparison.erase();
        }
    }

    pub fn reveal(&self, module: Module, function: Value) {
        for call in function.calls() {
            let Some(&(predicate, is_the_programs)) = self.predicates.get(&call.callee()) else { continue };
            let (builder, left, right) = (Builder::before(module, call), call.operand(0), call.operand(1));
            let comparison = match predicate {
                Predicate::Real(test) => builder.compare_floats(test, left, right),
                Predicate::Int(test) => builder.compare_ints(test, left, right),
            };
            if is_the_programs
                && comparison.is_instruction()
                && matches!(predicate, Predicate::Real(test) if is_of_equality(test))
            {
                comparison.set_metadata(module.metadata_kind(TIE), Some(module.metadata_node(&[])));
            }
            call.replace_with(comparison);
            call.erase();
        }
    }
}
