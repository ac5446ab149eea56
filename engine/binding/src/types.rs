//! Types, and the constants made from them.

use crate::{TypeKind, Value, array, forward, handle, take_message};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMTypeRef;

handle!(Type(LLVMTypeRef));

impl Type {
    forward! {
        fn kind() -> TypeKind = LLVMGetTypeKind;
        fn bits() -> u32 = LLVMGetIntTypeWidth;
        fn address_space() -> u32 = LLVMGetPointerAddressSpace;
        fn element() -> Type = LLVMGetElementType;
        fn lanes() -> u32 = LLVMGetVectorSize;
        fn length() -> u64 = LLVMGetArrayLength2;
        fn field_count() -> u32 = LLVMCountStructElementTypes;
        fn field(index: u32) -> Type = LLVMStructGetTypeAtIndex;
        fn is_packed() -> bool = LLVMIsPackedStruct;
        fn is_sized() -> bool = LLVMTypeIsSized;
        fn result() -> Type = LLVMGetReturnType;
        fn is_variadic() -> bool = LLVMIsFunctionVarArg;
        fn vector(lanes: u32) -> Type = LLVMVectorType;
        fn array(length: u64) -> Type = LLVMArrayType2;
        fn zero() -> Value = LLVMConstNull;
        fn undefined() -> Value = LLVMGetUndef;
        /// The same in every lane.
        fn real(number: f64) -> Value = LLVMConstReal;
    }

    /// The address of a global, as a pointer of this type.
    pub fn address_of(self, global: Value) -> Value {
        // SAFETY: a global is a constant pointer.
        Value(unsafe { LLVMConstPointerCast(global.0, self.0) })
    }

    /// Appended to the name of libm's function for `double`.
    pub fn libm_suffix(self) -> Option<&'static str> {
        match self.kind() {
            TypeKind::LLVMFloatTypeKind => Some("f"),
            TypeKind::LLVMDoubleTypeKind => Some(""),
            TypeKind::LLVMX86_FP80TypeKind => Some("l"),
            TypeKind::LLVMFP128TypeKind if !cfg!(target_arch = "x86_64") => Some("l"),
            _ => None,
        }
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::LLVMPointerTypeKind
    }

    pub fn is_integer(self) -> bool {
        self.kind() == TypeKind::LLVMIntegerTypeKind
    }

    pub fn is_struct(self) -> bool {
        self.kind() == TypeKind::LLVMStructTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.kind() == TypeKind::LLVMVectorTypeKind
    }

    pub fn is_float(self) -> bool {
        use TypeKind::*;
        matches!(
            self.kind(),
            LLVMHalfTypeKind
                | LLVMBFloatTypeKind
                | LLVMFloatTypeKind
                | LLVMDoubleTypeKind
                | LLVMX86_FP80TypeKind
                | LLVMFP128TypeKind
        )
    }

    /// A vector's element; any other type itself.
    pub fn scalar(self) -> Type {
        if self.is_vector() { self.element() } else { self }
    }

    /// The same in every lane, cut to the type's width.
    pub fn int(self, number: u128) -> Value {
        let words = [number as u64, (number >> 64) as u64];
        // SAFETY: the arrays are as long as their counts say.
        unsafe {
            let scalar = Value(LLVMConstIntOfArbitraryPrecision(self.scalar().0, 2, words.as_ptr()));
            if !self.is_vector() {
                return scalar;
            }
            Value::vector(&vec![scalar; self.lanes() as usize])
        }
    }

    /// The type of a function that returns this.
    pub fn function(self, parameters: &[Type]) -> Type {
        let (parameters, count) = array(parameters);
        // SAFETY: the array is as long as its count says.
        Type(unsafe { LLVMFunctionType(self.0, parameters, count, 0) })
    }

    pub fn print(self) -> String {
        // SAFETY: LLVM allocates the string for us.
        unsafe { take_message(LLVMPrintTypeToString(self.0)) }
    }

    /// Those of a function's type.
    pub fn parameters(self) -> Vec<Type> {
        // SAFETY: the array is as long as LLVM says.
        unsafe {
            let mut types = vec![std::ptr::null_mut(); LLVMCountParamTypes(self.0) as usize];
            LLVMGetParamTypes(self.0, types.as_mut_ptr());
            types.into_iter().map(Type).collect()
        }
    }

    /// Only its name tells it from a struct.
    pub fn is_union(self) -> bool {
        self.is_struct() && self.struct_name().is_some_and(|name| name.starts_with("union."))
    }

    pub fn is_array(self) -> bool {
        self.kind() == TypeKind::LLVMArrayTypeKind
    }

    pub fn struct_name(self) -> Option<String> {
        // SAFETY: a name is a C string, and a literal struct has none.
        let name = unsafe { LLVMGetStructName(self.0) };
        (!name.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(name) }.to_string_lossy().into_owned())
    }
}
