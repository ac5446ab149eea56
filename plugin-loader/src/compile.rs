//! Turns the bitcode that a link has made into objects, on all processors.

use crate::cache::Cache;
use enzyme_cc_llvm::across::Product;
use enzyme_cc_llvm::stopwatch;
use enzyme_cc_protocol::CacheSettings;
use std::cmp::Reverse;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

pub fn compile_all(
    products: &[Product],
    objects: &[PathBuf],
    clang: &Path,
    cache: Option<&CacheSettings>,
) -> Result<(), String> {
    stopwatch::enter("compiling");
    let cache = cache.and_then(|settings| Cache::open(settings, clang));
    let is_cached =
        |(product, object): &(&Product, &PathBuf)| cache.as_ref().is_some_and(|it| it.fetch(product, object));
    let mut jobs: Vec<_> = products.iter().zip(objects).filter(|job| !is_cached(job)).collect();
    jobs.sort_by_key(|(product, _)| Reverse(product.bitcode.len()));

    let (started, finished) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let tell = |done: usize| {
        stopwatch::set_detail(format!(
            ": {done} of {} parts, and {} from the cache",
            jobs.len(),
            products.len() - jobs.len()
        ))
    };
    let work = || {
        while let Some((product, object)) = jobs.get(started.fetch_add(1, Ordering::Relaxed)) {
            compile(product, object, clang).inspect_err(|_| started.store(jobs.len(), Ordering::Relaxed))?;
            if let Some(cache) = &cache {
                cache.store(product, object);
            }
            tell(finished.fetch_add(1, Ordering::Relaxed) + 1);
        }
        Ok::<(), String>(())
    };
    tell(0);
    let workers = std::thread::available_parallelism().map_or(1, NonZero::get).min(jobs.len());
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("compiling does not panic"))
    })?;
    if let Some(cache) = &cache
        && !jobs.is_empty()
    {
        cache.trim();
    }
    Ok(())
}

fn compile(product: &Product, object: &Path, clang: &Path) -> Result<(), String> {
    let input = object.with_extension("bc");
    std::fs::write(&input, &product.bitcode)
        .map_err(|error| format!("cannot write {}: {error}", input.display()))?;
    let mut command = Command::new(clang);
    command.args(&product.flags).args(["-w", "-Qunused-arguments", "-c"]).arg(input).arg("-o").arg(object);
    match command.stdin(Stdio::null()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => {
            Err(format!("clang failed on code made at link, with the options `{}`", product.flags.join(" ")))
        }
        Err(error) => Err(format!("cannot run {}: {error}", clang.display())),
    }
}
