//! Calls of the runtime's elementary functions, which LLVM's vectoriser may widen.
//!
//! A call names its *variants*: the same function on vectors. The runtime's routines are compiled for no processor in
//! particular, so each variant is a wrapper with the caller's target, into which a routine is inlined.

use super::Lowerer;
use crate::binding::{Builder, Type, TypeKind, Value};
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_ad::rules::Math;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The most lanes that a routine takes.
const WIDEST_ROUTINE: u32 = 8;
/// Without this attribute, a function passes each vector in the widest registers that its target has.
const NARROWER_REGISTERS: &str = "min-legal-vector-width";

impl Lowerer<'_> {
    /// Absent unless the runtime has the function for this type and this processor.
    pub(super) fn elementary(&self, math: Math, argument: Value) -> Option<Value> {
        let (ty, features) = (argument.ty(), self.function.attributes().string("target-features")?);
        let has = |feature: &str| features.split(',').any(|found| found == feature);
        let is_offered = Math::ON_VECTORS.contains(&math)
            && matches!(ty.kind(), TypeKind::LLVMFloatTypeKind | TypeKind::LLVMDoubleTypeKind);
        if !is_offered || !has("+fma") || !has("+avx2") {
            return None;
        }
        let bytes = self.handles.module.size_of(ty);
        let most_lanes = if has("+avx512f") { 64 } else { 32 } / bytes as u32;
        let name = format!("{PREFIX}{}.{bytes}.{:x}", math.rule().name, FxBuildHasher.hash_one(&features));
        let scalar = self.wrapper(&name, math, ty, 1);
        let variant = |lanes: u32| {
            let wrapper = self.wrapper(&format!("{name}.{lanes}"), math, ty.vector(lanes), lanes);
            format!("_ZGV_LLVM_N{lanes}v_{name}({})", wrapper.name())
        };
        let variants: Vec<String> =
            [4, 8, 16].into_iter().filter(|&lanes| lanes <= most_lanes).map(variant).collect();
        self.function.attributes().remove_string(NARROWER_REGISTERS);
        let call = self.builder.call(scalar, &[argument]);
        call.attributes().set_string("vector-function-abi-variant", &variants.join(","));
        Some(call)
    }

    /// A float is computed as a double.
    fn wrapper(&self, name: &str, math: Math, ty: Type, lanes: u32) -> Value {
        let module = self.handles.module;
        if let Some(known) = module.function(name) {
            return known;
        }
        let (wrapper, builder) = Builder::function(module, name, ty.function(&[ty]), self.function);
        wrapper.attributes().remove_string(NARROWER_REGISTERS);
        wrapper.attributes().add(&["memory", "noinline", "nounwind", "speculatable", "willreturn"]);
        let double = module.float(FloatKind::Double);
        let wide = if lanes == 1 { double } else { double.vector(lanes) };
        let place = builder.alloca(wide);
        builder.store(builder.float_cast(wrapper.parameter(0), wide), place);
        let step = lanes.min(WIDEST_ROUTINE);
        let routine = self.runtime.routine(&format!("{}_of_{step}", math.rule().name));
        for first in (0..lanes).step_by(step as usize) {
            builder.call(routine, &[builder.offset(place, 8 * u64::from(first))]);
        }
        builder.ret(Some(builder.float_cast(builder.load(wide, place), ty)));
        // Nothing calls a variant until the vectoriser has run.
        module.keep(&[wrapper]);
        wrapper
    }
}

/// LLVM vectorises a reverse loop over records with x86's gathers, which on some of Intel's processors take three times as
/// long as the scalar loop. The preference would be lost if the derivative were inlined into its caller.
pub(super) fn avoid_gathers(functions: &[Value]) {
    let features = functions[0].attributes().string("target-features").unwrap_or_default();
    if !features.contains("+avx2") || functions.iter().all(|it| it.outermost_loops().is_empty()) {
        return;
    }
    for attributes in functions.iter().map(|function| function.attributes()) {
        let own = attributes.string("target-features").unwrap_or_default();
        attributes.set_string("target-features", &format!("{own},+prefer-no-gather,+prefer-no-scatter"));
    }
    functions[0].attributes().remove(&["alwaysinline"]);
    functions[0].attributes().add(&["noinline"]);
}
