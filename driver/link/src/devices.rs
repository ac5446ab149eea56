//! Finds the relocatable device code of a link that nothing has linked yet.

use crate::line::Line;
use crate::object_file::{Kind, Source};
use crate::{Result, archive};
use enzyme_cc_protocol::{cuda, frame};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashSet;
use std::path::PathBuf;

/// An object with such code calls this, with the name of its module after it. The device link defines it.
pub(crate) const REGISTER: &str = "__cudaRegisterLinkedBinary";

/// Every device link takes this library of the toolkit's.
pub(crate) const DEVICE_RUNTIME: &str = "libcudadevrt.a";

/// An object or an archive.
pub struct DeviceInput {
    pub path: PathBuf,
    pub objects: Vec<DeviceObject>,
}

pub struct DeviceObject {
    /// As messages give it.
    pub name: String,
    pub bytes: Vec<u8>,
    pub is_member: bool,
    pub module: String,
    /// Its device bitcode, if enzyme-cc has made it, and what that says.
    pub frames: Vec<u8>,
    pub architectures: Vec<String>,
    pub is_waiting: bool,
    pub is_unoptimised: bool,
}

pub fn device_inputs(line: &Line) -> Result<Vec<DeviceInput>> {
    let (mut inputs, mut linked, mut seen) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    let paths = line.inputs.iter().filter_map(|input| line.find(input));
    for path in paths.filter(|path| !path.ends_with(DEVICE_RUNTIME) && seen.insert(path.clone())) {
        let Some(whole) = Source::whole(&path) else { continue };
        let sources = match whole.kind() {
            Some(Kind::Elf) => vec![whole],
            Some(Kind::Archive) => archive::members(&path).unwrap_or_default(),
            _ => continue,
        };
        let objects = sources.iter().filter_map(|source| read(source, &mut linked)).collect::<Result<_>>()?;
        inputs.push(DeviceInput { path, objects });
    }
    for input in &mut inputs {
        input.objects.retain(|object| !linked.contains(&object.module));
    }
    inputs.retain(|input| !input.objects.is_empty());
    Ok(inputs)
}

/// Adds to `linked` the modules that it registers.
fn read(source: &Source, linked: &mut FxHashSet<String>) -> Option<Result<DeviceObject>> {
    let bytes = source.bytes()?;
    let file = ElfFile64::<Endianness>::parse(&*bytes).ok()?;
    let modules = |is_defined: bool| {
        let symbols =
            file.symbols().filter(move |symbol| symbol.is_global() && symbol.is_undefined() != is_defined);
        symbols.filter_map(|symbol| Some(symbol.name().ok()?.strip_prefix(REGISTER)?.to_owned()))
    };
    linked.extend(modules(true));
    let module = modules(false).next()?;
    let frames = file
        .section_by_name(cuda::SECTION)
        .and_then(|section| section.data().ok())
        .unwrap_or_default()
        .to_vec();
    let summaries: Vec<frame::Summary> = match frame::read(&frames) {
        Ok(frames) => frames.into_iter().map(|frame| frame.summary).collect(),
        Err(problem) => return Some(Err(format!("the device bitcode in {} {problem}", source.name))),
    };
    Some(Ok(DeviceObject {
        name: source.name.clone(),
        is_member: source.name != source.path.display().to_string(),
        module,
        architectures: summaries.iter().filter_map(|summary| summary.architecture.clone()).collect(),
        is_waiting: summaries.iter().any(|summary| !summary.pending.is_empty()),
        is_unoptimised: summaries.iter().all(|summary| summary.settings.unoptimised),
        frames,
        bytes,
    }))
}
