//! Turns rustc's bitcode into objects that carry it.

use super::{Build, Crate, cannot, finish};
use crate::Result;
use enzyme_cc_protocol::Settings;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

pub fn settings(build: &Build, product: &Crate) -> String {
    let mut settings = build.settings.clone();
    settings.file.code_flags = product.code_flags.clone();
    settings.file.positions_are_ours = !product.is_debugged;
    settings.to_text()
}

/// Replaces each path that leads to bitcode by that of its object, in the crate's cache or else in `scratch`.
pub fn compile_all(build: &Build, product: &Crate, files: Vec<&mut PathBuf>, scratch: &Path) -> Result<()> {
    let (folder, settings) = (product.cache.as_deref().unwrap_or(scratch), settings(build, product));
    std::fs::create_dir_all(folder).map_err(cannot("make", folder))?;
    let (mut jobs, mut objects) = (Vec::new(), Vec::new());
    for file in files {
        let bytes = std::fs::read(&file).map_err(cannot("read", file))?;
        if bytes.starts_with(BITCODE_MAGIC) {
            let mut hasher = DefaultHasher::new();
            (&bytes, &settings, build.engine_date).hash(&mut hasher);
            let object = folder.join(format!("{:016x}.rcgu.o", hasher.finish()));
            let bitcode = std::mem::replace(file, object.clone());
            if !object.exists() {
                jobs.push((bytes.len(), bitcode, object.clone()));
            }
            objects.push(object);
        }
    }
    // The largest is taken first.
    jobs.sort();
    let workers = std::thread::available_parallelism().map_or(1, NonZero::get).min(jobs.len());
    let jobs = Mutex::new(jobs);
    let next = || jobs.lock().ok()?.pop();
    let work = || {
        std::iter::from_fn(next)
            .try_for_each(|(_, bitcode, object)| compile(build, product, &bitcode, &object))
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("compiling does not panic"))
    })?;
    let kept = product.cache.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    for stale in kept.filter(|path| !objects.contains(path)) {
        let _ = std::fs::remove_file(stale);
    }
    Ok(())
}

/// clang gives the object its name only when it is whole.
fn compile(build: &Build, product: &Crate, bitcode: &Path, object: &Path) -> Result<()> {
    let mut clang = Command::new(&build.clang);
    clang
        .arg(OsString::from_iter(["-fpass-plugin=".as_ref(), build.engine.as_os_str()]))
        .args(&product.code_flags);
    clang.args(["-w", "-c", "-xir"]).arg(bitcode).arg("-o").arg(object);
    finish(clang.env(Settings::VARIABLE, settings(build, product))).map(drop)
}
