//! CUDA and HIP: what a module for a GPU needs besides the usual phases, and what its host's module must know of it.
//!
//! Clang compiles a file once for each GPU architecture, and then for the host. These runs leave each
//! other [`Notes`] in a folder of the driver's.

pub mod departures;
mod finish;
pub mod handovers;
pub mod hip;
pub mod launches;
pub mod limits;
pub mod manners;
pub mod registers;
mod replays;
pub mod seeds;
mod stubs;
pub mod tiles;

pub use finish::{link_libdevice, place_tape};

use crate::Settings;
use crate::binding::{Linkage, Module, Value};

use enzyme_cc_protocol::cuda::Notes;

/// How the names of libdevice's functions start, and those of its fast ones.
pub const LIBDEVICE: &str = "__nv_";
pub const FAST: &str = "__nv_fast_";

/// LLVM's numbers for the address space of `__shared__` variables, and for the calling conventions of NVIDIA's and AMD's kernels.
const SHARED_SPACE: u32 = 3;
const KERNEL_CONVENTIONS: [u32; 2] = [71, 91];

pub fn is_kernel(function: Value) -> bool {
    KERNEL_CONVENTIONS.contains(&function.calling_convention())
}

/// Makes a function a kernel that the host can launch, wherever it can the other.
fn add_kernel_like(module: Module, kernel: Value, function: Value, name: &str) {
    function.set_name(name);
    function.set_linkage(if kernel.is_private() { kernel.linkage() } else { Linkage::LLVMWeakODRLinkage });
    function.set_function_convention(kernel.calling_convention());
    module.keep(&[function]);
}

pub fn is_shared(variable: Value) -> bool {
    variable.is_variable() && variable.ty().address_space() == SHARED_SPACE
}

pub fn is_dynamic(variable: Value) -> bool {
    is_shared(variable)
        && variable.is_declaration()
        && variable.value_type().is_array()
        && variable.value_type().length() == 0
}

/// Such as `sm_90`.
pub fn architecture(module: Module) -> Option<String> {
    module.functions().find_map(|function| function.attributes().string("target-cpu")).map(String::from)
}

/// The number in that.
pub fn generation(module: Module) -> u32 {
    architecture(module)
        .and_then(|name| name.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok())
        .unwrap_or(0)
}

/// All `extern __shared__` arrays start at one address, which the engine can only see if they are one.
pub fn merge_dynamic_arrays(module: Module) {
    let arrays: Vec<Value> = module.variables().filter(|&variable| is_dynamic(variable)).collect();
    if let Some(&widest) = arrays.iter().max_by_key(|array| array.align()) {
        arrays.into_iter().filter(|&array| array != widest).for_each(|array| array.replace_with(widest));
    }
}

/// When two names collide in device code, LLVM appends digits to one without a dot, which would hide what it is.
pub fn end_libdevice_names(module: Module) {
    for function in module.functions().filter(|it| it.is_private() && it.name().starts_with(LIBDEVICE)) {
        function.set_name(&format!("{}.own", function.name()));
    }
}

/// Acts on what the runs for GPUs have noted, before the host's own requests are served.
pub fn prepare_host(module: Module, settings: &Settings) -> Result<Option<Notes>, String> {
    let Some(cuda) = &settings.cuda else { return Ok(None) };
    let notes = Notes::of(cuda, &module.source_name())?;
    stubs::fit_launches(module, &notes);
    launches::register(module, &notes);
    Ok(Some(notes))
}

pub fn finish_host(module: Module, mut notes: Notes, some_wait: bool) -> Result<(), String> {
    launches::note_wanted_kernels(module, &mut notes, some_wait)?;
    let frames = notes.take_frames()?;
    if !frames.is_empty() {
        module.embed(&frames, enzyme_cc_protocol::cuda::SECTION);
    }
    Ok(())
}
