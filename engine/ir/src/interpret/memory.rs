//! The interpreter's memory. The upper half of an address numbers its block, so no access can stray into another.

use super::{Datum, Outcome};
use crate::Type;

/// As a float, memory that was never written is NaN.
const UNWRITTEN: u8 = 0xff;

#[derive(Default)]
pub struct Memory {
    /// A freed block is absent.
    blocks: Vec<Option<Vec<u8>>>,
}

impl Memory {
    pub fn allocate(&mut self, size: u64, is_zeroed: bool) -> u64 {
        self.blocks.push(Some(vec![if is_zeroed { 0 } else { UNWRITTEN }; size as usize]));
        (self.blocks.len() as u64) << 32
    }

    /// How many blocks have not been freed.
    pub fn live_blocks(&self) -> usize {
        self.blocks.iter().flatten().count()
    }

    fn slot(&mut self, address: u64) -> Option<&mut Option<Vec<u8>>> {
        self.blocks.get_mut(((address >> 32) as usize).checked_sub(1)?)
    }

    pub fn free(&mut self, address: u64) -> Outcome<()> {
        let is_freed = address as u32 == 0 && self.slot(address).is_some_and(|slot| slot.take().is_some());
        if is_freed || address == 0 { Ok(()) } else { Err(format!("{address:#x} is freed, but is no block")) }
    }

    pub fn bytes(&mut self, address: u64, length: u64) -> Outcome<&mut [u8]> {
        if length == 0 {
            return Ok(&mut []);
        }
        let start = address as u32 as usize;
        let block = self.slot(address).and_then(Option::as_mut);
        let bytes = block.and_then(|block| block.get_mut(start..start.checked_add(length as usize)?));
        bytes.ok_or_else(|| format!("the {length} bytes at {address:#x} lie in no live block"))
    }

    pub fn copy(&mut self, to: u64, from: u64, length: u64) -> Outcome<()> {
        let bytes = self.bytes(from, length)?.to_vec();
        self.bytes(to, length)?.copy_from_slice(&bytes);
        Ok(())
    }

    pub fn load(&mut self, address: u64, ty: &Type) -> Outcome<Datum> {
        Ok(decode(self.bytes(address, ty.size())?, ty))
    }

    pub fn store(&mut self, address: u64, ty: &Type, datum: &[u128]) -> Outcome<()> {
        encode(datum, ty, self.bytes(address, ty.size())?);
        Ok(())
    }
}

/// Bytes that are missing count as zeros.
pub fn decode(bytes: &[u8], ty: &Type) -> Datum {
    let scalar = |(offset, ty): (u64, Type)| {
        let own = bytes.iter().skip(offset as usize).take(ty.size() as usize);
        super::arithmetic::wrap(own.rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)), &ty)
    };
    ty.scalars().into_iter().map(scalar).collect()
}

pub fn encode(datum: &[u128], ty: &Type, bytes: &mut [u8]) {
    for ((offset, ty), bits) in ty.scalars().into_iter().zip(datum) {
        let own = bytes.iter_mut().skip(offset as usize).take(ty.size() as usize);
        own.zip(bits.to_le_bytes()).for_each(|(place, byte)| *place = byte);
    }
}
