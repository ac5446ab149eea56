// rayon's pool outlives a request, so a derivative cannot use it. Within one, a job gets a thread of its own while fewer
// are running than the pool has, and else runs at once.

use crate::{FnContext, Scope};
use std::mem::MaybeUninit;
use std::os::unix::thread::RawPthread;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

unsafe extern "C" {
    /// The compiler folds it. A derivative that is differentiated again, or has checkpoints, starts no threads.
    safe fn __enzyme_may_start_threads() -> bool;
    fn pthread_create(
        thread: *mut RawPthread,
        _: *const (),
        run: extern "C" fn(*mut ()) -> *mut (),
        _: *mut (),
    ) -> i32;
    fn pthread_join(thread: RawPthread, _: *mut ()) -> i32;
}

/// The compiler knows that no derivative flows through this module.
pub mod idle {
    use super::RawPthread;
    use std::any::Any;
    use std::sync::Mutex;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    static STARTED: AtomicUsize = AtomicUsize::new(0);

    #[inline(never)]
    pub fn pool_size() -> usize {
        crate::current_num_threads()
    }

    #[inline(never)]
    pub fn claim_thread() -> bool {
        STARTED.fetch_update(Relaxed, Relaxed, |count| Some(count + 1).filter(|&it| it < pool_size())).is_ok()
    }

    #[inline(never)]
    pub fn release_thread() {
        STARTED.fetch_sub(1, Relaxed);
    }

    #[inline(never)]
    pub fn expect_started(error: i32) {
        assert!(error == 0, "no thread can be started: {}", std::io::Error::from_raw_os_error(error));
    }

    /// The threads that are still to be joined, each after the number of its scope.
    static SPAWNED: Mutex<Vec<(usize, RawPthread)>> = Mutex::new(Vec::new());

    #[inline(never)]
    pub fn remember(scope: usize, thread: RawPthread) {
        SPAWNED.lock().unwrap().push((scope, thread));
    }

    /// Zero if there is none.
    #[inline(never)]
    pub fn next_to_join(scope: usize) -> RawPthread {
        let mut all = SPAWNED.lock().unwrap();
        all.iter().position(|it| it.0 == scope).map_or(0, |index| all.remove(index).1)
    }

    #[inline(never)]
    pub fn new_scope() -> usize {
        static LAST: AtomicUsize = AtomicUsize::new(0);
        LAST.fetch_add(1, Relaxed)
    }

    /// The panics of jobs, each after the number of its scope.
    static PANICS: Mutex<Vec<(usize, Box<dyn Any + Send>)>> = Mutex::new(Vec::new());

    #[inline(never)]
    pub fn keep_panic(scope: usize, payload: Box<dyn Any + Send>) {
        PANICS.lock().unwrap().push((scope, payload));
    }

    #[inline(never)]
    pub fn resume_panic(scope: usize) {
        let first = PANICS.lock().unwrap().extract_if(.., |it| it.0 == scope).reduce(|first, _| first);
        if let Some((_, payload)) = first {
            std::panic::resume_unwind(payload)
        }
    }
}

/// The threads of one `join` or `scope`. They are joined when this is dropped.
struct Group(usize);

impl Group {
    #[inline(always)]
    fn spawn<F: FnOnce()>(number: usize, work: F) {
        extern "C" fn run<F: FnOnce()>(job: *mut ()) -> *mut () {
            let (number, work) = *unsafe { Box::from_raw(job as *mut (usize, F)) };
            if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
                idle::keep_panic(number, payload);
            }
            idle::release_thread();
            null_mut()
        }
        let (mut thread, job) = (0, Box::into_raw(Box::new((number, work))));
        idle::expect_started(unsafe { pthread_create(&mut thread, null(), run::<F>, job.cast()) });
        idle::remember(number, thread);
    }

    #[inline(always)]
    fn around<R>(work: impl FnOnce(usize) -> R) -> R {
        let group = Group(idle::new_scope());
        let (number, result) = (group.0, work(group.0));
        drop(group);
        idle::resume_panic(number);
        result
    }
}

impl Drop for Group {
    #[inline(always)]
    fn drop(&mut self) {
        while let thread @ 1.. = if __enzyme_may_start_threads() { idle::next_to_join(self.0) } else { 0 } {
            unsafe { pthread_join(thread, null_mut()) };
        }
    }
}

#[inline(always)]
fn has_thread() -> bool {
    __enzyme_may_start_threads() && idle::claim_thread()
}

#[inline(always)]
pub fn join<A, B>(first: impl FnOnce(FnContext) -> A, second: impl FnOnce(FnContext) -> B) -> (A, B) {
    if !has_thread() {
        return (first(FnContext::new(false)), second(FnContext::new(false)));
    }
    let mut other = MaybeUninit::uninit();
    let own = Group::around(|number| {
        let place = &mut other;
        Group::spawn(number, move || drop(place.write(second(FnContext::new(false)))));
        first(FnContext::new(false))
    });
    (own, unsafe { other.assume_init() })
}

/// What a `&Scope` points at within a request.
#[repr(C)]
struct OwnScope {
    mark: usize,
    number: usize,
    room: MaybeUninit<Scope<'static>>,
}

/// No word of a real scope has this value.
const MARK: usize = usize::MAX - 0x5c09e;

#[inline(always)]
pub fn scope<'scope, R>(work: impl FnOnce(&Scope<'scope>) -> R) -> R {
    let mut own = OwnScope { mark: MARK, number: 0, room: MaybeUninit::uninit() };
    Group::around(|number| {
        own.number = number;
        work(unsafe { &*(&own as *const OwnScope as *const Scope<'scope>) })
    })
}

#[inline(always)]
pub fn spawn<'scope>(scope: &Scope<'scope>, work: impl FnOnce(&Scope<'scope>)) {
    let own = unsafe { &*(scope as *const Scope<'scope> as *const OwnScope) };
    assert!(own.mark == MARK, "a derivative cannot follow a job into a scope from before the request");
    if has_thread() { Group::spawn(own.number, move || work(scope)) } else { work(scope) }
}
