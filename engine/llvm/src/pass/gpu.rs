//! The pass on a module for a GPU.

use crate::Settings;
use crate::across::Snapshot;
use crate::binding::{HostModule, Module, PassManager, allow_optimisations};
use crate::driver::{self, Served, Stage};
use crate::inspect::annotations::direct_inactive_calls;
use crate::inspect::entries::has_requests_in;
use crate::languages::gpu::{self, architecture, launches};
use crate::languages::level;
use enzyme_cc_protocol::cuda::Notes;

pub fn run(module: Module, settings: &Settings) -> Result<(), String> {
    let notes = settings.cuda.as_ref().map(|cuda| Notes::of(cuda, &module.source_name()));
    let mut notes = notes.transpose()?;
    if let Some(notes) = &mut notes {
        launches::add_wanted_kernels(module, notes);
    }
    let has_requests = has_requests_in(module);
    let is_relocatable = settings.cuda.as_ref().is_some_and(|cuda| cuda.is_relocatable) && settings.embed;
    if has_requests || is_relocatable {
        gpu::end_libdevice_names(module);
    }
    if has_requests {
        module.use_flat_memory();
        gpu::hip::expose_registers(module);
        gpu::merge_dynamic_arrays(module);
        driver::unwrap(module, settings);
    }
    direct_inactive_calls(module);
    let snapshot = is_relocatable.then(|| Snapshot::of(module, settings));
    let stage = Stage::File { id: snapshot.as_ref().map(Snapshot::id) };
    let served = if has_requests { driver::serve(module, settings, stage) } else { Served::default() };
    gpu::link_libdevice(module, settings)?;
    driver::define_markers(module);
    if has_requests {
        module.use_own_memory();
        align_accesses(module);
        settings.cuda.iter().try_for_each(|cuda| gpu::hip::link_libraries(module, cuda))?;
    }
    if let Some(notes) = &mut notes {
        gpu::limits::fit_kernels(
            module,
            settings.cuda.as_ref().is_some_and(|cuda| cuda.is_relocatable),
            notes,
        );
        if let Some(snapshot) = snapshot {
            notes.add_frame(&snapshot.frame(&served, architecture(module)))?;
        }
        notes.save()?;
    }
    if !settings.file.unoptimised {
        allow_optimisations();
    }
    level::restore(module, &settings.file);
    Ok(())
}

/// A float that is not known to be aligned is stored byte by byte, and `ptxas -O0` of CUDA 12.8 then converts the float to
/// get its lowest byte.
fn align_accesses(module: Module) {
    let passes = PassManager::new(false);
    module.functions().filter(|it| !it.is_declaration()).for_each(|it| passes.run(it, "infer-alignment"));
}

/// Leaves device code where the settings ask for it, as it is about to become PTX or a code object.
pub fn keep_device_code(module: &HostModule, settings: &Settings) -> Result<(), String> {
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
