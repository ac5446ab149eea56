// What `driver/src/cargo/amendments.rs` adds to each crate that it amends. It must suit every edition from 2018 on.

unsafe extern "C" {
    /// True in the bitcode from which derivatives are made, and false in machine code. The compiler folds each call.
    pub safe fn __enzyme_is_derived() -> bool;
}
