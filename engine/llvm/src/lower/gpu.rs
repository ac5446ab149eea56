//! The runtime routines that only a GPU has, and the shadows of the variables that its threads share.

use super::Lowerer;
use crate::binding::{TypeKind, Value};
use crate::calls::gpu::name_of;
use crate::diagnose::report::at_run_time;
use crate::inspect::trace::named_in;
use crate::languages::gpu;
use crate::languages::gpu::limits::{DYNAMIC_SHADOWS, SHADOW, dynamic_shadows};
use enzyme_cc_ad::diagnose::refusal::{Code, Stop};
use enzyme_cc_ad::ir::{FloatKind, Inst, Routine};

const NO_ROOM: Stop = Stop(
    Code::Device,
    "there is no room for the shadow of dynamic shared memory",
    "launch the kernel with `<<<...>>>`",
);

const OUT_OF_STEP: Stop = Stop(
    Code::Device,
    "lanes that shuffle here leave their loop at different times, so they do not meet again in the reverse sweep",
    "give all lanes of a wavefront the same number of iterations",
);

/// The size of a spare shadow. Any argument of a custom rule that is passed in registers is smaller.
const SPARE_WORDS: u64 = 32;

/// The first architecture at which the lanes of a warp can compare addresses.
const HAS_MATCH: u32 = 70;

impl Lowerer<'_> {
    /// Returns nothing for a routine that is the same as on a CPU.
    pub(super) fn device_routine(&self, inst: &Inst, routine: Routine, args: &[Value]) -> Option<Value> {
        let module = self.handles.module;
        let call = |name: &str, args: &[Value]| self.call_routine(name, args);
        let real =
            |value: Value| if value.ty().kind() == TypeKind::LLVMFloatTypeKind { "float" } else { "double" };
        Some(match routine {
            Routine::SharedShadow => self.shared_shadow(inst, args[0], args[1]),
            Routine::ExpectFlat => call("expect_flat", args),
            Routine::Barrier => call("barrier", &[self.context?, args[0]]),
            Routine::LastBarrier => call("last_barrier", &[self.context?]),
            Routine::Exchange(pattern) => {
                call(&format!("exchange_{}_{}", name_of(pattern), real(args[1])), args)
            }
            Routine::Collect(pattern) => {
                if module.is_amd() {
                    call("expect_lanes", &[args[0], self.stop_at(inst, OUT_OF_STEP)]);
                }
                call(&format!("collect_{}_{}", name_of(pattern), real(args[1])), args)
            }
            Routine::Take => {
                let name = format!("take_{}", inst.ty.float_kind()? as u32);
                self.under_condition(inst, || call(&name, &[self.generic(args[0])]))
            }
            Routine::Accumulate { by_warp } => {
                let kind = self.source[inst.args[1]].ty.float_kind()?;
                let can_match = !module.is_amd() && gpu::generation(module) >= HAS_MATCH;
                let way = if by_warp && can_match && kind >= FloatKind::Single { "_by_warp" } else { "" };
                let name = format!("accumulate{way}_{}", kind as u32);
                self.under_condition(inst, || call(&name, &[self.generic(args[0]), args[1]]))
            }
            Routine::SpareShadow => {
                let spare = self.prologue.alloca(module.int(64).array(SPARE_WORDS));
                self.builder.fill(spare, module.int(8).zero(), module.word(8 * SPARE_WORDS), 8);
                spare
            }
            _ => return None,
        })
    }

    fn stop_at(&self, inst: &Inst, stop: Stop) -> Value {
        self.handles.module.string(&at_run_time(self.location(inst.source.location), &stop.text()))
    }

    /// The same pointer, in the generic address space.
    fn generic(&self, pointer: Value) -> Value {
        self.builder.convert(pointer, self.handles.module.pointer(0), false)
    }

    /// The shadow of a `__shared__` variable. That of dynamic shared memory lies behind it, where the launch makes room.
    fn shared_shadow(&self, inst: &Inst, address: Value, direction: Value) -> Value {
        let (module, variable) = (self.handles.module, named_in(address)[0]);
        let number = direction.as_int().expect("a direction is a constant") as u32;
        if gpu::is_dynamic(variable) {
            let directions = dynamic_shadows(self.function).max(u64::from(number) + 1);
            self.function.attributes().set_string(DYNAMIC_SHADOWS, &directions.to_string());
            let message = self.stop_at(inst, NO_ROOM);
            return self
                .builder
                .call(self.runtime.routine("dynamic_twin"), &[self.generic(address), direction, message]);
        }
        let mut shadows = self.target.shared_shadows.borrow_mut();
        self.generic(
            *shadows.entry((variable, number)).or_insert_with(|| module.add_variable_like(variable, SHADOW)),
        )
    }
}
