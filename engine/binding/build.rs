//! Builds the C++ shim with the LLVM that `llvm-sys` found.

use std::process::Command;

fn main() {
    let config = std::env::var("DEP_LLVM_22_CONFIG_PATH").expect("llvm-sys names its llvm-config");
    let ask = |question: &str| {
        let answer = Command::new(&config).arg(question).output().expect("llvm-config runs");
        String::from_utf8(answer.stdout).expect("llvm-config answers in UTF-8").trim().to_owned()
    };

    println!("cargo::rerun-if-changed=shim");
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .files(
            ["functions", "modules", "parts", "passes", "source", "spaces"]
                .map(|name| format!("shim/{name}.cpp")),
        )
        .flag("-isystem")
        .flag(ask("--includedir"))
        .flags(["-fno-exceptions", "-fvisibility=hidden", "-Wno-unused-parameter"])
        .flags((ask("--has-rtti") != "YES").then_some("-fno-rtti"))
        .opt_level(1)
        .debug(false)
        .compile("shim");
}
