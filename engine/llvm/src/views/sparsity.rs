//! Has the engine invert the loops over columns in a function whose views have become calls.
//!
//! The function is simplified and lifted, with the callbacks as its only callees, and the engine's edits are carried back.
//! A loop that the engine cannot invert stays as it is, with a warning.

use super::callbacks::View;
use super::{DEEPEST, Obstacle, Resolver};
use crate::binding::{Builder, Location, Opcode, Value};
use crate::calls::{Callee, classify};
use crate::diagnose::explain::Topic;
use crate::diagnose::report::Reporter;
use crate::inspect::handles::Handles;
use crate::inspect::names::demangle;
use crate::lift::{Surroundings, lift_for_editing};
use crate::lower::edits::apply_edits;
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir::{self, Op, Program, Site};
use enzyme_cc_ad::request::Mode;
use enzyme_cc_ad::rules::Math;
use enzyme_cc_ad::sparse::{self, CallKind, ColumnLoop, ViewKind, Views};
use rustc_hash::FxHashSet;

const SPARSE: &str = "the loop over columns is sparse: each term has one column, so one pass serves them all";

/// In instructions. A call within a loop is inlined if its callee is no larger.
const LARGEST_HELPER: usize = 100;

impl Resolver<'_> {
    /// Whether the loop that makes this view should be inverted.
    pub(super) fn wants_inversion(&self, view: &View) -> bool {
        self.settings.file.auto_sparsity || view.token.is_some()
    }

    pub(super) fn invert_loops(&self, function: Value, views: &[View], reporter: &mut Reporter) {
        if self.is_differentiated {
            if let Some(anchor) = views.iter().find_map(View::anchor_call) {
                let obstacle = Obstacle::new(
                    anchor,
                    "its function is itself differentiated",
                    "call it from outside that request",
                );
                self.leave_dense(function, None, obstacle, reporter);
            }
            return;
        }
        self.inline_helpers(function);
        self.split_vector_products(function);
        self.passes.run(function, "sroa,scalarizer,instsimplify,simplifycfg,early-cse,adce,loop-simplify");
        let mut pending: Vec<&View> = views.iter().filter(|view| view.kind == ViewKind::Unit).collect();
        while let Some(unit) = pending.pop() {
            if let Err(obstacle) = self.invert_loop(function, unit, views, &mut pending) {
                self.leave_dense(function, unit.token, obstacle, reporter);
            }
        }
    }

    /// Inverts the loop around one unit, and takes that loop's other units out of `pending`.
    fn invert_loop(
        &self,
        function: Value,
        unit: &View,
        views: &[View],
        pending: &mut Vec<&View>,
    ) -> Result<(), Obstacle> {
        let Some(anchor) = unit.anchor_call() else { return Ok(()) };
        let handles = &mut Handles::new(self.module);
        let program = self.lift(function, views, handles);
        let described = self.describe(&program, views, handles);
        let root = &program.functions[Program::root()];
        let lifted = |call: Value| {
            let is_lifted_call =
                |&value: &ir::Value| root[value].source.origin.map(|it| handles.value(it)) == Some(call);
            root.instructions().find(is_lifted_call).expect("an anchor is lifted")
        };
        let explain = |obstacle: sparse::Obstacle| {
            let wording = obstacle.reason.wording();
            Obstacle::new(
                obstacle.location.map_or(anchor, |it| handles.value(it)),
                wording.message,
                wording.remedy,
            )
        };

        let columns = match ColumnLoop::find(&program, &described, lifted(anchor)) {
            Ok(columns) => columns,
            // A view of data may compare its index too.
            Err(_) if unit.reads_memory() => return Ok(()),
            Err(obstacle) => return Err(explain(obstacle)),
        };
        pending.retain(|other| !other.anchor_call().is_some_and(|call| columns.holds(lifted(call))));
        let inverted = columns.invert().map_err(explain)?;
        apply_edits(&program, &inverted, handles, self.runtime);

        let place = columns.location().and_then(|test| handles.value(test).location());
        self.remark(function, place.or(anchor.location()), SPARSE);
        if let Some(token) = unit.token {
            self.settle(token, true);
        }
        Ok(())
    }

    /// A call would hide what a loop does with its column, and with the derivatives.
    fn inline_helpers(&self, function: Value) {
        let is_helper = |callee: Value| {
            let is_ours = callee.name().starts_with(PREFIX) || callee.name().starts_with("enzyme.");
            !is_ours && callee.instructions().nth(LARGEST_HELPER).is_none()
        };
        for _ in 0..DEEPEST / 4 {
            let repeated = function.blocks_in_loops();
            let mut calls = function.calls();
            calls.retain(|call| {
                repeated.contains(&call.block()) && call.called_function().is_some_and(is_helper)
            });
            if !self.inline_all(calls) {
                break;
            }
        }
    }

    /// Each lane has its own terms, and LLVM's scalariser does not know the engine's guarded products.
    fn split_vector_products(&self, function: Value) {
        for call in function.calls().into_iter().filter(|call| call.ty().is_vector()) {
            let Callee::Math(product @ (Math::guarded_product | Math::strong_product)) =
                classify(call, self.annotations, Mode::Forward)
            else {
                continue;
            };
            let builder = Builder::before(self.module, call);
            let mut whole = call.ty().undefined();
            for lane in 0..call.ty().lanes() {
                let lane = self.module.word(lane.into());
                let factors = [0, 1].map(|side| builder.extract_lane(call.operand(side), lane));
                whole = builder.insert_lane(whole, self.runtime.call_mark(&builder, product, &factors), lane);
            }
            call.replace_with(whole);
            call.erase();
        }
    }

    fn lift(&self, function: Value, views: &[View], handles: &mut Handles) -> Program {
        let callbacks: FxHashSet<Value> =
            views.iter().flat_map(|view| [view.load, view.store]).flatten().collect();
        let around = Surroundings {
            passes: self.passes,
            annotations: self.annotations,
            settings: self.settings,
            mode: Mode::Forward,
            width: 1,
            prepared: &callbacks,
            catches: false,
            used_outside: &[],
        };
        lift_for_editing(function, handles, around)
    }

    fn describe(&self, program: &Program, views: &[View], handles: &Handles) -> Views {
        let id_of = |callback: Value| {
            let origin = |id| program.functions[id].signature.origin.map(|origin| handles.value(origin));
            program.functions.keys().find(|&id| origin(id) == Some(callback))
        };
        let describe = |view: &View| sparse::View {
            kind: view.kind,
            load: view.load.and_then(id_of),
            store: view.store.and_then(id_of),
        };
        let kind = |(site, inst): (Site, &ir::Inst)| match inst.op {
            Op::External(_) => Some((site, self.kind_of_call(handles.value(inst.source.origin?), views)?)),
            _ => None,
        };
        Views {
            all: views.iter().map(describe).collect(),
            calls: program.instructions().filter_map(kind).collect(),
        }
    }

    fn kind_of_call(&self, instruction: Value, views: &[View]) -> Option<CallKind> {
        let Some(callee) = instruction.called_function() else { return Some(CallKind::Writes) };
        if views.iter().any(|view| view.anchor == callee) {
            return Some(CallKind::Anchor);
        }
        if self.annotations.accumulators.contains(&callee) {
            return Some(CallKind::Accumulates);
        }
        let name = callee.name();
        match name.strip_prefix(PREFIX) {
            Some("push" | "pop") => Some(CallKind::Reserves),
            Some("release" | "passive_position" | "passive_rewind" | "fail_if") => {
                Some(CallKind::Bookkeeping)
            }
            Some(_) => Some(CallKind::Writes),
            None => name.starts_with("llvm.stack").then_some(CallKind::Bookkeeping),
        }
    }

    /// Warns, and has the header take its dense way if the views are guarded by a token.
    pub(super) fn leave_dense(
        &self,
        function: Value,
        token: Option<Value>,
        obstacle: Obstacle,
        reporter: &mut Reporter,
    ) {
        let Obstacle { at, problem } = obstacle;
        let text = format!("the loop over columns stays dense: {}; {}", problem.message, problem.remedy);
        reporter.warning(at, &text);
        self.remark(function, at.location(), &text);
        if let Some(token) = token {
            self.settle(token, false);
            self.passes.run(function, "instsimplify,simplifycfg");
        }
    }

    fn remark(&self, function: Value, place: Option<Location>, text: &str) {
        let title = format!("Sparsity in `{}`", demangle(&function.name()));
        self.explainer.add(title, function, place, [(place, Topic::Loop, text.into())].into_iter());
    }

    /// Puts a constant in place of the token: null unless the loop has been inverted.
    fn settle(&self, token: Value, is_inverted: bool) {
        for call in token.users() {
            let builder = Builder::before(self.module, call);
            call.replace_with(builder.cast(
                Opcode::LLVMIntToPtr,
                self.module.word(is_inverted.into()),
                call.ty(),
            ));
            call.erase_call();
        }
    }
}
