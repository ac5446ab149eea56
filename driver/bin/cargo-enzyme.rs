//! The subcommand `cargo enzyme`.

fn main() -> std::process::ExitCode {
    enzyme_cc_driver::cargo::main()
}
