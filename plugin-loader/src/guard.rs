//! The boundary at which a panic becomes a report of our own bug, with a reproducer.

use enzyme_cc_llvm::Settings;
use inkwell::module::Module;
use std::io::Write;
use std::path::PathBuf;

/// After a panic the module may be malformed, so the host is stopped.
pub fn differentiate(module: &Module) {
    let original = enzyme_cc_llvm::has_requests(module).then(|| module.write_bitcode_to_memory());
    silence_panics();
    crate::trace::start();
    enzyme_cc_llvm::differentiate(module, &Settings::from_environment()).unwrap_or_else(|panic| {
        let saved = match original.map(|bitcode| save(bitcode.as_slice())) {
            Some(Ok(path)) => format!("; `enzyme-cc-engine {} -o out.bc` reproduces it", path.display()),
            _ => String::new(),
        };
        let file = module.get_source_file_name().to_string_lossy();
        enzyme_cc_llvm::stop_host(&format!("{file}: {}{saved}", our_bug(&panic)))
    })
}

pub fn link(work: impl FnOnce() -> Result<(), String> + Send) -> Result<(), String> {
    silence_panics();
    crate::trace::start();
    enzyme_cc_llvm::guarded(work)
        .unwrap_or_else(|panic| Err(format!("{}; the objects of this link reproduce it", our_bug(&panic))))
}

fn our_bug(panic: &str) -> String {
    format!("internal error in enzyme-cc: {panic}\nnote: this is a bug in enzyme-cc")
}

fn silence_panics() {
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
}

fn save(bitcode: &[u8]) -> std::io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("enzyme-cc-bug-").suffix(".bc").tempfile()?;
    file.write_all(bitcode)?;
    Ok(file.keep()?.1)
}
