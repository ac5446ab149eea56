//! Makes requests readable whose function or markers arrive by way of other functions.
//!
//! Helpers that pass them along, such as `std::forward`, are inlined into the request's function. If
//! they are that function's own arguments, it is a wrapper, and is inlined into its callers. A request that still
//! cannot be read is left for the parser to report.

use super::read;
use super::split::TAPE_SIZE;
use crate::binding::{Module, PassManager, Value};
use crate::inspect::annotations::Annotations;
use crate::inspect::entries::{Entry, requests, requests_in};
use crate::inspect::handles::Handles;
use crate::inspect::trace::is_direct;

const DEEPEST: usize = 8;
const LARGEST_HELPER: usize = 80;
const MARK: &str = "enzyme.in_wrapper";

pub struct Unwrapper<'u> {
    pub handles: &'u mut Handles,
    pub passes: &'u PassManager,
    pub annotations: &'u Annotations,
}

impl Unwrapper<'_> {
    pub fn run(mut self) {
        for (call, entry) in requests(self.handles.module) {
            let answer = match entry {
                Entry::Identity => call.arguments().next().filter(|pointer| pointer.ty() == call.ty()),
                Entry::TapeSize => call.ty().is_integer().then(|| call.ty().int(TAPE_SIZE.into())),
                _ => None,
            };
            if let Some(answer) = answer {
                call.replace_with(answer);
                call.erase_call();
            }
        }
        for _ in 0..DEEPEST {
            for function in self.functions_with_unreadable_requests() {
                self.inline_helpers(function);
            }
            let mut has_inlined = false;
            for wrapper in self.functions_with_unreadable_requests() {
                if wrapper.parameter_count() > 0 {
                    has_inlined |= self.inline_into_callers(wrapper);
                }
            }
            if !has_inlined {
                return;
            }
        }
    }

    fn is_unreadable(&mut self, (call, entry): (Value, Entry)) -> bool {
        !is_in_wrapper(self.handles.module, call)
            && matches!(entry, Entry::Offered(kind) if read(self.handles, call, kind, None).is_err())
    }

    fn functions_with_unreadable_requests(&mut self) -> Vec<Value> {
        let unreadable =
            requests(self.handles.module).into_iter().filter(|&request| self.is_unreadable(request));
        let mut functions: Vec<Value> = unreadable.map(|(call, _)| call.block().function()).collect();
        functions.dedup();
        functions
    }

    /// A small function that computes nothing on floats.
    fn is_helper(&self, function: Value) -> bool {
        let is_plain = !function.is_declaration()
            && !function.is_interposable()
            && !self.annotations.is_opaque(function);
        let only_moves = |instruction: Value| {
            !instruction.ty().scalar().is_float() || instruction.is_call() || instruction.may_read()
        };
        is_plain
            && Entry::of(function).is_none()
            && function.instructions().nth(LARGEST_HELPER).is_none()
            && function.instructions().all(only_moves)
            && requests_in(function).next().is_none()
    }

    fn inline_helpers(&self, function: Value) {
        for _ in 0..DEEPEST {
            self.passes.run(function, "sroa");
            let mut has_inlined = false;
            for call in function.calls() {
                if is_direct(call, call.callee()) && self.is_helper(call.callee()) {
                    has_inlined |= call.inline();
                }
            }
            if !has_inlined {
                return;
            }
        }
    }

    /// Returns whether every call in the file now has a copy.
    fn inline_into_callers(&mut self, wrapper: Value) -> bool {
        let calls: Vec<Value> =
            wrapper.users().into_iter().filter(|&user| is_direct(user, wrapper)).collect();
        if calls.is_empty() || !calls.into_iter().all(Value::inline) {
            return false;
        }
        let module = self.handles.module;
        for (call, entry) in requests_in(wrapper) {
            if self.is_unreadable((call, entry)) {
                call.set_metadata(module.metadata_kind(MARK), Some(module.metadata_node(&[])));
            }
        }
        true
    }
}

/// Whether the request only runs if its function is called from another file or through a pointer.
pub fn is_in_wrapper(module: Module, request: Value) -> bool {
    request.metadata(module.metadata_kind(MARK)).is_some()
}
