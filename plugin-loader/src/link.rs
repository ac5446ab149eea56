//! The step before the linker: makes the derivatives that waited for it, as objects.

use enzyme_cc_link::{Edit, Line, Program};
use enzyme_cc_llvm::Settings;
use enzyme_cc_llvm::across::{DeviceUnit, Product, link_devices, make_derivatives, read_bitcode_object};
use enzyme_cc_protocol::cuda::Cuda;
use enzyme_cc_protocol::{arguments, frame};
use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Replaces the linker's arguments in `file` by those that take the new objects, which go beside it.
pub fn prepare(file: &Path, clang: &Path) -> Result<(), String> {
    let folder = file.parent().unwrap_or(Path::new("."));
    let line = Line::parse(arguments::read(file)?);
    let mut program = Program::resolve(line, read_bitcode_object);
    let products = make_derivatives(&mut program, &Settings::from_environment())?;
    let objects: Vec<PathBuf> =
        (0..products.len()).map(|number| folder.join(format!("derived{number}.o"))).collect();
    compile_all(&products, &objects, clang)?;

    let mut edit = Edit::new(&mut program, folder);
    let mut rebuilt: BTreeMap<_, Vec<PathBuf>> = BTreeMap::new();
    for (product, object) in products.iter().zip(objects) {
        match product.replaces {
            Some(old) => rebuilt.entry(old).or_default().push(object),
            None => edit.add(object),
        }
    }
    rebuilt.into_iter().try_for_each(|(old, parts)| edit.replace(old, parts))?;
    arguments::write(file, &edit.finish()?)
}

/// Writes the device code of the objects and of the archives' members as one module, with its derivatives.
pub fn devices(
    [objects, members]: [&[PathBuf]; 2],
    architecture: &str,
    libdevice: Option<PathBuf>,
    output: &Path,
) -> Result<(), String> {
    let read = |file: &PathBuf| {
        std::fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))
    };
    let sections = objects.iter().chain(members).map(read).collect::<Result<Vec<_>, _>>()?;
    let mut units = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let frames = frame::read(section)?.into_iter();
        let fitting = frames.filter(|frame| frame.summary.architecture.as_deref() == Some(architecture));
        units.extend(fitting.map(|frame| DeviceUnit { frame, is_optional: index >= objects.len() }));
    }
    let cuda = Some(Cuda { libdevice, ..Cuda::default() });
    let bitcode = link_devices(&units, &Settings { cuda, ..Settings::from_environment() })?;
    std::fs::write(output, bitcode).map_err(|error| format!("cannot write {}: {error}", output.display()))
}

fn compile_all(products: &[Product], objects: &[PathBuf], clang: &Path) -> Result<(), String> {
    let jobs = std::sync::Mutex::new(products.iter().zip(objects));
    let next = || jobs.lock().ok()?.next();
    let work = || std::iter::from_fn(next).try_for_each(|(product, object)| compile(product, object, clang));
    let workers = std::thread::available_parallelism().map_or(1, NonZero::get).min(products.len());
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("compiling does not panic"))
    })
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
