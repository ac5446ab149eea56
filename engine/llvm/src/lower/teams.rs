//! Calls that start an OpenMP team or a job, and the sums that its threads share.

use super::Lowerer;
use crate::binding::{Builder, Module, Type, Value};
use enzyme_cc_ad::ir::{self, FunctionId, Inst, Team};

/// The record through which a team's threads get their arguments. They add their results to its last field.
struct Frame {
    module: Module,
    arguments: Vec<Type>,
    /// Void if the frame has no such field.
    result: Type,
    layout: Type,
}

impl Frame {
    fn new(module: Module, arguments: &[Value], result: Type) -> Frame {
        let arguments: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        let mut fields = arguments.clone();
        if !result.is_void() {
            fields.push(result);
        }
        Frame { module, arguments, result, layout: module.record(&fields) }
    }

    fn field(&self, builder: &Builder, frame: Value, index: usize) -> Value {
        builder.offset(frame, self.module.offset_of(self.layout, index as u32))
    }

    fn sums(&self, builder: &Builder, frame: Value) -> Value {
        self.field(builder, frame, self.arguments.len())
    }
}

impl Lowerer<'_> {
    /// Calls the function on each thread of a new team, or starts it as a job. Returns the sum of their results.
    pub(super) fn fork(&self, id: FunctionId, team: Team, args: &[Value]) -> Value {
        let (builder, module) = (&self.builder, self.handles.module);
        let frame = Frame::new(module, args, self.target.functions[id].value_type().result());
        if team == Team::Job && self.program.functions[id].signature.reverses.is_some() {
            return self.call_routine("retrace", self.context.as_slice());
        }
        let work = self.thread_function(id, &frame);

        let address = self.prologue.alloca(frame.layout);
        for (index, &arg) in args.iter().enumerate() {
            builder.store(arg, frame.field(builder, address, index));
        }
        if !frame.result.is_void() {
            builder.store(frame.result.zero(), frame.sums(builder, address));
        }
        let context = match self.context {
            Some(context) if self.program.functions[id].signature.context.is_passed() => context,
            _ => module.pointer(0).zero(),
        };
        if team == Team::Job {
            let reverse = self.program.functions.iter().find(|(_, it)| it.signature.reverses == Some(id));
            let reverse =
                reverse.map(|(id, _)| self.thread_function(id, &Frame::new(module, &[], module.void())));
            let size = module.word(module.size_of(frame.layout));
            return self.call_routine(
                "start_job",
                &[context, work, reverse.unwrap_or(module.pointer(0).zero()), address, size],
            );
        }
        let call = self.call_routine("fork", &[context, module.int(32).int(team as u128), work, address]);
        if frame.result.is_void() { call } else { builder.load(frame.result, frame.sums(builder, address)) }
    }

    /// The function that each thread runs. It takes the frame and the thread's own context.
    fn thread_function(&self, id: FunctionId, frame: &Frame) -> Value {
        let (module, signature) = (self.handles.module, &self.program.functions[id].signature);
        let callee = self.target.functions[id];
        let ty = module.void().function(&[module.pointer(0); 2]);
        let (work, builder) = Builder::function(module, &format!("{}.thread", callee.name()), ty, callee);
        let address = work.parameter(0);
        let load = |(index, &ty): (usize, &Type)| builder.load(ty, frame.field(&builder, address, index));
        let mut arguments: Vec<Value> = frame.arguments.iter().enumerate().map(load).collect();
        if signature.context.is_passed() {
            arguments.push(work.parameter(1));
        }
        let returned = builder.call(callee, &arguments);
        if !frame.result.is_void() {
            let own = builder.alloca(frame.result);
            builder.store(returned, own);
            for (index, ty) in (0..).zip(&signature.results) {
                let start =
                    if signature.results.len() > 1 { module.offset_of(frame.result, index) } else { 0 };
                for (offset, scalar) in ty.scalars() {
                    let [sum, term] =
                        [frame.sums(&builder, address), own].map(|at| builder.offset(at, start + offset));
                    builder.call(self.shared_adder(&scalar), &[sum, term]);
                }
            }
        }
        builder.ret(None);
        work
    }

    pub(super) fn accumulate_in_team(&self, inst: &Inst, sum: Value, term: Value) -> Value {
        self.under_condition(inst, || {
            let variable = self.prologue.alloca(term.ty());
            self.builder.store(term, variable);
            self.builder.call(self.shared_adder(&self.source[inst.args[1]].ty), &[sum, variable])
        })
    }

    /// The runtime routine that adds atomically. It takes the addresses of the sum and of the term.
    fn shared_adder(&self, ty: &ir::Type) -> Value {
        let kind = ty.float_kind().expect("only floats are added");
        self.runtime.routine(&format!("add_shared_{}", kind as u32))
    }
}
