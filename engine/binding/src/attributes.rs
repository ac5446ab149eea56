//! The attributes of functions, calls, and their parameters.

use crate::{FromC, Type, Value, handle, text};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::borrow::Cow;

handle!(Attribute(LLVMAttributeRef));

impl Value {
    /// The attributes of a function or a call as a whole.
    pub fn attributes(self) -> AttributeSite {
        AttributeSite { owner: self, index: llvm_sys::LLVMAttributeFunctionIndex }
    }

    pub fn result_attributes(self) -> AttributeSite {
        AttributeSite { owner: self, index: llvm_sys::LLVMAttributeReturnIndex }
    }

    pub fn parameter_attributes(self, index: u32) -> AttributeSite {
        AttributeSite { owner: self, index: index + 1 }
    }
}

/// A place where a function or a call has attributes.
#[derive(Clone, Copy)]
pub struct AttributeSite {
    owner: Value,
    index: u32,
}

fn attribute_kind(name: &str) -> u32 {
    // SAFETY: LLVM only reads the bytes.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

// SAFETY, throughout: each function is called on the kind of owner and of attribute that it needs.
impl AttributeSite {
    fn get(self, name: &str) -> Option<Attribute> {
        let get =
            if self.owner.is_function() { LLVMGetEnumAttributeAtIndex } else { LLVMGetCallSiteEnumAttribute };
        FromC::from_c(unsafe { get(self.owner.0, self.index, attribute_kind(name)) })
    }

    fn insert(self, attribute: Attribute) {
        let add = if self.owner.is_function() { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        unsafe { add(self.owner.0, self.index, attribute.0) }
    }

    pub fn has(self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The alignment of a pointer, or zero if none is given.
    pub fn align(self) -> u32 {
        self.get("align").map_or(0, |attribute| unsafe { LLVMGetEnumAttributeValue(attribute.0) } as u32)
    }

    /// The type that `byval` or `sret` names.
    pub fn type_of(self, name: &str) -> Option<Type> {
        self.get(name).map(|attribute| Type(unsafe { LLVMGetTypeAttributeValue(attribute.0) }))
    }

    /// The value of a string attribute.
    pub fn string(self, key: &str) -> Option<Cow<'static, str>> {
        let get = if self.owner.is_function() {
            LLVMGetStringAttributeAtIndex
        } else {
            LLVMGetCallSiteStringAttribute
        };
        let mut size = 0;
        unsafe {
            let attribute = get(self.owner.0, self.index, key.as_ptr().cast(), key.len() as u32);
            (!attribute.is_null())
                .then(|| text(LLVMGetStringAttributeValue(attribute, &mut size), size as usize))
        }
    }

    pub fn set_string(self, key: &str, value: &str) {
        let [(key, key_size), (value, size)] =
            [key, value].map(|text| (text.as_ptr().cast(), text.len() as u32));
        self.insert(Attribute(unsafe {
            LLVMCreateStringAttribute(LLVMGetValueContext(self.owner.0), key, key_size, value, size)
        }));
    }

    /// Adds attributes whose number is zero or absent. That makes `memory` say "none".
    pub fn add(self, names: &[&str]) {
        names.iter().for_each(|name| self.add_with(name, 0));
    }

    /// `memory(inaccessiblemem: readwrite)`: a call stays where it is, but hinders no other access.
    pub fn touch_only_hidden_memory(self) {
        self.add_with("memory", 0b1100);
    }

    /// `memory(read)`
    pub fn only_read_memory(self) {
        self.add_with("memory", 0b0101_0101_0101);
    }

    fn add_with(self, name: &str, number: u64) {
        self.insert(Attribute(unsafe {
            LLVMCreateEnumAttribute(LLVMGetValueContext(self.owner.0), attribute_kind(name), number)
        }));
    }

    pub fn remove(self, names: &[&str]) {
        let remove = if self.owner.is_function() {
            LLVMRemoveEnumAttributeAtIndex
        } else {
            LLVMRemoveCallSiteEnumAttribute
        };
        names.iter().for_each(|name| unsafe { remove(self.owner.0, self.index, attribute_kind(name)) });
    }

    pub fn remove_string(self, key: &str) {
        let remove = if self.owner.is_function() {
            LLVMRemoveStringAttributeAtIndex
        } else {
            LLVMRemoveCallSiteStringAttribute
        };
        unsafe { remove(self.owner.0, self.index, key.as_ptr().cast(), key.len() as u32) }
    }

    pub fn copy_from(self, other: AttributeSite, names: &[&str]) {
        names.iter().filter_map(|name| other.get(name)).for_each(|attribute| self.insert(attribute));
    }

    /// Copies all of a function's string attributes but those that describe an allocator.
    pub fn copy_strings_from(self, other: AttributeSite) {
        unsafe {
            let mut all =
                vec![std::ptr::null_mut(); LLVMGetAttributeCountAtIndex(other.owner.0, other.index) as usize];
            LLVMGetAttributesAtIndex(other.owner.0, other.index, all.as_mut_ptr());
            for attribute in all.into_iter().filter(|&attribute| LLVMIsStringAttribute(attribute) != 0) {
                let mut size = 0;
                if text(LLVMGetStringAttributeKind(attribute, &mut size), size as usize) != "alloc-family" {
                    self.insert(Attribute(attribute));
                }
            }
        }
    }
}
