//! Finds out at run time which floats an inactive call has overwritten, where it has no detached copy.
//!
//! Each array of floats that the call is handed is saved before it and compared after it. An element that has changed
//! loses its derivative. An array whose size or type is not in sight is not compared.

use super::Preparer;
use super::inactive::followed_callee;
use crate::binding::{Builder, Opcode, Type, Value};
use crate::calls::{Callee, classify};
use crate::inspect::names::demangle;
use crate::inspect::trace::{closure, object_of};
use enzyme_cc_ad::ir::external::Behaviour;

/// An array of floats that an inactive call may overwrite unseen.
pub struct Exposed {
    block: Value,
    element: Type,
}

/// The attribute of a call around which the arrays are compared already.
const COMPARED: &str = "enzyme.compared";

impl Preparer<'_> {
    pub(super) fn exposed_by(&self, call: Value) -> Vec<Exposed> {
        let needs_comparing = self.annotations.is_inactive_call(call)
            && call.may_write()
            && followed_callee(call).is_none()
            && call.attributes().string(COMPARED).is_none()
            && !self.module.is_device()
            && !self.options.has_views;
        if !needs_comparing || only_takes_constants(call) {
            return Vec::new();
        }
        let mut blocks: Vec<Value> = call.arguments().map(|it| object_of(self.module, it).0).collect();
        blocks.dedup();
        let exposed = |block: Value| Some(Exposed { block, element: element_of(block)? });
        blocks
            .into_iter()
            .filter(|&block| self.factors_of_size(block).is_some())
            .filter_map(exposed)
            .collect()
    }

    /// Values whose product is the size of the block in bytes.
    fn factors_of_size(&self, block: Value) -> Option<Vec<Value>> {
        let size_of = |ty: Type| self.module.word(self.module.size_of(ty));
        if block.is_variable() {
            return (!block.is_read_only()).then(|| vec![size_of(block.value_type())]);
        }
        if block.is(Opcode::LLVMAlloca) {
            return Some(vec![size_of(block.allocated_type()), block.operand(0)]);
        }
        match block.is_call().then(|| classify(block, self.annotations, self.options.mode))? {
            Callee::External(Behaviour::Allocate { size, .. }) => {
                Some(size.into_iter().map(|index| block.operand(index)).collect())
            }
            _ => None,
        }
    }

    pub(super) fn compare_around(&mut self, call: Value) {
        let (module, word) = (self.module, self.module.int(64));
        for Exposed { block, element } in self.exposed_by(call) {
            let builder = Builder::before(module, call);
            let factors = self.factors_of_size(block).into_iter().flatten();
            let size = factors.fold(word.int(1), |size, factor| {
                builder.binary(Opcode::LLVMMul, size, builder.int_cast(factor, word, false))
            });
            let old = builder.call(self.runtime.routine("passive_remember"), &[block, size]);
            let suffix = element.libm_suffix().expect("`element_of` has checked that");
            let builder = Builder::after(module, call);
            let detach =
                builder.call(self.runtime.routine(&format!("detach_changed{suffix}")), &[block, old, size]);
            builder.call(self.runtime.routine("passive_forget"), &[old]);
            detach.inline();
        }
        call.attributes().set_string(COMPARED, "");
    }
}

/// Whether all its pointers are to `const`, which only a mangled name shows.
fn only_takes_constants(call: Value) -> bool {
    let name = call.called_function().map(|callee| demangle(&callee.name())).unwrap_or_default();
    let Some((_, parameters)) = name.rsplit_once('(') else { return false };
    let is_constant = |ty: &str| !ty.contains(['*', '&']) || ty.contains(" const*") || ty.contains(" const&");
    parameters.split(',').all(is_constant) && parameters.split(',').count() == call.argument_count() as usize
}

/// The one type of float as which the block is loaded and stored.
fn element_of(block: Value) -> Option<Type> {
    let is_derived = |user: &Value| user.is(Opcode::LLVMGetElementPtr) || user.is(Opcode::LLVMPHI);
    let addresses = closure([block], |address| address.users().into_iter().filter(is_derived).collect());
    let accessed = |user: Value| match user.opcode()? {
        Opcode::LLVMLoad => Some(user.ty().scalar()),
        Opcode::LLVMStore if addresses.contains(&user.operand(1)) => Some(user.operand(0).ty().scalar()),
        _ => None,
    };
    let mut types = addresses.iter().flat_map(|address| address.users()).filter_map(accessed);
    types.next().filter(|&first| first.libm_suffix().is_some() && types.all(|ty| ty == first))
}
