//! Lowers `setjmp` and `longjmp` to branches and returns, which a reverse sweep can retrace.
//!
//! `longjmp` notes its buffer, and returns. Each call that may jump is followed by a test of that note, and its function
//! returns too, unless one of its own `setjmp`s has filled the buffer. The root makes a real jump of what is left.
//! This is done before variables move to registers, so each has its latest value after a jump, `volatile` or not.
//!
//! Every indirect call counts as one that may jump. A jump from code that is not differentiated stops the program.

use crate::binding::{Block, Builder, Module, Opcode, PassManager, Value};
use crate::calls::targets::is_indirect;
use crate::diagnose::report::at_run_time;
use crate::inspect::trace::{callers, closure, reachable_blocks};
use crate::runtime::{PREFIX, Runtime};
use enzyme_cc_ad::diagnose::refusal::Code;
use enzyme_cc_runtime::Role;
use rustc_hash::FxHashSet;

const SETJMP: [&str; 4] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp"];
const LONGJMP: [&str; 4] = ["longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"];
/// The routine by which a jump leaves the request.
pub const FINISH_JUMP: &str = "passive_finish_jump";

fn is_one_of(function: Value, names: &[&str]) -> bool {
    function.is_declaration() && names.contains(&&*function.name())
}

fn calls_one_of(call: Value, names: &[&str]) -> bool {
    call.called_function().is_some_and(|callee| is_one_of(callee, names))
}

pub fn is_setjmp(function: Value) -> bool {
    is_one_of(function, &SETJMP)
}

/// A jump becomes a return of zero, which these attributes would make undefined.
fn withdraw_promises(function_or_call: Value) {
    if function_or_call.attributes().has("noreturn") {
        function_or_call.attributes().add(&["cold"]);
    }
    function_or_call.attributes().remove(&["noreturn", "memory", "speculatable"]);
    function_or_call.result_attributes().remove(&[
        "noundef",
        "nonnull",
        "dereferenceable",
        "range",
        "nofpclass",
        "align",
    ]);
}

pub struct Jumps<'s> {
    module: Module,
    runtime: &'s Runtime,
    /// The functions that never jump. Those that are made later are not among them.
    never_jump: FxHashSet<Value>,
}

impl<'s> Jumps<'s> {
    pub fn new(module: Module, runtime: &'s Runtime) -> Self {
        let has_indirect_call = |function: &Value| function.calls().into_iter().any(is_indirect);
        let sources = module.functions().filter(|it| is_one_of(*it, &LONGJMP) || has_indirect_call(it));
        // A model, such as that of `qsort`, stands for a declaration.
        let callers_of = |function: Value| {
            let modelled = function
                .name()
                .strip_prefix(&format!("{PREFIX}model_"))
                .and_then(|name| module.function(name));
            let aliases = function.users().into_iter().filter(|user| user.is_alias());
            callers(function).into_iter().chain(modelled).chain(aliases).collect()
        };
        let may_jump = closure(sources, callers_of);
        let never_jumps = |it: &Value| !may_jump.contains(it) || Role::of(&it.name()) == Some(Role::Passive);
        Jumps { module, runtime, never_jump: module.functions().filter(never_jumps).collect() }
    }

    fn may_jump(&self, call: Value) -> bool {
        let may_jump =
            |callee: Value| !self.never_jump.contains(&callee) && !callee.name().starts_with("llvm.");
        call.called_function().map_or(is_indirect(call), may_jump)
    }

    fn call(&self, builder: &Builder, routine: &str, arguments: &[Value]) -> Value {
        builder.call(self.runtime.routine(&format!("passive_{routine}")), arguments)
    }

    /// Has a jump out of any of the root's calls go on as a real one.
    pub fn close_root(&self, root: Value) {
        let calls: Vec<Value> = root.calls().into_iter().filter(|&call| self.may_jump(call)).collect();
        let builder = self.new_block(root);
        builder.call(self.runtime.routine(FINISH_JUMP), &[]);
        builder.unreachable();
        for call in calls {
            self.test_after(call, builder.block());
        }
    }

