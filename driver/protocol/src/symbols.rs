//! The symbols by which an object tells the link what is left to do. All are hidden.

/// How the defined ones start. They are weak, so an archive's index lists them and any number may meet.
pub const MARKER: &str = "__enzyme_cc_link.";

/// Defined by an object with a request that the link must, or may have to, serve.
pub const HAS_REQUESTS: &str = "__enzyme_cc_link.requests";

/// With a symbol after it, defined by an object that changes what that symbol means to a derivative: it
/// annotates the symbol, or defines one that would be taken for the library's.
pub const ANNOTATES: &str = "__enzyme_cc_link.about.";

/// A local symbol of each shared library with frames. While it is there, so are the library's other local symbols.
pub const HAS_LOCALS: &str = "__enzyme_cc_library";

/// How the name starts of a request in device code that waits for the link. PTX has no dots in names.
pub const DEVICE_PENDING: &str = "__enzyme_derivative_is_made_at_device_link_time__link_with_enzyme_cc_";

/// What a request becomes while it waits for the link. A plain linker shows this name in its error.
pub fn pending(module_id: &str, request: usize) -> String {
    format!("__enzyme_derivative_is_made_at_link_time__link_with_enzyme_cc.{module_id}.{request}")
}
