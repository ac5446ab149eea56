//! The LLVM objects behind the engine's handles, and the translation of types both ways.

use crate::binding::{Module, Type, TypeKind, Value};
use cranelift_entity::PrimaryMap;
use enzyme_cc_ad::ir::{self, FloatKind, GlobalId, Handle};
use rustc_hash::FxHashMap;
use std::rc::Rc;

enum Item {
    Value(Value),
    Type(Type),
}

pub struct Handles {
    pub module: Module,
    items: PrimaryMap<Handle, Item>,
    lifted: FxHashMap<Type, ir::Type>,
}

impl Handles {
    pub fn new(module: Module) -> Handles {
        Handles { module, items: PrimaryMap::new(), lifted: FxHashMap::default() }
    }

    pub fn add(&mut self, value: Value) -> Handle {
        self.items.push(Item::Value(value))
    }

    pub fn value(&self, handle: Handle) -> Value {
        let Item::Value(value) = self.items[handle] else { unreachable!("{handle} is a type") };
        value
    }

    pub fn lift_type(&mut self, ty: Type) -> ir::Type {
        if let Some(known) = self.lifted.get(&ty) {
            return known.clone();
        }
        let lifted = match ty.kind() {
            TypeKind::LLVMVoidTypeKind => ir::Type::Void,
            TypeKind::LLVMIntegerTypeKind => ir::Type::Int(ty.bits()),
            TypeKind::LLVMHalfTypeKind => ir::Type::Float(FloatKind::Half),
            TypeKind::LLVMBFloatTypeKind => ir::Type::Float(FloatKind::BFloat),
            TypeKind::LLVMFloatTypeKind => ir::Type::Float(FloatKind::Single),
            TypeKind::LLVMDoubleTypeKind => ir::Type::Float(FloatKind::Double),
            TypeKind::LLVMX86_FP80TypeKind => ir::Type::Float(FloatKind::X87),
            TypeKind::LLVMFP128TypeKind => ir::Type::Float(FloatKind::Quad),
            TypeKind::LLVMPointerTypeKind => ir::Type::Pointer(ty.address_space()),
            TypeKind::LLVMVectorTypeKind => {
                ir::Type::Vector(ty.lanes(), Rc::new(self.lift_type(ty.element())))
            }
            TypeKind::LLVMArrayTypeKind => {
                ir::Type::Array(ty.length(), Rc::new(self.lift_type(ty.element())))
            }
            TypeKind::LLVMStructTypeKind if ty.is_sized() => ir::Type::Struct(Rc::new(ir::Struct {
                fields: (0..ty.field_count())
                    .map(|index| (self.module.offset_of(ty, index), self.lift_type(ty.field(index))))
                    .collect(),
                size: self.module.size_of(ty),
                overlaid: ty.is_union(),
                handle: Some(self.items.push(Item::Type(ty))),
            })),
            _ => ir::Type::Foreign(self.items.push(Item::Type(ty))),
        };
        self.lifted.insert(ty, lifted.clone());
        lifted
    }

    pub fn lower_type(&self, ty: &ir::Type) -> Type {
        let own = |handle: Option<Handle>| match handle.map(|handle| &self.items[handle]) {
            Some(Item::Type(ty)) => *ty,
            _ => unreachable!("the type is one of the host's"),
        };
        match ty {
            ir::Type::Void => self.module.void(),
            ir::Type::Struct(record) if record.handle.is_none() => self
                .module
                .record(&record.fields.iter().map(|field| self.lower_type(&field.1)).collect::<Vec<_>>()),
            ir::Type::Int(bits) => self.module.int(*bits),
            ir::Type::Float(kind) => self.module.float(*kind),
            ir::Type::Pointer(space) => self.module.pointer(*space),
            ir::Type::Vector(lanes, element) => self.lower_type(element).vector(*lanes),
            ir::Type::Array(length, element) => self.lower_type(element).array(*length),
            ir::Type::Struct(layout) => own(layout.handle),
            ir::Type::Foreign(handle) => own(Some(*handle)),
        }
    }
}

/// The global variables of a request, numbered as the engine numbers them.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Globals(pub Vec<Value>);

impl Globals {
    pub fn id(&mut self, variable: Value) -> GlobalId {
        let index = self.0.iter().position(|&other| other == variable).unwrap_or_else(|| {
            self.0.push(variable);
            self.0.len() - 1
        });
        GlobalId::from_u32(index as u32)
    }
}
