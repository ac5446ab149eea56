//! Lowering: turns the engine's IR into LLVM functions, one instruction at a time.
//!
//! An instruction that came from LLVM is cloned, so it keeps its flags and attributes, and any other is generated.
//! Promises that held within one sweep of the primal are dropped, and the engine's own alias classes are added.

mod aliases;
pub mod edits;
mod gpu;
mod instruction;
mod math;
mod pieces;
mod routines;
pub mod sites;
pub mod size_limits;
mod tags;
mod teams;
mod vectors;

use crate::binding::{Block, Builder, Linkage, Location, Module, Opcode, Type, Value};
use crate::diagnose::report::{at_run_time_within, is_users};
use crate::inspect::handles::Handles;
use crate::inspect::names::{bare_name, demangle};
use crate::runtime::Runtime;
use aliases::Aliases;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use enzyme_cc_ad::ir::{self, Constant, Context, FunctionId, Handle, Op, Program, Terminator};
use enzyme_cc_runtime::abi::CONTEXT_WORDS;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};

/// Returns the new functions, the root first.
pub fn lower(
    program: &Program,
    handles: &Handles,
    runtime: &Runtime,
    near: Option<Location>,
    has_gpu_memory: bool,
) -> Vec<Value> {
    let mut namesakes = FxHashMap::default();
    let functions =
        program.functions.values().map(|function| declare(function, handles, near, &mut namesakes));
    let target = Target { has_gpu_memory, ..Target::new(program, handles, runtime, functions.collect()) };
    for id in program.functions.keys() {
        Lowerer::for_new_function(&target, id).lower_function();
    }
    let functions = target.functions;
    // At -O3, LLVM 22 promotes a recursive function's pointer argument to the value behind it, even if
    // the function changes that value through another pointer before it calls itself.
    handles.module.keep(&Vec::from_iter(program.recursive_functions().into_iter().map(|id| functions[id])));
    functions.values().copied().collect()
}

fn result_type(handles: &Handles, results: &[ir::Type]) -> Type {
    match results {
        [] => handles.module.void(),
        [only] => handles.lower_type(only),
        all => handles.module.record(&all.iter().map(|ty| handles.lower_type(ty)).collect::<Vec<_>>()),
    }
}

/// A profiler would drop all that follows a mangled name, and a debugger would not demangle it. PTX allows no `::`.
fn symbol(module: Module, name: &str) -> String {
    if module.is_device() {
        return format!("{name}.enzyme");
    }
    // Rust's mangling has pairs of dots, and the link gives a private function numbers.
    let (start, roles) = name.split_at(name.replace("..", "::").find('.').unwrap_or(name.len()));
    let roles = roles.split('.').filter(|role| !role.chars().all(|letter| letter.is_ascii_hexdigit()));
    let start = bare_name(&demangle(start).replace("(anonymous namespace)::", ""));
    [&*start].into_iter().chain(roles).chain(["enzyme"]).collect::<Vec<_>>().join(".")
}

/// Adds the function without a body. If its origin has no source position, it is described as standing `near`.
fn declare(
    source: &ir::Function,
    handles: &Handles,
    near: Option<Location>,
    namesakes: &mut FxHashMap<String, usize>,
) -> Value {
    let (module, signature) = (handles.module, &source.signature);
    let context = signature.context.is_passed().then(|| module.pointer(0));
    let parameters: Vec<Type> =
        signature.parameters.iter().map(|ty| handles.lower_type(ty)).chain(context).collect();
    let ty = result_type(handles, &signature.results).function(&parameters);
    // LLVM would tell namesakes apart by a count over the whole module, which any change shifts.
    let name = symbol(module, &signature.name);
    let earlier = namesakes.entry(name.clone()).or_default();
    let name = if *earlier == 0 { name } else { format!("{name}.{earlier}") };
    *earlier += 1;
    let function = module.add_function(&name, ty, Linkage::LLVMInternalLinkage);
    if context.is_some() {
        function.parameter_attributes(parameters.len() as u32 - 1).add(&["noalias"]);
    }
    let origin = handles.value(signature.origin.expect("every function comes from one of the host's"));
    function.inherit(origin);
    if origin.has_personality() {
        function.set_personality(origin.personality());
    }
    let outermost = |location: Location| location.with_callers().last();
    if let Some(start) = origin.instructions().find_map(Value::location).and_then(outermost).or(near) {
        function.describe(start);
    }
    function
}

/// What the functions of one program share while they are lowered.
struct Target<'t> {
    program: &'t Program,
    handles: &'t Handles,
    runtime: &'t Runtime,
    functions: PrimaryMap<FunctionId, Value>,
    aliases: Aliases,
    /// The shadow of each variable that a GPU's threads share, for each direction.
    shared_shadows: RefCell<FxHashMap<(Value, u32), Value>>,
    /// Copies and fills must find out where their memory is.
    has_gpu_memory: bool,
    users_calls: SecondaryMap<FunctionId, Option<Location>>,
}

