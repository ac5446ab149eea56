//! The step before the linker: makes the derivatives that waited for it, as objects.

use crate::compile::compile_all;
use enzyme_cc_link::{Edit, Line, Program, keep_frames};
use enzyme_cc_llvm::across::{Derived, DeviceUnit, link_devices, make_derivatives, read_bitcode_object};
use enzyme_cc_llvm::{Settings, stopwatch};
use enzyme_cc_protocol::cuda::Cuda;
use enzyme_cc_protocol::{arguments, frame};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Replaces the linker's arguments in `file` by those that take the new objects, which go beside it.
pub fn prepare(file: &Path, clang: &Path) -> Result<(), String> {
    let (line, settings) = (Line::parse(arguments::read(file)?), Settings::from_environment());
    let output = line.output.as_deref().unwrap_or(Path::new("a.out")).display().to_string();
    stopwatch::watch(&output, settings.time_report, || add_derivatives(line, file, clang, &settings))
}

fn add_derivatives(line: Line, file: &Path, clang: &Path, settings: &Settings) -> Result<(), String> {
    stopwatch::enter("reading objects");
    let folder = file.parent().unwrap_or(Path::new("."));
    let mut program = Program::resolve(line, read_bitcode_object);
    let Derived { products, needs_libraries } = make_derivatives(&mut program, settings)?;
    let objects: Vec<PathBuf> =
        (0..products.len()).map(|number| folder.join(format!("derived{number}.o"))).collect();
    compile_all(&products, &objects, clang, settings.cache.as_ref())?;

    let mut edit = Edit::new(&mut program, folder);
    if needs_libraries {
        edit.need_libraries();
    }
    let mut rebuilt: BTreeMap<_, Vec<PathBuf>> = BTreeMap::new();
    for (product, object) in products.iter().zip(objects) {
        match product.replaces {
            Some(old) => rebuilt.entry(old).or_default().push(object),
            None => edit.add(object),
        }
    }
    rebuilt.into_iter().try_for_each(|(old, parts)| edit.replace(old, parts))?;
    let mut line = edit.finish()?;
    // Rust's libraries export little, and their units do not keep their private state findable.
    if settings.embed && !settings.is_rust {
        line.extend(keep_frames(&mut program, folder)?);
    }
    arguments::write(file, &line)
}

/// Writes the device code of the objects and of the archives' members as one module, with its derivatives.
pub fn devices(
    objects: &[PathBuf],
    members: &[PathBuf],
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
