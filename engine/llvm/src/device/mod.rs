//! CUDA: what a module for a GPU needs besides the usual phases, and what its host's module must know of it.
//!
//! Clang compiles a file once for each GPU architecture, and then for the host. These runs leave each
//! other [`Notes`] in a folder of the driver's.

mod finish;
pub(crate) mod launches;
pub(crate) mod library;
mod link;
mod site;
mod stubs;

pub(crate) use finish::place_tape;
pub use link::{DeviceUnit, link_devices};
pub(crate) use site::describe;
pub(crate) use stubs::TWINS;

use crate::Settings;
use crate::annotations::named_in;
use crate::binding::{Module, Value};
use crate::server::{self, Served, Stage};
use crate::{across, level};
use enzyme_cc_protocol::cuda::Notes;
use rustc_hash::FxHashSet;

/// LLVM's numbers for the address space of `__shared__` variables, and for the calling convention of kernels.
const SHARED_SPACE: u32 = 3;
const KERNEL_CONVENTION: u32 = 71;

pub(crate) fn is_kernel(function: Value) -> bool {
    function.calling_convention() == KERNEL_CONVENTION
}

pub(crate) fn is_shared(variable: Value) -> bool {
    variable.is_variable() && variable.ty().address_space() == SHARED_SPACE
}

pub(crate) fn is_dynamic(variable: Value) -> bool {
    is_shared(variable)
        && variable.is_declaration()
        && variable.value_type().is_array()
        && variable.value_type().length() == 0
}

/// Such as `sm_90`.
pub(crate) fn architecture(module: Module) -> Option<String> {
    module.functions().find_map(|function| function.attributes().string("target-cpu")).map(String::from)
}

/// The number in that.
pub(crate) fn generation(module: Module) -> u32 {
    architecture(module)
        .and_then(|name| name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok())
        .unwrap_or(0)
}

/// The functions, and all that `step` leads to from them.
fn closure(from: impl IntoIterator<Item = Value>, step: impl Fn(Value) -> Vec<Value>) -> FxHashSet<Value> {
    let (mut pending, mut found) = (Vec::from_iter(from), FxHashSet::default());
    while let Some(function) = pending.pop() {
        if found.insert(function) {
            pending.extend(step(function));
        }
    }
    found
}

fn callers(function: Value) -> Vec<Value> {
    let calls = function.users().into_iter().filter(|user| user.is_instruction());
    calls.map(|call| call.block().function()).collect()
}

fn globals_in(function: Value) -> impl Iterator<Item = Value> {
    function.instructions().flat_map(Value::operands).flat_map(named_in)
}

/// All `extern __shared__` arrays start at one address, which the engine can only see if they are one.
fn merge_dynamic_arrays(module: Module) {
    let arrays: Vec<Value> = module.variables().filter(|&variable| is_dynamic(variable)).collect();
    if let Some(&widest) = arrays.iter().max_by_key(|array| array.align()) {
        arrays.into_iter().filter(|&array| array != widest).for_each(|array| array.replace_with(widest));
    }
}

/// When two names collide in device code, LLVM appends digits to one without a dot, which would hide what it is.
fn end_libdevice_names(module: Module) {
    for function in
        module.functions().filter(|it| it.is_private() && it.name().starts_with(library::LIBDEVICE))
    {
        function.set_name(&format!("{}.own", function.name()));
    }
}

/// The whole pass, on a module for a GPU.
pub(crate) fn serve(module: Module, settings: &Settings) -> Result<(), String> {
    let notes = settings.cuda.as_ref().map(|cuda| Notes::of(cuda, &module.source_name()));
    let mut notes = notes.transpose()?;
    notes.iter_mut().for_each(|notes| launches::grant(module, notes));
    let has_requests = crate::has_requests_in(module);
    let is_relocatable = settings.cuda.as_ref().is_some_and(|cuda| cuda.is_relocatable) && settings.embed;
    if has_requests || is_relocatable {
        end_libdevice_names(module);
    }
    if has_requests {
        merge_dynamic_arrays(module);
        server::unwrap(module, settings);
    }
    crate::annotations::direct_inactive_calls(module);
    let snapshot = is_relocatable.then(|| across::Snapshot::of(module, settings));
    let stage = Stage::File { id: snapshot.as_ref().map(across::Snapshot::id) };
    let served = if has_requests { server::serve(module, settings, stage) } else { Served::default() };
    finish::link_libdevice(module, settings)?;
    server::define_markers(module);
    if let Some(notes) = &mut notes {
        stubs::note_shared_memory(module, notes);
        snapshot
            .map(|snapshot| notes.add_frame(&snapshot.frame(&served, architecture(module))))
            .transpose()?;
        notes.save()?;
    }
    if !settings.file.unoptimised {
        crate::binding::allow_optimisations();
    }
    level::restore(module, &settings.file);
    Ok(())
}

/// Acts on what the runs for GPUs have noted, before the host's own requests are served.
pub(crate) fn prepare_host(module: Module, settings: &Settings) -> Result<Option<Notes>, String> {
    let Some(cuda) = &settings.cuda else { return Ok(None) };
    let notes = Notes::of(cuda, &module.source_name())?;
    stubs::make_room_for_shadows(module, &notes);
    launches::register(module, &notes);
    Ok(Some(notes))
}

pub(crate) fn finish_host(module: Module, mut notes: Notes, served: &Served) -> Result<(), String> {
    launches::wish(module, &mut notes, !served.pending.is_empty())?;
    let frames = notes.take_frames()?;
    if !frames.is_empty() {
        module.embed(&frames, enzyme_cc_protocol::cuda::SECTION);
    }
    Ok(())
}

/// Leaves device code where the settings ask for it, as it is about to become PTX.
pub fn keep(module: &inkwell::module::Module, settings: &Settings) -> Result<(), String> {
    let borrowed = Module::borrow(module);
    let folder = settings.cuda.as_ref().and_then(|cuda| cuda.keep.as_ref()).filter(|_| borrowed.is_device());
    let Some((folder, architecture)) = folder.zip(architecture(borrowed)) else { return Ok(()) };
    let source = borrowed.source_name();
    let stem = std::path::Path::new(&*source).file_stem().unwrap_or_default().to_string_lossy();
    let file = folder.join(format!("{stem}.{architecture}.ll"));
    module
        .print_to_file(&file)
        .map_err(|error| format!("cannot write {}: {}", file.display(), error.to_string_lossy()))
}
