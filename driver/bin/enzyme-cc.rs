//! The compiler driver. It must not link LLVM, whose loading would slow every call.

fn main() -> std::process::ExitCode {
    enzyme_cc_driver::main()
}
