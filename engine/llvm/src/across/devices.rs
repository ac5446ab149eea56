//! Serves the requests that need device functions of other files.
//!
//! A derivative must be inlined into its kernel, whose shared memory and registers it uses. So the
//! device code of all files is merged, and compiled anew.

use crate::Settings;
use crate::binding::{Context, Linkage, Merger, Value};
use crate::driver::{self, Stage};
use crate::inspect::names::demangle;
use crate::languages::gpu::{link_libdevice, merge_dynamic_arrays};
use crate::languages::level;
use enzyme_cc_protocol::frame::Frame;

/// A file's device code. The definitions of an archive's member give way to earlier ones.
pub struct DeviceUnit<'u> {
    pub frame: Frame<'u>,
    pub is_optional: bool,
}

/// Returns the bitcode. Refusals are printed before this fails.
pub fn link_devices(units: &[DeviceUnit], link: &Settings) -> Result<Vec<u8>, String> {
    let context = Context::new();
    let read = |unit: &DeviceUnit| {
        enzyme_cc_protocol::payload::unpack(unit.frame.payload)
            .and_then(|bitcode| Ok(context.read(&bitcode).ok_or("is damaged")?))
            .map_err(|problem| format!("the device bitcode of an object {problem}"))
    };
    let module = read(&units[0])?;
    let merger = Merger::new(module);
    for unit in &units[1..] {
        let guest = read(unit)?;
        let is_defined =
            |global: &Value| global.linkage() == Linkage::LLVMExternalLinkage && !global.is_declaration();
        let is_known = |global: &Value| module.global(&global.name()).is_some_and(|known| is_defined(&known));
        let twice: Vec<Value> = guest.globals().filter(is_defined).filter(is_known).collect();
        if let Some(global) = twice.first()
            && !unit.is_optional
        {
            return Err(format!(
                "`{}` is defined in the device code of two objects",
                demangle(&global.name())
            ));
        }
        for global in twice {
            global.make_declaration();
        }
        if !merger.merge(guest) {
            return Err("the device code of the objects does not fit together".into());
        }
    }
    drop(merger);
    let requesting = units.iter().map(|unit| &unit.frame.summary).find(|summary| !summary.pending.is_empty());
    let mut file = requesting.unwrap_or(&units[0].frame.summary).settings.clone();
    for other in units.iter().map(|unit| &unit.frame.summary.settings) {
        file.types_are_hints |= other.types_are_hints;
        file.inactive_functions.extend(other.inactive_functions.iter().cloned());
        file.inactive_globals.extend(other.inactive_globals.iter().cloned());
    }
    let settings = Settings { file, ..link.clone() };
    module.set_source_name("linked");
    merge_dynamic_arrays(module);
    if driver::serve(module, &settings, Stage::Program).has_errors {
        return Err("a derivative that the link needs cannot be made".into());
    }
    link_libdevice(module, &settings)?;
    level::restore(module, &settings.file);
    Ok(module.to_bitcode())
}
