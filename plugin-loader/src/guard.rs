//! The boundary at which a panic becomes a report of our own bug, with a reproducer.

use enzyme_cc_llvm::Settings;
use inkwell::module::Module;
use std::io::Write;
use std::path::PathBuf;

/// Returns whether the module changed. After a panic it may be malformed, so the host is stopped.
pub fn differentiate(module: &Module) -> bool {
    let original = enzyme_cc_llvm::has_requests(module).then(|| module.write_bitcode_to_memory());
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    enzyme_cc_llvm::differentiate(module, &Settings::from_environment()).unwrap_or_else(|panic| {
        let saved = match original.map(|bitcode| save(bitcode.as_slice())) {
            Some(Ok(path)) => format!("; `enzyme-cc-engine {} -o out.bc` reproduces it", path.display()),
            _ => String::new(),
        };
        let file = module.get_source_file_name().to_string_lossy();
        enzyme_cc_llvm::stop_host(&format!(
            "{file}: internal error in enzyme-cc: {panic}\nnote: this is a bug in enzyme-cc{saved}"
        ))
    })
}

fn save(bitcode: &[u8]) -> std::io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("enzyme-cc-bug-").suffix(".bc").tempfile()?;
    file.write_all(bitcode)?;
    Ok(file.keep()?.1)
}