impl<'t> Target<'t> {
    fn new(
        program: &'t Program,
        handles: &'t Handles,
        runtime: &'t Runtime,
        functions: PrimaryMap<FunctionId, Value>,
    ) -> Self {
        let (aliases, shared_shadows) = (Aliases::new(handles.module), RefCell::default());
        Target {
            program,
            handles,
            runtime,
            functions,
            aliases,
            shared_shadows,
            has_gpu_memory: false,
            users_calls: users_calls(program, handles),
        }
    }
}

/// For each function, one of the calls in the user's own source that lead to it most directly.
fn users_calls(program: &Program, handles: &Handles) -> SecondaryMap<FunctionId, Option<Location>> {
    let mut calls: SecondaryMap<FunctionId, Option<Location>> = SecondaryMap::new();
    for id in program.call_cycles().into_iter().flatten().rev() {
        let function = &program.functions[id];
        for inst in function.instructions().map(|value| &function[value]) {
            if let Op::Call(callee) = inst.op
                && calls[callee].is_none()
            {
                let location = inst.source.location.and_then(|handle| handles.value(handle).location());
                calls[callee] = location
                    .into_iter()
                    .flat_map(Location::with_callers)
                    .find(|&place| is_users(place))
                    .or(calls[id]);
            }
        }
    }
    calls
}

/// Lowers one function.
struct Lowerer<'l> {
    target: &'l Target<'l>,
    program: &'l Program,
    handles: &'l Handles,
    runtime: &'l Runtime,
    source: &'l ir::Function,
    function: Value,
    /// A call of the user's that leads to the function.
    users_call: Option<Location>,
    /// The first block, which holds the fixed part of the frame.
    prologue: Builder,
    builder: Builder,
    /// The request's context, which holds the tape.
    context: Option<Value>,
    /// The request's table of tags, once the function has needed it.
    tags: OnceCell<Value>,
    values: SecondaryMap<ir::Value, Option<Value>>,
    /// For each call that was an `invoke`.
    outcomes: FxHashMap<ir::Value, Outcome>,
}

/// How an `invoke` has ended.
#[derive(Clone, Copy)]
struct Outcome {
    threw: Value,
    exception: Value,
}

impl<'l> Lowerer<'l> {
    fn new(target: &'l Target<'l>, id: FunctionId, prologue: Builder) -> Self {
        let Target { program, handles, runtime, .. } = *target;
        Lowerer {
            target,
            program,
            handles,
            runtime,
            source: &program.functions[id],
            function: target.functions[id],
            users_call: target.users_calls[id],
            builder: Builder::at_end(handles.module, prologue.block()),
            prologue,
            context: None,
            tags: OnceCell::new(),
            values: SecondaryMap::new(),
            outcomes: FxHashMap::default(),
        }
    }

    fn for_new_function(target: &'l Target<'l>, id: FunctionId) -> Self {
        Lowerer::new(target, id, Builder::at_end(target.handles.module, target.functions[id].add_block()))
    }

    fn lower_function(mut self) {
        let (module, source) = (self.handles.module, self.source);
        self.context = match source.signature.context {
            Context::None => None,
            Context::Borrowed | Context::Joint | Context::Plain => self.function.parameters().last(),
            Context::Owned => {
                let context = self.prologue.alloca(module.int(64).array(CONTEXT_WORDS));
                self.prologue.fill(context, module.int(8).zero(), module.word(8 * CONTEXT_WORDS), 8);
                if module.is_device() {
                    let open = self.runtime.routine("open_tape");
                    self.prologue.call(open, &[context, context.ty().zero(), module.word(0)]);
                }
                Some(context)
            }
        };
        let order = source.reachable_blocks();
        let starts: FxHashMap<ir::Block, Block> =
            order.iter().map(|&block| (block, self.function.add_block())).collect();
        // Lowering may split a block, so its edges may leave from another one than it starts in.
        let mut ends = FxHashMap::default();
        for &block in &order {
            self.builder.move_to(starts[&block]);
            for &value in &source.blocks[block].insts {
                self.locate(source[value].source.location);
                self.values[value] = self.instruction(value, block == source.entry);
            }
            self.locate(source.blocks[block].location);
            self.terminator(&source.blocks[block].terminator, &starts);
            ends.insert(block, self.builder.block());
        }
        for &block in &order {
            for phi in source.phis(block) {
                for (from, value) in source[phi].incoming() {
                    self.add_incoming(phi, value, (ends[&from], starts[&block]));
                }
            }
        }
        self.prologue.jump(starts[&source.entry]);
    }

    /// LLVM's phis list a predecessor once for each of its edges, and a switch may have several.
    fn add_incoming(&mut self, phi: ir::Value, value: ir::Value, (from, to): (Block, Block)) {
        let (phi, value) = (self.operand(phi), self.operand(value));
        for _ in from.terminator().successors().filter(|&target| target == to) {
            phi.add_incoming(from, value);
        }
    }

    fn location(&self, handle: Option<Handle>) -> Option<Location> {
        handle.and_then(|handle| self.handles.value(handle).location())
    }

    fn locate(&self, handle: Option<Handle>) {
        self.builder.locate(self.function.relocate(self.location(handle)));
    }

    fn ty(&self, value: ir::Value) -> Type {
        self.handles.lower_type(&self.source[value].ty)
    }

