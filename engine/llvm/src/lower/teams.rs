//! Calls that start a team, and the support routines of its threads.

use super::*;
use enzyme_cc_ad::ir::{FloatKind, Inst, Routine, Team};

impl Lowerer<'_> {
    /// The threads get the arguments through a frame, and add their results to it.
    pub(super) fn fork(&self, id: FunctionId, team: Team, args: &[Value]) -> Value {
        let (module, signature, callee) =
            (self.handles.module, &self.program.functions[id].signature, self.target.functions[id]);
        let (pointer, result) = (module.pointer(0), callee.value_type().result());
        let types: Vec<Type> =
            args.iter().map(|arg| arg.ty()).chain((!result.is_void()).then_some(result)).collect();
        let layout = module.record(&types);
        let field = |builder: &Builder, frame, index: usize| {
            builder.offset(frame, module.offset_of(layout, index as u32))
        };

        let ty = module.void().function(&[pointer; 2]);
        let (work, builder) = Builder::function(module, &format!("{}.thread", callee.name()), ty, callee);
        let frame = work.parameter(0);
        let given = (0..args.len()).map(|index| builder.load(types[index], field(&builder, frame, index)));
        let context = signature.context.is_passed().then(|| work.parameter(1));
        let returned = builder.call(callee, &given.chain(context).collect::<Vec<_>>());
        if !result.is_void() {
            let own = builder.store(returned, builder.alloca(result)).operand(1);
            for (index, ty) in (0..).zip(&signature.results) {
                let start = if signature.results.len() > 1 { module.offset_of(result, index) } else { 0 };
                for (offset, scalar) in ty.scalars() {
                    let add = self.runtime.routine(&format!("add_shared_{}", number_of(scalar.float_kind())));
                    let [sum, term] = [field(&builder, frame, args.len()), own]
                        .map(|at| builder.offset(at, start + offset));
                    builder.call(add, &[sum, term]);
                }
            }
        }
        builder.ret(None);

        let (builder, frame) = (&self.builder, self.prologue.alloca(layout));
        let contents = args.iter().copied().chain((!result.is_void()).then(|| result.zero()));
        contents
            .enumerate()
            .for_each(|(index, value)| _ = builder.store(value, field(builder, frame, index)));
        let context = context.and(self.context).unwrap_or(pointer.zero());
        let call = builder
            .call(self.runtime.routine("fork"), &[context, module.int(32).int(team as u128), work, frame]);
        if result.is_void() { call } else { builder.load(result, field(builder, frame, args.len())) }
    }

    pub(super) fn team_routine(&self, inst: &Inst, routine: Routine, args: &[Value]) -> Option<Value> {
        let call = |name: &str, first: &[Value]| {
            self.builder.call(self.runtime.routine(name), &[self.context.as_slice(), first, args].concat())
        };
        Some(match routine {
            Routine::Company => call("company", &[]),
            Routine::Barrier => call("barrier", &[]),
            Routine::Ticket => call("ticket", &[]),
            Routine::AwaitTurn => call("await_turn", &[]),
            Routine::ThreadShadow => call("thread_shadow", &[]),
            Routine::Window(kind) => call("window", &[self.handles.module.int(32).int(kind as u128)]),
            Routine::FoldShared(kind) => {
                self.builder.call(self.runtime.routine(&format!("fold_shared_{}", kind as u32)), args)
            }
            Routine::Accumulate { .. } => self.only_if(args.get(2), || {
                let kind = self.source[inst.args[1]].ty.float_kind();
                let term = self.builder.store(args[1], self.prologue.alloca(args[1].ty())).operand(1);
                self.builder
                    .call(self.runtime.routine(&format!("add_shared_{}", number_of(kind))), &[args[0], term])
            }),
            _ => return None,
        })
    }
}

/// The support routines number the kinds as the engine does.
pub(super) fn number_of(kind: Option<FloatKind>) -> u32 {
    kind.expect("only floats are added") as u32
}
