//! Tells each push which line it tapes for, so that a tape that runs out of memory can name the worst.

use crate::binding::{Location, Module, Opcode, Value};
use crate::diagnose::report::{at_run_time, users_place};
use crate::inspect::trace::closure;
use crate::runtime::Runtime;
use enzyme_cc_ad::diagnose::refusal::Code;
use rustc_hash::FxHashMap;

const REMEDY: &str = "mark the outermost loop with `__enzyme_checkpoint(N)`, or name its function in the setting \
                      `checkpoints`; `-Rpass=enzyme` says what each line tapes";

/// The operand of a push or a pop that pairs the two. It follows the context and the size.
const MARK: u32 = 2;

/// Only an outer derivative reads a push's mark. Once there can be none, a `Site` of `tape.h` takes its place.
pub fn name_pushes(
    module: Module,
    runtime: &Runtime,
    functions: &[Value],
    request: Option<Location>,
    name: &str,
) {
    let text = Code::OutOfMemory
        .at_run_time(&format!("out of memory for the tape of the derivative of `{name}`"), REMEDY);
    // It is not copied into each part of a large derivative, which would then change whenever the request moves.
    let request = module.add_constant("enzyme.request", module.text(&at_run_time(request, &text)));
    let (push, mut sites) = (runtime.routine("push"), FxHashMap::default());
    let calls: Vec<Value> = functions.iter().flat_map(|function| function.calls()).collect();
    let pop = runtime.routine("pop");
    for call in calls.iter().filter(|call| call.callee() == pop) {
        call.set_operand(MARK, module.word(0));
    }
    for call in calls.into_iter().filter(|call| call.callee() == push) {
        let place = busiest_line(call);
        let line = place.map(|place| place.to_string()).unwrap_or_default();
        let site = *sites.entry(line).or_insert_with_key(|line| {
            let site =
                module.add_constant("enzyme.site", module.constant_record(&[request, module.text(line)]));
            site.allow_copies();
            site.set_align(8);
            site
        });
        call.set_operand(MARK, site.address_as(module.int(64)));
    }
}

/// A push reserves room for a whole block or loop. This is the line that most of the values in it come from.
fn busiest_line(push: Value) -> Option<Location> {
    let indexed = |address: Value| {
        address.users().into_iter().filter(|user| user.is(Opcode::LLVMGetElementPtr)).collect()
    };
    let stores =
        closure([push], indexed).into_iter().flat_map(Value::users).filter(|user| user.is(Opcode::LLVMStore));
    let values = stores.map(|store| store.operand(0)).filter(|value| value.is_instruction());
    let mut lines: Vec<Location> = values.filter_map(|value| users_place(value.location())).collect();
    lines.sort_by_key(|place| (place.line(), place.column()));
    let most = lines.chunk_by(|one, other| one.line() == other.line()).max_by_key(|line| line.len());
    most.map(|line| line[0]).or(users_place(push.location()))
}
