//! What takes the place of the standard library's start and join of a thread within a derivative. Its own come compiled.

use std::ffi::c_int;
use std::io;
use std::os::unix::thread::RawPthread;
use std::ptr::{null, null_mut};

unsafe extern "C" {
    fn pthread_create(
        thread: *mut RawPthread,
        _: *const (),
        run: extern "C" fn(*mut ()) -> *mut (),
        _: *mut (),
    ) -> c_int;
    fn pthread_join(thread: RawPthread, _: *mut ()) -> c_int;
}

/// It has the fields of `std::thread::lifecycle::ThreadInit`, and so the layout.
struct Start {
    _handle: std::thread::Thread,
    work: Box<dyn FnOnce() + Send>,
}

#[unsafe(no_mangle)]
fn __enzyme_start_rust_thread(_stack: usize, start: Box<Start>) -> io::Result<RawPthread> {
    extern "C" fn run(start: *mut ()) -> *mut () {
        // SAFETY: it is the box from below.
        let start = unsafe { Box::from_raw(start.cast::<Start>()) };
        (start.work)();
        null_mut()
    }
    let mut thread = 0;
    // SAFETY: the new thread owns the box.
    match unsafe { pthread_create(&mut thread, null(), run, Box::into_raw(start).cast()) } {
        0 => Ok(thread),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}

#[unsafe(no_mangle)]
fn __enzyme_join_rust_thread(thread: RawPthread) {
    // SAFETY: the standard library joins a thread once.
    assert!(unsafe { pthread_join(thread, null_mut()) } == 0, "the thread cannot be joined");
}
