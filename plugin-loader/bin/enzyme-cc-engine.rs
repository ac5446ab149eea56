//! The engine, as a pass plugin and as a tool. See `link_as_plugin.rs` for how it can be both.

#![allow(unsafe_code, reason = "a shared object must name its own loader to be run")]

#[cfg(target_arch = "x86_64")]
const LOADER: &[u8; 28] = b"/lib64/ld-linux-x86-64.so.2\0";
#[cfg(target_arch = "aarch64")]
const LOADER: &[u8; 27] = b"/lib/ld-linux-aarch64.so.1\0";

#[used]
#[unsafe(link_section = ".interp")]
static INTERPRETER: [u8; LOADER.len()] = *LOADER;

fn main() -> std::process::ExitCode {
    enzyme_cc_plugin::tool::main()
}