    fn operand(&mut self, value: ir::Value) -> Value {
        if let Some(known) = self.values[value] {
            return known;
        }
        let (inst, ty) = (&self.source[value], self.ty(value));
        let lowered = match &inst.op {
            Op::Parameter(index) => self.function.parameter(*index),
            Op::Constant(Constant::Zero) => ty.zero(),
            Op::Constant(Constant::Undefined) => ty.undefined(),
            Op::Constant(Constant::Int(number)) => ty.int(*number),
            Op::Constant(Constant::Float(number)) => ty.real(*number),
            Op::Constant(Constant::Global(id)) => {
                ty.address_of(self.handles.value(self.program.globals[*id].handle))
            }
            Op::Constant(Constant::Foreign(handle, _)) => self.handles.value(*handle),
            Op::Constant(Constant::Message(text)) => {
                let location = self.location(inst.source.location);
                self.handles.module.string(&at_run_time_within(location, self.users_call, text))
            }
            _ => unreachable!("{value} is used before it is defined"),
        };
        *self.values[value].insert(lowered)
    }

    fn release_context(&self) {
        if let (Context::Owned, Some(context)) = (self.source.signature.context, self.context) {
            self.builder.call(self.runtime.routine("release"), &[context]);
        }
    }

    /// An exception or a jump leaves the request.
    fn abandon_context(&self) {
        let opens_loop = |inst: &ir::Inst| inst.op == Op::Runtime(ir::Routine::Loop(ir::Looping::Open));
        if self.function == self.target.functions[Program::root()]
            && self.program.instructions().any(|it| opens_loop(it.1))
        {
            self.builder.call(self.runtime.routine("passive_abandon_loops"), self.context.as_slice());
        }
        self.release_context();
        if self.source.signature.context == Context::Borrowed
            && self.function == self.target.functions[Program::root()]
        {
            self.builder.call(self.runtime.routine("split_abandon"), self.context.as_slice());
        }
    }

    fn terminator(&mut self, terminator: &Terminator, starts: &FxHashMap<ir::Block, Block>) {
        match terminator {
            Terminator::Jump(target) => self.builder.jump(starts[target]),
            Terminator::Branch(condition, yes, no) => {
                let condition = self.operand(*condition);
                self.builder.branch(condition, starts[yes], starts[no])
            }
            Terminator::Switch { value, cases, default } => {
                let value = self.operand(*value);
                let switch = self.builder.switch(value, starts[default], cases.len() as u32);
                for (number, target) in cases {
                    switch.add_case(value.ty().int(*number), starts[target]);
                }
                switch
            }
            Terminator::Return { values, rethrow } => {
                let results: Vec<Value> = values.iter().map(|&value| self.operand(value)).collect();
                if let Some([threw, exception]) = *rethrow {
                    let outcome = Outcome { threw: self.operand(threw), exception: self.operand(exception) };
                    self.rethrow(outcome);
                }
                self.release_context();
                self.builder.ret(self.pack(&results))
            }
            Terminator::Unwind(exception) => {
                let exception = self.operand(*exception);
                self.abandon_context();
                self.builder.resume(exception)
            }
            Terminator::Unreachable => self.builder.unreachable(),
        };
    }

    /// Unwinds if the outcome is an exception, and goes on in a new block otherwise.
    fn rethrow(&self, Outcome { threw, exception }: Outcome) {
        let (unwinding, returning) = (self.function.add_block(), self.function.add_block());
        self.builder.branch(threw, unwinding, returning);
        self.builder.move_to(unwinding);
        self.builder.resume(exception);
        self.builder.move_to(returning);
    }

    /// Several results are returned as one record.
    fn pack(&self, results: &[Value]) -> Option<Value> {
        if results.len() <= 1 {
            return results.first().copied();
        }
        let mut record = self.function.value_type().result().undefined();
        for (index, &result) in (0..).zip(results) {
            record = self.builder.insert_member(record, result, index);
        }
        Some(record)
    }

    /// Emits an `invoke`, given its two successors, and joins them again. Returns its result.
    fn catching(
        &mut self,
        call: ir::Value,
        origin: Value,
        invoke: impl FnOnce(&Builder, Block, Block) -> Value,
    ) -> Value {
        debug_assert!(origin.is(Opcode::LLVMInvoke));
        let (builder, flag) = (&self.builder, self.handles.module.int(1));
        let [returned, pad, joined] = [(); 3].map(|()| self.function.add_block());
        let result = invoke(builder, returned, pad);
        builder.move_to(returned);
        builder.jump(joined);
        builder.move_to(pad);
        let exception = builder.insert(origin.successor(1).landing_pad().copy());
        builder.jump(joined);
        builder.move_to(joined);
        let merge = |if_returned, if_thrown| builder.merge([(returned, if_returned), (pad, if_thrown)]);
        let threw = merge(flag.zero(), flag.int(1));
        self.outcomes
            .insert(call, Outcome { threw, exception: merge(exception.ty().undefined(), exception) });
        if result.ty().is_void() { result } else { merge(result, result.ty().zero()) }
    }
}
