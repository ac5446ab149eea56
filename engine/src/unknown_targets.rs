//! Calls through pointers that turn out to lead to code that we have not seen.
//!
//! Whether that ever happens is only known at run time. So where such a call would lose a
//! derivative, the program stops instead of making it.

use crate::ir::*;
use crate::library::Opacity;
use crate::refusal::Reason;

const MESSAGE: &str =
    "a derivative flows through this call, but its target was not compiled and linked by enzyme-cc";

/// Returns the calls that the faults of this kind name. If there are any, the analyses must be repeated.
pub fn stop_at(program: &mut Program, faults: &[(Site, Reason)]) -> Vec<Handle> {
    let calls =
        faults.iter().filter(|fault| matches!(fault.1, Reason::Opaque { why: Opacity::OtherTarget, .. }));
    let calls: Vec<Site> = calls.map(|fault| fault.0).collect();
    let origins = calls.iter().filter_map(|&call| program[call].source.origin).collect();
    for &Site { function, value: call } in &calls {
        let function = &mut program.functions[function];
        let block = function.blocks.keys().find(|&block| function.blocks[block].insts.contains(&call));
        let block = block.expect("the call stands in a block");
        let builder = &mut Builder::new(function, block);
        for value in builder.reopen(block) {
            if value != call {
                builder.place(value);
                continue;
            }
            builder.location = builder.function[call].source.location;
            let always = builder.int(1, Type::BOOL);
            builder.fail_if(always, MESSAGE);
            // A value of any type will do for a call that had none.
            let ty = Some(builder.ty(call)).filter(|ty| *ty != Type::Void).unwrap_or(Type::BOOL);
            builder.function[call].ty = ty.clone();
            let nothing = builder.zero(ty);
            builder.redefine(call, nothing);
        }
    }
    origins
}