    pub fn rewrite(&self, passes: &PassManager, function: Value) {
        let (setjmps, mut calls): (Vec<Value>, Vec<Value>) =
            function.calls().into_iter().partition(|&call| calls_one_of(call, &SETJMP));
        calls.retain(|&call| self.may_jump(call));
        if setjmps.is_empty() && calls.is_empty() {
            return;
        }
        withdraw_promises(function);
        let landings = (!setjmps.is_empty()).then(|| self.open_landings(function, &setjmps));
        if landings.is_some() {
            // A jump gives each landing a predecessor that earlier values need not dominate.
            passes.run(function, "reg2mem");
        }

        let (builder, result) = (self.new_block(function), function.value_type().result());
        let leave = builder.block();
        builder.ret((!result.is_void()).then(|| result.zero()));
        let after_setjmp =
            landings.as_ref().map(|it| reachable_blocks(it.blocks.clone())).unwrap_or_default();
        let may_land: Vec<bool> = calls.iter().map(|call| after_setjmp.contains(&call.block())).collect();
        let land = landings.map_or(leave, |landings| self.choose_landing(function, &landings, leave));
        for (call, may_land) in calls.into_iter().zip(may_land) {
            self.test_after(call, if may_land { land } else { leave });
        }
    }

    fn new_block(&self, function: Value) -> Builder {
        let builder = Builder::at_end(self.module, function.add_block());
        builder.locate(function.relocate(None));
        builder
    }

    /// Follows the call with a branch, which is taken while a jump is under way.
    fn test_after(&self, mut call: Value, if_jumping: Block) {
        let builder = Builder::before(self.module, call);
        if calls_one_of(call, &LONGJMP) {
            let start = self.call(&builder, "start_jump", &[call.operand(0), call.operand(1)]);
            call.erase_call();
            call = start;
        }
        withdraw_promises(call);
        if let Some(callee) = call.called_function() {
            withdraw_promises(callee);
        }
        let onward = builder.open_before(call.continuation());
        builder.branch(self.call(&builder, "is_jumping", &[]), if_jumping, onward);
    }

    /// Puts a block behind each `setjmp`, which starts by loading its result.
    fn open_landings(&self, function: Value, setjmps: &[Value]) -> Landings {
        let (module, int) = (self.module, self.module.int(32));
        let prologue = Builder::at_entry(module, function);
        let [value, frame] = [int, module.int(64)].map(|ty| prologue.alloca(ty));
        let mut blocks = Vec::new();
        for (site, call) in (1..).zip(setjmps.iter().map(|call| call.without_unwinding())) {
            let builder = Builder::before(module, call);
            let saves_mask =
                call.arguments().nth(1).unwrap_or(int.int((call.callee().name() == "setjmp").into()));
            let text = Code::Jump.at_run_time(
                "code that is not differentiated has jumped to a `setjmp` within the derivative",
                "compile the function that calls `longjmp` with enzyme-cc, and give it neither a rule nor a mark as inactive",
            );
            let message = module.string(&at_run_time(call.location(), &text));
            self.call(
                &builder,
                "set_jump",
                &[
                    call.operand(0),
                    saves_mask,
                    builder.load(module.int(64), frame),
                    module.word(site),
                    message,
                ],
            );
            builder.store(int.zero(), value);
            let result = builder.load(int, value);
            call.replace_with(result);
            call.erase();
            blocks.push(result.split_before());
        }
        let start =
            function.instructions().find(|it| !it.is(Opcode::LLVMAlloca)).expect("a block has an end");
        let builder = Builder::before(module, start);
        builder.locate(function.relocate(None));
        builder.store(self.call(&builder, "open_frame", &[]), frame);
        Landings { blocks, value, frame }
    }

    /// Returns the block that goes on at the right landing, or else at `leave`.
    fn choose_landing(&self, function: Value, landings: &Landings, leave: Block) -> Block {
        let builder = self.new_block(function);
        builder.store(self.call(&builder, "jump_value", &[]), landings.value);
        let site = self.call(&builder, "land", &[builder.load(self.module.int(64), landings.frame)]);
        let switch = builder.switch(site, leave, landings.blocks.len() as u32);
        for (site, &block) in (1..).zip(&landings.blocks) {
            switch.add_case(self.module.word(site), block);
        }
        builder.block()
    }
}

/// Where a function goes on after a jump to each of its `setjmp`s.
struct Landings {
    blocks: Vec<Block>,
    /// The variables for the result of `setjmp`, and for the number of this call of the function.
    value: Value,
    frame: Value,
}
