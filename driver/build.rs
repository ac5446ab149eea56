//! Builds the plugin that teaches clang Enzyme's attributes. The driver embeds it.

use std::path::{Path, PathBuf};
use std::process::Command;

const SOURCE: &str = "clang-plugin/attributes.cpp";
const PREFIX_VARIABLE: &str = "LLVM_SYS_221_PREFIX";

fn ask(config: &Path, question: &str) -> Option<String> {
    let answer = Command::new(config).arg(question).output().ok()?;
    Some(String::from_utf8(answer.stdout).ok()?.trim().to_owned())
}

/// The one that `llvm-sys` finds for the engine.
fn llvm_config() -> Option<PathBuf> {
    let chosen = std::env::var_os(PREFIX_VARIABLE).map(|prefix| Path::new(&prefix).join("bin/llvm-config"));
    let mut candidates = chosen.into_iter().chain(["llvm-config-22", "llvm-config"].map(PathBuf::from));
    candidates.find(|config| ask(config, "--version").is_some_and(|version| version.starts_with("22.")))
}

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    println!("cargo::rerun-if-env-changed={PREFIX_VARIABLE}");
    let config = llvm_config().unwrap_or_else(|| panic!("install llvm-22-dev, or set {PREFIX_VARIABLE}"));
    let folder = |question| PathBuf::from(ask(&config, question).expect("llvm-config answers"));
    let headers = folder("--includedir");
    assert!(
        headers.join("clang/Sema/Sema.h").exists(),
        "clang's headers are missing; install libclang-22-dev"
    );

    let clang = folder("--bindir").join("clang++");
    let output =
        PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("attributes.so");
    // It links no library of clang's: the compiler that loads it has the symbols.
    let built = Command::new(&clang)
        .args([
            "-std=c++17",
            "-O1",
            "-DNDEBUG",
            "-fno-rtti",
            "-fno-exceptions",
            "-fvisibility-inlines-hidden",
        ])
        .args(["-Wall", "-Wextra", "-fPIC", "-shared", "-s", SOURCE, "-isystem"])
        .arg(headers)
        .arg("-o")
        .arg(output)
        .status()
        .unwrap_or_else(|error| panic!("cannot run {}: {error}; install clang-22", clang.display()));
    assert!(built.success(), "the attribute plugin did not compile");
}
