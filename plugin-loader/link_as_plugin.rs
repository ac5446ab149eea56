//! The build script of the two executables. It makes `enzyme-cc-engine` a file that both runs as a
//! program and loads as a pass plugin, because `cargo install` installs nothing but executables.
//!
//! glibc refuses to `dlopen` a position-independent executable, so this links a shared object with
//! an entry point. That rules out fat LTO, and `thread_local!` in the executable's own crate.

use std::path::PathBuf;

fn main() {
    let exports = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("exports.map");
    std::fs::write(&exports, "{ global: llvmGetPassPluginInfo; local: *; };").expect("OUT_DIR is writable");
    let script = format!("--version-script={}", exports.display());
    for argument in [
        "-shared",
        "-l:Scrt1.o",
        "-Wl,-e,_start",
        "-Wl,--undefined=llvmGetPassPluginInfo",
        "-Xlinker",
        &script,
    ] {
        println!("cargo::rustc-link-arg-bin=enzyme-cc-engine={argument}");
    }
    println!("cargo::rerun-if-changed=plugin-loader/link_as_plugin.rs");
}
