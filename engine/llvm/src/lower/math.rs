//! The mathematics that derivatives add: as an instruction, an intrinsic, or a call to libm.

use super::Lowerer;
use crate::binding::{Opcode, Type, TypeKind, Value};
use crate::calls::gpu::amd::{self, OCML};
use crate::languages::gpu::{FAST, LIBDEVICE};
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir;
use enzyme_cc_ad::rules::{Home, Math};

impl Lowerer<'_> {
    pub(super) fn math(&self, inst: &ir::Inst, math: Math, args: &[Value]) -> Value {
        use Math::*;
        let ty = self.handles.lower_type(&inst.ty);
        let binary = |opcode| self.builder.binary(opcode, args[0], args[1]);
        let name = match math {
            fadd => return binary(Opcode::LLVMFAdd),
            fsub => return binary(Opcode::LLVMFSub),
            fmul => return binary(Opcode::LLVMFMul),
            fdiv => return binary(Opcode::LLVMFDiv),
            fneg => return self.builder.negate(args[0]),
            _ if math.is_mark() => return self.runtime.call_mark(&self.builder, math, args),
            fmax => "maxnum",
            sqrt | fabs | copysign | round => math.rule().name,
            sin | cos | sinh | cosh | atan | exp | log | pow | powi | ldexp
                if !self.handles.module.is_device() =>
            {
                math.rule().name
            }
            _ => return self.library_call(self.library_of(inst, math), math, ty, args),
        };
        let overloads: Vec<Type> = [ty]
            .into_iter()
            .chain(args.iter().map(|arg| arg.ty()).filter(|arg| arg.scalar().is_integer()))
            .collect();
        self.builder.call(self.handles.module.intrinsic(&format!("llvm.{name}"), &overloads), args)
    }

    /// The prefix of the library that has the function. The partials of CUDA's fast functions are fast too.
    fn library_of(&self, inst: &ir::Inst, math: Math) -> &'static str {
        let primal = inst.source.location.and_then(|handle| self.handles.value(handle).called_function());
        let has_fast = matches!(math, Math::sin | Math::cos | Math::log | Math::pow);
        match math.home() {
            Home::Runtime => PREFIX,
            _ if has_fast && primal.is_some_and(|function| function.name().starts_with(FAST)) => FAST,
            _ if self.handles.module.is_amd() => OCML,
            _ if self.handles.module.is_device() => LIBDEVICE,
            _ => "",
        }
    }

    /// No library function takes vectors, so the rules that lead here are only ever applied to scalars.
    fn library_call(&self, library: &str, math: Math, ty: Type, args: &[Value]) -> Value {
        let (builder, module) = (&self.builder, self.handles.module);
        let is_ours = library == PREFIX;
        let (computed_as, suffix) = match (ty.libm_suffix(), ty.kind()) {
            (Some(suffix), _) => (ty, suffix),
            (None, TypeKind::LLVMFP128TypeKind) if is_ours => (module.float(ir::FloatKind::X87), "l"),
            (None, TypeKind::LLVMFP128TypeKind) => (ty, "f128"),
            (None, _) => (module.float(ir::FloatKind::Single), "f"),
        };
        let args: Vec<Value> = args
            .iter()
            .map(|&arg| if arg.ty() == ty { builder.float_cast(arg, computed_as) } else { arg })
            .collect();
        let signature = computed_as.function(&args.iter().map(|arg| arg.ty()).collect::<Vec<_>>());
        let name = if library == OCML {
            amd::symbol_of(math, computed_as)
        } else {
            format!("{library}{}{suffix}", math.rule().name)
        };
        let function = if is_ours { module.function(&name) } else { None }
            .unwrap_or_else(|| module.declare(&name, signature));
        let call = builder.call_as(signature, function, &args);
        call.attributes().add(&["memory", "nounwind", "willreturn"]);
        builder.float_cast(call, ty)
    }
}
