//! Finds and reads the bitcode in a link's objects. A *unit* is that of one source file.

use crate::binding::{Context, Linkage, Module, Value};
use enzyme_cc_link::{Contents, ObjectId, Program, Result, Strength, Symbol, Unit};
use enzyme_cc_protocol::frame::{SECTION, Summary};
use enzyme_cc_protocol::payload;
use std::cmp::Ordering;
use std::rc::Rc;

#[derive(Clone)]
pub struct UnitId {
    pub object: ObjectId,
    index: usize,
    siblings: Rc<[Unit]>,
}

impl PartialEq for UnitId {
    fn eq(&self, other: &UnitId) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for UnitId {}

impl PartialOrd for UnitId {
    fn partial_cmp(&self, other: &UnitId) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for UnitId {
    fn cmp(&self, other: &UnitId) -> Ordering {
        (self.object, self.index).cmp(&(other.object, other.index))
    }
}

impl UnitId {
    pub fn summary(&self) -> &Summary {
        &self.siblings[self.index].summary
    }

    /// Distinguishes it from the other units of the link, in hexadecimal digits.
    pub fn place(&self) -> String {
        format!("{:x}{:04x}", self.object.number(), self.index)
    }

    fn read_by(&self, program: &Program, read: impl Fn(&[u8]) -> Option<Module>) -> Result<Module> {
        payload::unpack(&self.siblings[self.index].payload)
            .and_then(|bitcode| Ok(read(&bitcode).ok_or("is damaged")?))
            .map_err(|problem| program.unreadable(self.object, &problem))
    }

    pub fn read(&self, program: &Program, context: &Context) -> Result<Module> {
        self.read_by(program, |bitcode| context.read(bitcode))
    }

    /// Also returns whether it has constructors or destructors.
    pub fn symbols(&self, program: &Program) -> Result<(Vec<Symbol>, bool)> {
        let context = Context::new();
        let module = self.read_by(program, |bitcode| context.read_globals(bitcode).next())?;
        Ok((
            symbols(module),
            ["llvm.global_ctors", "llvm.global_dtors"].iter().any(|list| module.variable(list).is_some()),
        ))
    }
}

pub fn all(program: &mut Program, object: ObjectId) -> Result<Vec<UnitId>> {
    let siblings = program.units(object)?;
    Ok((0..siblings.len()).map(|index| UnitId { object, index, siblings: siblings.clone() }).collect())
}

/// As the linker will see it.
pub fn strength(global: Value) -> Strength {
    use Linkage::*;
    match global.linkage() {
        LLVMExternalWeakLinkage => Strength::Optional,
        LLVMAvailableExternallyLinkage => Strength::Undefined,
        _ if global.is_declaration() => Strength::Undefined,
        LLVMCommonLinkage => Strength::Common,
        LLVMExternalLinkage => Strength::Strong,
        _ => Strength::Weak,
    }
}

/// Whether all its definitions in a program mean the same.
pub fn is_inline(global: Value) -> bool {
    use Linkage::*;
    matches!(global.linkage(), LLVMLinkOnceODRLinkage | LLVMWeakODRLinkage | LLVMAvailableExternallyLinkage)
}

pub fn is_symbol(global: &Value) -> bool {
    !global.is_private() && !global.name().starts_with("llvm.")
}

fn symbols(module: Module) -> Vec<Symbol> {
    let symbol = |global: Value| Symbol { name: global.name().into_owned(), strength: strength(global) };
    module.globals().filter(is_symbol).map(symbol).collect()
}

/// Reads an object that `-flto` made.
pub fn read_bitcode_object(bitcode: &[u8]) -> Option<Contents> {
    let context = Context::new();
    let modules: Vec<Module> = context.read_globals(bitcode).collect();
    if modules.is_empty() {
        return None;
    }
    let sections = modules
        .iter()
        .flat_map(|module| module.variables())
        .filter(|variable| variable.is_in_section(SECTION));
    let frames = sections.filter_map(Value::bytes).collect::<Vec<_>>().concat();
    Some(Contents {
        symbols: modules.iter().copied().flat_map(symbols).collect(),
        has_frames: !frames.is_empty(),
        frames,
        is_bitcode: true,
        ..Contents::default()
    })
}
