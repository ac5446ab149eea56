//! Views: the pointers of `__enzyme_todense`, whose loads and stores become calls.
//!
//! They are resolved once the requests of their function have been served. `accesses` makes the calls.
//! For sparsity, `columns` then finds a loop over columns and checks what it does, `terms` follows its
//! derivatives, `units` finds their columns, and `invert` makes the loop run once for all of them.
//!
//! A *unit* is a view that loads zero unless its offset belongs to the column. A *sink* loads zero, and
//! accumulates what is stored. `<enzyme/sparse>` makes *guarded* views: they stand within a test of a
//! token, which is null unless their loop has been inverted and they act just as memory would.

mod accesses;
mod callbacks;
mod columns;
mod invert;
mod terms;
mod units;

use crate::binding::{Builder, Linkage, Location, Module, Opcode, PassManager, Value};
use crate::diagnose::explain::{Explainer, Topic};
use crate::diagnose::report::{Problem, Reporter};
use crate::inspect::annotations::Annotations;
use crate::inspect::entries::{Entry, requests, requests_in};
use crate::inspect::names::demangle;
use crate::inspect::trace::is_direct;
use crate::runtime::Runtime;
use callbacks::View;
use enzyme_cc_ad::diagnose::refusal::Code;

const TOKEN: &str = "__enzyme_sparse_token";
const SPARSE: &str = "the loop over columns is sparse: each term has one column, so one pass serves them all";
/// Each round inlines one more level of calls.
const DEEPEST: usize = 24;

/// An instruction that is in the way, and why.
type Obstacle = (Value, Problem);

fn obstacle<T>(at: Value, message: &str, remedy: &str) -> Result<T, Obstacle> {
    Err((at, Problem::new(Code::View, message, remedy)))
}

pub struct Resolver<'r> {
    pub module: Module,
    pub passes: &'r PassManager,
    pub runtime: &'r Runtime,
    pub annotations: &'r Annotations,
    pub explainer: &'r Explainer<'r>,
    pub wants_sparsity: bool,
    /// An outer request goes through the function.
    pub is_differentiated: bool,
}

pub fn views_in(function: Value) -> Vec<Value> {
    requests_in(function)
        .filter(|request| matches!(request.1, Entry::View))
        .map(|request| request.0)
        .collect()
}

/// The functions that make views.
pub fn makers(module: Module) -> Vec<Value> {
    let views = requests(module).into_iter().filter(|request| matches!(request.1, Entry::View));
    let mut makers: Vec<Value> = views.map(|request| request.0.block().function()).collect();
    makers.dedup();
    makers
}

/// A function that may return a view is inlined into its callers.
pub fn unwrap(module: Module, annotations: &Annotations) {
    for _ in 0..DEEPEST {
        let returning = makers(module)
            .into_iter()
            .filter(|&maker| maker.value_type().result().is_pointer() && !annotations.is_opaque(maker));
        let calls =
            returning.flat_map(|maker| maker.users().into_iter().filter(move |&user| is_direct(user, maker)));
        if calls.collect::<Vec<_>>().into_iter().filter(|call| call.inline()).count() == 0 {
            return;
        }
    }
}

fn tokens_in(function: Value) -> impl Iterator<Item = Value> {
    let is_token =
        |call: &Value| call.called_function().is_some_and(|callee| callee.name().starts_with(TOKEN));
    function.calls().into_iter().filter(is_token)
}

