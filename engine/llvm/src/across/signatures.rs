//! The signatures of a shared library's functions, for callers in other languages. Types come from debug information.

use crate::binding::{Context, DebugKind, DebugType, Linkage, Module, Opcode, PassManager, Value};
use crate::inspect::names::{bare_name, demangle};
use crate::languages::fortran::is_fortran;
use enzyme_cc_protocol::{frame, payload};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::path::Path;

/// The version of the output.
const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Signatures {
    format: u32,
    functions: Vec<Signature>,
}

#[derive(Default, Serialize)]
struct Signature {
    /// As the source spells it, with its namespaces or its module.
    name: String,
    symbol: String,
    is_fortran: bool,
    /// As NumPy names it, as is a parameter's.
    result: Option<String>,
    parameters: Vec<Parameter>,
    /// Why the function cannot be described. Its result and its parameters then mean nothing.
    obstacle: Option<String>,
}

#[derive(Serialize)]
struct Parameter {
    name: String,
    element: String,
    passing: Passing,
    /// It is false only if the function provably leaves the memory alone, or says so by `const`.
    is_written: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Passing {
    Value,
    /// The address of one number.
    Reference,
    Array,
    /// Fortran's descriptor of an array of rank one.
    Descriptor,
}

/// The signatures, as JSON.
pub fn of_library(path: &Path) -> Result<String, String> {
    let (context, section) = (Context::new(), enzyme_cc_link::frames_in_library(path)?);
    let read =
        |frame: &frame::Frame| Ok(context.read(&payload::unpack(frame.payload)?).ok_or("is damaged")?);
    let frames = frame::read(&section)?;
    let modules = frames
        .iter()
        .filter(|frame| !frame.payload.is_empty())
        .map(read)
        .collect::<Result<Vec<Module>, String>>();
    let modules = modules.map_err(|problem| format!("the bitcode in {} {problem}", path.display()))?;
    let is_exported = |it: &Value| !it.is_declaration() && it.linkage() == Linkage::LLVMExternalLinkage;
    let exported: Vec<Value> =
        modules.iter().flat_map(|module| module.functions()).filter(is_exported).collect();
    let names = |function: &Value| {
        (1..=function.debug_parameters().len() as u32)
            .map(|number| function.debug_parameter_name(number))
            .collect()
    };
    let names: Vec<Vec<String>> = exported.iter().map(names).collect();
    let passes = PassManager::new(false);
    modules
        .iter()
        .flat_map(|module| module.functions())
        .filter(|it| !it.is_declaration())
        .for_each(|it| passes.run(it, "sroa"));
    let bodies = exported.iter().map(|&it| (it.name().into_owned(), it)).collect();
    let signature = |(&function, names): (&Value, Vec<String>)| {
        let symbol = function.name().into_owned();
        let described = describe(function, names, &bodies)
            .unwrap_or_else(|obstacle| Signature { obstacle: Some(obstacle), ..Signature::default() });
        let name = bare_name(&demangle(&symbol));
        let name = if is_fortran(function) { name.trim_end_matches('_').into() } else { name };
        Signature { name, symbol, is_fortran: is_fortran(function), ..described }
    };
    let functions = exported.iter().zip(names).map(signature).collect();
    Ok(serde_json::to_string_pretty(&Signatures { format: FORMAT, functions }).expect("it holds plain data"))
}

fn describe(
    function: Value,
    names: Vec<String>,
    bodies: &FxHashMap<String, Value>,
) -> Result<Signature, String> {
    let (types, is_fortran) = (function.debug_parameters(), is_fortran(function));
    let has_result = !function.value_type().result().is_void();
    if (types.is_empty() && function.parameter_count() > 0)
        || (has_result && function.debug_result().is_none())
    {
        return Err("it was compiled without `-g`".into());
    }
    if function.value_type().is_variadic() || function.result_in_memory().is_some() {
        return Err("it takes `...`, or returns more than a number".into());
    }
    let mut registers = function.parameters().filter(|it| is_fortran || it.ty().is_pointer());
    let parameter = |(ty, name): (DebugType, String)| {
        let unknown = || format!("its parameter `{name}` is no number, and no plain array of numbers");
        let (outer, _) = unqualified(ty);
        let mut passing = match outer.kind() {
            DebugKind::Array if outer.described_rank() == 1 => Passing::Descriptor,
            DebugKind::Array if outer.described_rank() == 0 => Passing::Array,
            DebugKind::Pointer if !is_fortran => Passing::Array,
            DebugKind::Reference => Passing::Reference,
            _ => Passing::Value,
        };
        let (mut inner, mut is_constant) = if passing == Passing::Value {
            (outer, true)
        } else {
            unqualified(outer.base().ok_or_else(unknown)?)
        };
        while passing == Passing::Array && matches!(inner.kind(), DebugKind::Array) {
            let (element, is_so) = unqualified(inner.base().ok_or_else(unknown)?);
            (inner, is_constant) = (element, is_constant || is_so);
        }
        let element = number(inner).ok_or_else(unknown)?;
        let register = (is_fortran || passing != Passing::Value)
            .then(|| registers.next())
            .flatten()
            .filter(|it| it.ty().is_pointer());
        if is_fortran && register.is_some() && passing == Passing::Value {
            (passing, is_constant) = (Passing::Reference, false);
        }
        let mut writes = Writes { bodies, seen: FxHashSet::default() };
        let is_written =
            !is_constant && register.is_none_or(|it| writes.go_through(it, passing == Passing::Descriptor));
        Ok(Parameter { name, element, passing, is_written })
    };
    let parameters = types.into_iter().zip(names).map(parameter).collect::<Result<_, String>>()?;
    let result = function
        .debug_result()
        .filter(|_| has_result)
        .map(|ty| number(unqualified(ty).0).ok_or("it returns no number"));
    Ok(Signature { result: result.transpose()?, parameters, ..Signature::default() })
}

/// Also says whether it was `const`.
fn unqualified(ty: DebugType) -> (DebugType, bool) {
    match (ty.kind(), ty.base()) {
        (DebugKind::Constant, Some(base)) => (unqualified(base).0, true),
        (DebugKind::Alias, Some(base)) => unqualified(base),
        _ => (ty, false),
    }
}

fn number(ty: DebugType) -> Option<String> {
    let is_complex = ["complex<float>", "complex<double>"].contains(&&*ty.name());
    let family = match (ty.encoding(), ty.size()) {
        (2, 1) => return Some("bool".into()),
        (4, 16) => return (ty.name() == "long double").then(|| "longdouble".into()),
        (4, 4 | 8) => "float",
        (encoding, 8 | 16) if encoding == 3 || is_complex => "complex",
        (2 | 5 | 6, ..=8) => "int",
        (7 | 8, ..=8) => "uint",
        _ => return None,
    };
    Some(format!("{family}{}", 8 * ty.size()))
}

/// An escape analysis. A use that it does not know may write.
struct Writes<'b> {
    bodies: &'b FxHashMap<String, Value>,
    seen: FxHashSet<Value>,
}

impl Writes<'_> {
    fn go_through(&mut self, pointer: Value, is_descriptor: bool) -> bool {
        use Opcode::*;
        if !self.seen.insert(pointer) {
            return false;
        }
        let writes = |user: Value| match user.opcode() {
            Some(LLVMLoad) if is_descriptor && (user.ty().is_pointer() || user.ty().is_struct()) => {
                self.go_through(user, false)
            }
            Some(LLVMLoad | LLVMICmp) => false,
            Some(LLVMExtractValue) if !user.ty().is_pointer() => false,
            Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMExtractValue | LLVMInsertValue) => {
                self.go_through(user, is_descriptor)
            }
            _ if user.calls_name_starting("llvm.mem") && !is_descriptor => user.operand(0) == pointer,
            _ => {
                let Some(callee) = user.called_function() else { return true };
                let body = self.bodies.get(&*callee.name()).copied().unwrap_or(callee);
                let mut places =
                    (0..).zip(user.arguments()).filter(|(_, it)| *it == pointer).map(|(index, _)| index);
                places.any(|index| {
                    body.is_declaration()
                        || index >= body.parameter_count()
                        || self.go_through(body.parameter(index), is_descriptor)
                })
            }
        };
        pointer.users().into_iter().any(writes)
    }
}
