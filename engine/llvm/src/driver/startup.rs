//! The code that runs once before a module's first request: it finds shared libraries, and stops the program if the
//! loader has chosen other code than was differentiated.

use crate::binding::{Builder, Linkage, Location, Module, Value};
use crate::diagnose::report::at_run_time;
use crate::inspect::names::demangle;
use crate::runtime::PREFIX;
use enzyme_cc_ad::diagnose::refusal::Code;
use rustc_hash::FxHashSet;

const BITCODE: &[u8] = enzyme_cc_runtime::STARTUP;

pub struct Startup {
    module: Module,
    routines: Vec<Value>,
    function: Value,
    pub builder: Builder,
    /// Messages name this request.
    request: Option<Location>,
}

/// Whether the loader may put another definition in this one's place, which need not mean the same.
pub fn can_be_interposed(function: Value) -> bool {
    function.linkage() == Linkage::LLVMExternalLinkage
        && !function.binds_locally()
        && !crate::languages::rust::is_rust(function)
}

fn set_linkages(functions: &[Value], linkage: Linkage) {
    for function in functions {
        function.set_linkage(linkage);
    }
}

impl Startup {
    pub fn new(module: Module, request: Option<Location>) -> Startup {
        let is_defined = |function: &Value| !function.is_declaration();
        let known: FxHashSet<Value> = module.functions().filter(is_defined).collect();
        module.link_runtime(BITCODE);
        let routines: Vec<Value> =
            module.functions().filter(is_defined).filter(|it| !known.contains(it)).collect();
        set_linkages(&routines, Linkage::LLVMInternalLinkage);
        let function =
            module.add_function("enzyme.start", module.void().function(&[]), Linkage::LLVMInternalLinkage);
        function.attributes().add(&["optnone", "noinline", "nounwind"]);
        Startup {
            module,
            routines,
            function,
            builder: Builder::at_end(module, function.add_block()),
            request,
        }
    }

    /// A function of `engine/runtime/c/startup/libraries.c`.
    pub fn routine(&self, name: &str) -> Value {
        self.module.function(&format!("{PREFIX}{name}")).expect("the routine exists")
    }

    pub fn call(&self, routine: &str, arguments: &[Value]) -> Value {
        self.builder.call(self.routine(routine), arguments)
    }

    pub fn message(&self, code: Code, text: &str, remedy: &str) -> Value {
        self.module.string(&at_run_time(self.request, &code.at_run_time(text, remedy)))
    }

    pub fn interposed(&self, symbol: &str) -> Value {
        let text = format!(
            "`{}` is interposed by another definition than the one that was differentiated",
            demangle(symbol)
        );
        self.message(
            Code::Interposed,
            &text,
            "give the two different names, or link with the one that is meant",
        )
    }

    /// Stops the program unless the function is that of the executable or library that holds the derivative.
    pub fn expect_here(&self, function: Value) {
        self.call("expect_here", &[function, self.interposed(&function.name())]);
    }

    /// Removes the globals that neither the module nor this code uses.
    pub fn remove_unused(&self) {
        let ours: Vec<Value> = self.routines.iter().copied().chain([self.function]).collect();
        let end = self.builder.unreachable();
        set_linkages(&ours, Linkage::LLVMExternalLinkage);
        self.module.remove_unused();
        set_linkages(&ours, Linkage::LLVMInternalLinkage);
        end.erase();
    }

    /// Has this code run when the first of these functions is called.
    pub fn finish(self, users: impl IntoIterator<Item = Value>) {
        self.builder.ret(None);
        for user in users {
            let first = user.instructions().next().expect("it has a body");
            let builder = Builder::before(self.module, first);
            builder.locate(user.relocate(None));
            builder.call(self.routine("start_once"), &[self.function]);
        }
        let mut left = self.routines;
        while let Some(index) = left.iter().position(|routine| !routine.is_used()) {
            left.swap_remove(index).delete();
        }
    }
}