impl Resolver<'_> {
    /// Code that will be differentiated gets SROA alone. Other passes could let a derivative past an
    /// inactive variable, or put one of two equal floats in place of the other.
    fn optimise(&self, function: Value, pipeline: &str) {
        self.passes.run(function, if self.is_differentiated { "sroa" } else { pipeline });
    }

    pub fn resolve(&self, function: Value, reporter: &mut Reporter) {
        function.drop_dead_constant_users();
        if !function.is_dead() {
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
            if views.iter().any(|view| view.is_sink && (self.wants_sparsity || view.token.is_some())) {
                match views
                    .iter()
                    .find_map(|view| view.anchor.users().pop())
                    .filter(|_| self.is_differentiated)
                {
                    Some(anchor) => {
                        let problem = Problem::new(
                            Code::View,
                            "its function is itself differentiated",
                            "call it from outside that request",
                        );
                        self.leave_dense(function, None, (anchor, problem), reporter);
                    }
                    None if self.is_differentiated => {}
                    None => self.invert_loops(function, &views, reporter),
                }
            }
            views.iter().flat_map(|view| view.anchor.users()).for_each(Value::erase);
            self.optimise(function, "sroa,early-cse,adce");
            assert!(
                !function.is_malformed(),
                "the code made for the views of `{}` is malformed",
                function.name()
            );
        }
        views_in(function).into_iter().chain(tokens_in(function)).for_each(Value::discard_call);
    }

    /// A guarded view that cannot be resolved is never reached.
    fn make_calls(&self, function: Value, reporter: &mut Reporter) -> Vec<View> {
        let mut views = Vec::new();
        while let Some(&call) = views_in(function).first() {
            let token = callbacks::token_of(call);
            let resolved = View::read(self, call).and_then(|view| {
                self.redirect(call, &view, views.len())?;
                Ok(view)
            });
            match (resolved, token) {
                (Ok(view), _) => views.push(view),
                (Err(obstacle), Some(token)) => self.leave_dense(function, Some(token), obstacle, reporter),
                (Err((at, problem)), None) => {
                    reporter.error(
                        if at.location().is_some_and(|place| place.line() > 0) { at } else { call },
                        &[],
                        &problem,
                    );
                    call.discard_call();
                }
            }
        }
        views
    }

    fn invert_loops(&self, function: Value, views: &[View], reporter: &mut Reporter) {
        self.simplify(function);
        let mut pending: Vec<&View> = views.iter().filter(|view| view.is_unit).collect();
        while let Some(unit) = pending.pop() {
            let Some(anchor) =
                unit.anchor.users().pop().filter(|_| self.wants_sparsity || unit.token.is_some())
            else {
                continue;
            };
            let found = columns::Columns::find(self, anchor, views);
            // A view of data may compare its index too.
            if found.is_err() && unit.load.is_some_and(|load| load.instructions().any(Value::may_read)) {
                continue;
            }
            let inverted = found.and_then(|columns| {
                pending.retain(|other| !other.anchor.users().iter().any(|&other| columns.holds(other)));
                columns.check_effects()?;
                let place = columns.test.location().or(anchor.location());
                invert::invert(&columns).map(|()| place)
            });
            match inverted {
                Ok(place) => {
                    self.explain(function, place, SPARSE);
                    unit.token.into_iter().for_each(|token| self.settle(token, 1));
                }
                Err(obstacle) => self.leave_dense(function, unit.token, obstacle, reporter),
            }
        }
    }

    fn leave_dense(
        &self,
        function: Value,
        token: Option<Value>,
        (at, problem): Obstacle,
        reporter: &mut Reporter,
    ) {
        let text = format!("the loop over columns stays dense: {}; {}", problem.message, problem.remedy);
        reporter.warning(at, &text);
        self.explain(function, at.location(), &text);
        if let Some(token) = token {
            self.settle(token, 0);
            self.passes.run(function, "instsimplify,simplifycfg");
        }
    }

    fn explain(&self, function: Value, place: Option<Location>, text: &str) {
        let title = format!("Sparsity in `{}`", demangle(&function.name()));
        self.explainer.add(title, function, place, [(place, Topic::Loop, text.into())].into_iter());
    }

    fn settle(&self, token: Value, address: u64) {
        for call in token.users() {
            let builder = Builder::before(self.module, call);
            call.replace_with(builder.cast(Opcode::LLVMIntToPtr, self.module.word(address), call.ty()));
            call.erase_call();
        }
    }
}
