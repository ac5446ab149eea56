//! Resolves views: the pointers of `__enzyme_todense`, whose loads and stores become calls.
//!
//! This happens once the requests of a view's function have been served, so that their derivatives can be inlined there.
//! `callbacks` adapts the user's functions, `accesses` makes the calls, and `sparsity` has the engine invert the loops
//! over columns. Afterwards no access through a view is left: one that cannot be followed is an error.
//!
//! `<enzyme/sparse>` makes *guarded* views. They stand within a test of a *token*, which is null unless their loop has
//! been inverted and they act just as memory would. For these, any failure is only a warning.

mod accesses;
mod callbacks;
mod sparsity;

use crate::Settings;
use crate::binding::{Linkage, Module, PassManager, Value};
use crate::diagnose::explain::Explainer;
use crate::diagnose::report::{Problem, Reporter};
use crate::inspect::annotations::{Annotations, INACTIVE_CALL};
use crate::inspect::entries::{Entry, requests, requests_in};
use crate::inspect::trace::is_direct;
use crate::runtime::Runtime;
use callbacks::View;
use enzyme_cc_ad::diagnose::refusal::Code;
use enzyme_cc_ad::sparse::ViewKind;

const TOKEN: &str = "__enzyme_sparse_token";

/// The most rounds of inlining, each of which opens one more level of calls.
const DEEPEST: usize = 24;

/// An instruction that is in the way, and why.
struct Obstacle {
    at: Value,
    problem: Problem,
}

impl Obstacle {
    fn new(at: Value, message: impl Into<String>, remedy: impl Into<String>) -> Obstacle {
        Obstacle { at, problem: Problem::new(Code::View, message, remedy) }
    }
}

pub struct Resolver<'r> {
    pub module: Module,
    pub settings: &'r Settings,
    pub passes: &'r PassManager,
    pub runtime: &'r Runtime,
    pub annotations: &'r Annotations,
    pub explainer: &'r Explainer<'r>,
    /// An outer request goes through the function.
    pub is_differentiated: bool,
}

/// The calls that make views.
pub fn views_in(function: Value) -> Vec<Value> {
    requests_in(function).filter(|(_, entry)| matches!(entry, Entry::View)).map(|(call, _)| call).collect()
}

/// The functions that make views.
pub fn makers(module: Module) -> Vec<Value> {
    let views = requests(module).into_iter().filter(|(_, entry)| matches!(entry, Entry::View));
    let mut makers: Vec<Value> = views.map(|(call, _)| call.block().function()).collect();
    makers.dedup();
    makers
}

/// Inlines each function that may return a view into its callers.
pub fn unwrap(module: Module, annotations: &Annotations) {
    for _ in 0..DEEPEST {
        let mut calls = Vec::new();
        for maker in makers(module) {
            if maker.value_type().result().is_pointer() && !annotations.is_opaque(maker) {
                calls.extend(maker.users().into_iter().filter(|&user| is_direct(user, maker)));
            }
        }
        if !inline_each(calls) {
            return;
        }
    }
}

/// Returns whether any of the calls was inlined.
fn inline_each(calls: Vec<Value>) -> bool {
    let mut has_inlined = false;
    for call in calls {
        has_inlined |= call.inline();
    }
    has_inlined
}

/// The function that a call of the token names.
fn as_token(call: Value) -> Option<Value> {
    call.called_function().filter(|callee| callee.name().starts_with(TOKEN))
}

fn tokens_in(function: Value) -> impl Iterator<Item = Value> {
    function.calls().into_iter().filter(|&call| as_token(call).is_some())
}

impl Resolver<'_> {
    pub fn resolve(&self, function: Value, reporter: &mut Reporter) {
        function.drop_dead_constant_users();
        if !function.is_dead() {
            self.resolve_live(function, reporter);
        }
        for call in views_in(function).into_iter().chain(tokens_in(function)) {
            call.discard_call();
        }
    }

    fn resolve_live(&self, function: Value, reporter: &mut Reporter) {
        // Each token gets a function of its own, by which its views know it whatever the passes do.
        for token in tokens_in(function) {
            token.set_callee(self.module.add_function(
                TOKEN,
                token.called_type(),
                Linkage::LLVMExternalLinkage,
            ));
        }
        self.expose(function);
        let views = self.make_calls(function, reporter);
        if views.iter().any(|view| matches!(view.kind, ViewKind::Sink { .. }) && self.wants_inversion(view)) {
            self.invert_loops(function, &views, reporter);
        }
        for anchor in views.iter().flat_map(|view| view.anchor.users()) {
            anchor.erase();
        }
        self.optimise(function, "sroa,early-cse,adce");
        assert!(
            !function.is_malformed(),
            "the code made for the views of `{}` is malformed",
            function.name()
        );
    }

    /// Returns the views whose accesses have become calls. A guarded view that cannot be resolved is never reached.
    fn make_calls(&self, function: Value, reporter: &mut Reporter) -> Vec<View> {
        let mut views = Vec::new();
        while let Some(&call) = views_in(function).first() {
            let token = callbacks::token_of(call);
            let resolved = View::read(self, call).and_then(|view| {
                self.redirect(call, &view, views.len())?;
                Ok(view)
            });
            match resolved {
                Ok(view) => views.push(view),
                Err(obstacle) if token.is_some() => self.leave_dense(function, token, obstacle, reporter),
                Err(Obstacle { at, problem }) => {
                    let has_line = at.location().is_some_and(|place| place.line() > 0);
                    reporter.error(if has_line { at } else { call }, &[], &problem);
                    call.discard_call();
                }
            }
        }
        views
    }

    /// Code that will be differentiated gets SROA alone. Other passes could let a derivative past an
    /// inactive variable, or put one of two equal floats in place of the other.
    fn optimise(&self, function: Value, pipeline: &str) {
        self.passes.run(function, if self.is_differentiated { "sroa" } else { pipeline });
    }

    /// Returns whether any of the calls could be inlined. An annotated one stays, for an outer derivative.
    fn inline_all(&self, mut calls: Vec<Value>) -> bool {
        calls.retain(|&call| {
            let callee = call.callee();
            is_direct(call, callee)
                && !callee.is_declaration()
                && !callee.is_interposable()
                && !self.annotations.is_opaque(callee)
                && call.attributes().string(INACTIVE_CALL).is_none()
                && !self.annotations.accumulators.contains(&callee)
        });
        inline_each(calls)
    }
}
