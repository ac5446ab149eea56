//! Recovers a function's parameters as its source has them.
//!
//! An ABI may pass one struct in several registers. Unoptimised code puts them together again in a
//! variable of the struct's type, which tells us that they belong together.

use super::trace::object_of;
use crate::binding::{Module, Opcode, Type, Value};

/// The largest record that travels in registers.
const LARGEST_SPLIT: u64 = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub ty: Type,
    pub registers: Vec<Register>,
    /// Its only register is a pointer to a copy.
    pub is_in_memory: bool,
}

/// One of the function's own parameters, or a part of its result, which carries some of a value's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub index: u32,
    pub offset: u64,
    pub ty: Type,
}

impl Parameter {
    pub fn is_pointer(&self) -> bool {
        self.ty.is_pointer()
    }
}

/// With `regroup`, registers that carry one record count as one parameter.
pub fn parameters(module: Module, function: Value, regroup: bool) -> Vec<Parameter> {
    let mut found: Vec<Parameter> = Vec::new();
    let mut latest_record = None;
    for (index, register) in (0..).zip(function.parameters()) {
        let attributes = function.parameter_attributes(index);
        if attributes.has("sret") {
            latest_record = None;
            continue;
        }
        let at = |offset| Register { index, offset, ty: register.ty() };
        let place = place_in_record(module, register).filter(|_| regroup);
        match (attributes.type_of("byval"), place, found.last_mut()) {
            (Some(ty), ..) => found.push(Parameter { ty, registers: vec![at(0)], is_in_memory: true }),
            (_, Some((record, offset @ 1..)), Some(last)) if latest_record == Some(record) => {
                last.registers.push(at(offset))
            }
            (_, Some((record, 0)), _) => found.push(Parameter {
                ty: declared_type(record),
                registers: vec![at(0)],
                is_in_memory: false,
            }),
            _ => found.push(Parameter { ty: register.ty(), registers: vec![at(0)], is_in_memory: false }),
        }
        latest_record = match place {
            Some((record, offset)) if offset == 0 || latest_record == Some(record) => Some(record),
            _ => None,
        };
    }
    found
}

/// The variable of another type into which a register is stored at once, and where.
fn place_in_record(module: Module, register: Value) -> Option<(Value, u64)> {
    let [store] = register.users()[..] else { return None };
    let address = (store.is(Opcode::LLVMStore) && store.operand(0) == register).then(|| store.operand(1))?;
    let (record, offset) = object_of(module, address);
    let ty = record.is(Opcode::LLVMAlloca).then(|| record.allocated_type())?;
    let is_record =
        ty != register.ty() && (ty.is_struct() || ty.is_vector()) && module.size_of(ty) <= LARGEST_SPLIT;
    is_record.then_some((record, u64::try_from(offset?).ok()?))
}

/// Registers that overhang a record go through a temporary, which is copied to or from the real one.
fn declared_type(variable: Value) -> Type {
    let is_copy = |user: &Value| user.calls_name_starting("llvm.memcpy");
    let is_temporary = variable.allocated_type().is_struct()
        && variable.allocated_type().struct_name().is_none()
        || variable.allocated_type().is_integer();
    let mut partners =
        variable.users().into_iter().filter(is_copy).flat_map(|copy| [copy.operand(0), copy.operand(1)]);
    let real = partners.find(|&other| is_temporary && other != variable && other.is(Opcode::LLVMAlloca));
    real.unwrap_or(variable).allocated_type()
}

/// The function's result as its source has it, if there is one.
pub fn result(module: Module, function: Value) -> Option<Parameter> {
    if let Some(ty) = function.result_in_memory() {
        return Some(Parameter {
            ty,
            registers: vec![Register { index: 0, offset: 0, ty: module.pointer(0) }],
            is_in_memory: true,
        });
    }
    let registers = Some(function.value_type().result()).filter(|ty| !ty.is_void())?;
    let returned =
        function.instructions().find(|instruction| instruction.is(Opcode::LLVMRet)).map(|ret| ret.operand(0));
    let variable = returned
        .filter(|value| value.is(Opcode::LLVMLoad) && value.metadata(module.metadata_kind("tbaa")).is_none())
        .map(|load| object_of(module, load.operand(0)));
    let record = variable
        .filter(|found| found.0.is(Opcode::LLVMAlloca) && found.1 == Some(0))
        .map(|found| declared_type(found.0));
    let fits = |ty: &Type| {
        ty.is_struct()
            && module.size_of(*ty) <= module.size_of(registers)
            && module.size_of(*ty) + 8 > module.size_of(registers)
    };
    let field =
        |index| Register { index, offset: module.offset_of(registers, index), ty: registers.field(index) };
    Some(Parameter {
        ty: record.filter(fits).unwrap_or(registers),
        registers: if registers.is_struct() {
            (0..registers.field_count()).map(field).collect()
        } else {
            vec![Register { index: 0, offset: 0, ty: registers }]
        },
        is_in_memory: false,
    })
}
