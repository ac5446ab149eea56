//! Threads and OpenMP's tasks. Each becomes a call of a *job*, a function that the analyses see through, and that lowering
//! starts beside its caller. Whatever may order threads is given a *meeting*, which the reverse sweep retraces.
//!
//! `engine/runtime/c/models/jobs.c` has the routines that take the libraries' places, and `threads/jobs.c` runs them.

use super::openmp::TEAM;
use super::rust::amendments::{MAY_START_THREADS, answer};
use super::rust::library::{detaches_thread, is_scope_of_threads};
use crate::binding::{Builder, Module, Value};
use crate::effects::is_listed;
use crate::effects::passive::Passive;
use crate::inspect::names::rust::demangle;
use crate::runtime::Runtime;
use enzyme_cc_runtime::abi::Meeting;

/// The value of the attribute [`TEAM`] for a job.
pub const JOB: &str = "job";

const NEW_TASK: &str = "__kmpc_omp_task_alloc";
const STD_THREAD: &str =
    "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE";

/// They signal to other threads, or wait for a signal.
const WAKERS: &str = "
    pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait pthread_cond_signal pthread_cond_broadcast
    pthread_barrier_wait sem_wait sem_timedwait sem_trywait sem_post _ZNSt18condition_variable4wait*
    _ZNSt18condition_variable10notify* _ZNSt28__atomic_futex_unsigned_base*";
const FUTEX: u128 = 202;

/// What the differentiated code may start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Jobs {
    pub has_threads: bool,
    pub has_tasks: bool,
}

impl Jobs {
    pub fn find(module: Module, is_differentiated: impl Fn(Value) -> bool) -> Jobs {
        let is_called = |name: &&str| {
            let mut calls = module.function(name).into_iter().flat_map(Value::users);
            calls.any(|call| call.is_call() && is_differentiated(call.block().function()))
        };
        Jobs {
            has_threads: ["pthread_create", STD_THREAD].iter().any(is_called),
            has_tasks: is_called(&NEW_TASK),
        }
    }

    pub fn are_present(self) -> bool {
        self.has_threads || self.has_tasks
    }
}

pub struct Rewriter<'r> {
    pub module: Module,
    pub runtime: &'r Runtime,
    pub jobs: Jobs,
    /// Tasks are to run at once, because the derivative will be differentiated again. Threads are then refused.
    pub is_serial: bool,
    /// Some loop may run again from a snapshot, which a thread's start cannot.
    pub has_marks: bool,
}

impl Rewriter<'_> {
    pub fn rewrite(&self, function: Value) {
        let has_threads = self.jobs.has_threads && !self.is_serial;
        answer(self.module, MAY_START_THREADS, has_threads && !self.has_marks, |asker| asker == function);
        // A task's start needs the call that has made its record.
        let (records, others): (Vec<Value>, Vec<Value>) =
            function.calls().into_iter().partition(|call| call.calls_name_starting(NEW_TASK));
        for call in others.into_iter().chain(records) {
            if has_threads {
                self.skip_once_proxy(call);
                self.join_at_end_of_scope(call);
            }
            let Some(callee) = call.called_function().filter(|callee| callee.is_declaration()) else {
                continue;
            };
            let name = callee.name();
            if self.jobs.has_tasks {
                self.rewrite_for_tasks(call, &name);
            }
            if has_threads && !name.starts_with("__kmpc") {
                self.rewrite_for_threads(call, &name);
            }
        }
        if self.is_serial {
            let meetings =
                function.calls().into_iter().filter(|call| call.callee() == self.runtime.routine("meet"));
            meetings.for_each(|call| call.erase_in_favour_of(call.ty().zero()));
        }
        for atomic in
            function.instructions().filter(|it| !self.is_serial && it.orders_threads()).collect::<Vec<_>>()
        {
            self.surround(atomic, Meeting::Event);
        }
    }

    /// Has a team finish its tasks here.
    pub fn drain_before(&self, instruction: Value) {
        if self.jobs.has_tasks && !self.is_serial {
            self.meet(&Builder::before(self.module, instruction), Meeting::TeamEnd, None);
        }
    }

    fn rewrite_for_tasks(&self, call: Value, name: &str) {
        let wait = |meeting, dependences: bool| {
            let call = call.without_unwinding();
            self.meet(
                &Builder::before(self.module, call),
                meeting,
                dependences.then(|| [call.operand(2), call.operand(3)]),
            );
            call.discard_call();
        };
        let start = |routine| {
            let record = call.operand(2);
            let is_tied = |record: Value| record.operand(2).as_int().is_none_or(|flags| flags & 1 == 1);
            if record.calls_name_starting(NEW_TASK) && is_tied(record) {
                self.replace(call, routine, Some(self.job("run_omp_task", record.operand(5), call)));
            }
        };
        match name {
            NEW_TASK => self.replace(call, "new_task", None),
            "__kmpc_omp_task" => start("start_omp_task"),
            "__kmpc_omp_task_with_deps" => start("start_dependent_task"),
            "__kmpc_taskloop" => start("start_task_loop"),
            "__kmpc_omp_task_begin_if0" => call.discard_call(),
            "__kmpc_omp_task_complete_if0" => self.replace(call, "end_task", None),
            "__kmpc_omp_taskwait" => wait(Meeting::TaskWait, false),
            "__kmpc_omp_taskyield" => wait(Meeting::TaskYield, false),
            "__kmpc_omp_wait_deps" | "__kmpc_omp_taskwait_deps_51" => wait(Meeting::Dependences, true),
            "__kmpc_taskgroup" if self.is_serial => call.discard_call(),
            "__kmpc_taskgroup" => Passive::Reads.mark(call),
            "__kmpc_end_taskgroup" => wait(Meeting::GroupEnd, false),
            "__kmpc_barrier" => self.drain_before(call),
            _ => {}
        }
    }

    fn rewrite_for_threads(&self, call: Value, name: &str) {
        match name {
            "pthread_create" => {
                self.replace(call, "start_pthread", Some(self.job("run_pthread", call.operand(2), call)))
            }
            STD_THREAD => self.replace(
                call,
                "start_std_thread",
                Some(self.job("run_std_thread", call.operand(1), call)),
            ),
            "pthread_join" => self.replace(call, "join_pthread", None),
            "_ZNSt6thread4joinEv" => self.replace(call, "join_std_thread", None),
            "pthread_once" => self.replace(call, "once", None),
            // Rust's scopes wait for the threads whose handles are dropped.
            "pthread_detach" if demangle(&call.block().function().name()).is_some() => {
                self.detach(call, |_, thread| thread)
            }
            _ if demangle(name).is_some_and(|path| detaches_thread(&path)) => {
                self.detach(call, |builder, handle| builder.load(self.module.int(64), handle))
            }
            _ if is_listed(name, WAKERS)
                || (name == "syscall" && call.operand(0).as_int() == Some(FUTEX)) =>
            {
                let call = call.without_unwinding();
                Passive::Reads.mark(call);
                self.surround(call, Meeting::Waking);
            }
            _ => {}
        }
    }

    fn detach(&self, call: Value, thread_of: impl Fn(&Builder, Value) -> Value) {
        let call = call.without_unwinding();
        let builder = Builder::before(self.module, call);
        self.meet_with(&builder, Meeting::Detaching, thread_of(&builder, call.operand(0)));
        call.discard_call();
    }

    /// libstdc++'s proxy calls what a thread-local variable names.
    fn skip_once_proxy(&self, call: Value) -> Option<()> {
        let index = call.arguments().position(|it| it.is_function() && it.name() == "__once_proxy")?;
        let named = Builder::before(self.module, call)
            .load(self.module.pointer(0), self.module.variable("_ZSt11__once_call")?);
        call.set_operand(index as u32, named);
        Some(())
    }

    /// Rust's scope only waits until its threads have done their work. The reverse sweep needs them joined.
    fn join_at_end_of_scope(&self, call: Value) {
        let path = call.called_function().and_then(|callee| demangle(&callee.name()));
        if path.is_some_and(|path| is_scope_of_threads(&path)) {
            let mark = self.meet(&Builder::before(self.module, call), Meeting::ScopeStart, None);
            self.meet_with(&Builder::after(self.module, call), Meeting::ScopeEnd, mark);
        }
    }

    fn meet_with(&self, builder: &Builder, meeting: Meeting, word: Value) {
        self.meet(builder, meeting, Some([word, self.module.pointer(0).zero()]));
    }

    fn meet(&self, builder: &Builder, meeting: Meeting, dependences: Option<[Value; 2]>) -> Value {
        let module = self.module;
        let [count, list] = dependences.unwrap_or([module.word(0), module.pointer(0).zero()]);
        let arguments =
            [module.int(32).int(meeting as u128), builder.int_cast(count, module.int(64), false), list];
        builder.call(self.runtime.routine("meet"), &arguments)
    }

    fn surround(&self, instruction: Value, meeting: Meeting) {
        self.meet(&Builder::before(self.module, instruction), meeting, None);
        self.meet(&Builder::after(self.module, instruction), Meeting::Event, None);
    }

    /// The routine takes the job, and then the first of the call's arguments.
    fn replace(&self, call: Value, routine: &str, job: Option<Value>) {
        let (call, routine) = (call.without_unwinding(), self.runtime.routine(routine));
        let arguments: Vec<Value> =
            job.into_iter().chain(call.arguments()).take(routine.parameter_count() as usize).collect();
        let replacement = Builder::before(self.module, call).call(routine, &arguments);
        call.erase_in_favour_of(replacement);
        replacement.inline();
    }

    /// A job of its own for each call keeps their memory apart. It takes the function to run, unless that is known.
    fn job(&self, runner: &str, function: Value, call: Value) -> Value {
        let (module, around) = (self.module, call.block().function());
        let name = if function.is_function() { function.name() } else { around.name() };
        let (job, builder) = Builder::function(
            module,
            &format!("{name}.job"),
            module.void().function(&[module.pointer(0); 2]),
            around,
        );
        job.attributes().add(&["nounwind"]);
        if !self.is_serial {
            job.attributes().set_string(TEAM, JOB);
        }
        builder.stand_at(call.location());
        let function = if function.is_function() { function } else { job.parameter(0) };
        let run = builder.call(self.runtime.routine(runner), &[function, job.parameter(1)]);
        builder.ret(None);
        run.inline();
        job
    }
}
