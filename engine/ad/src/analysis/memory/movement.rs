//! Recognises the instructions that only move bytes: casts, shuffles, and the shifts and masks with which an
//! ABI packs floats into integers.
//!
//! An `or` only moves bytes if its operands fill different ones. A forward known-bits analysis proves that,
//! in one pass over each function: it tracks which bits of each integer may be set, and takes any bit of a
//! phi to be.
//!
//! Invariant: each byte that an instruction with a [`Movement`] takes from an operand is listed, and arrives
//! unchanged but for the top bits in `sign_bytes`. An instruction that is not recognised has none, and counts
//! as arithmetic.

use crate::ir::{Cast, Constant, Function, Inst, IntegerOp, Move, Op, Type, Value};
use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Debug, Default)]
pub struct Movement {
    /// Several moves fill the same bytes if the instruction chooses between them, as a phi does.
    pub moves: SmallVec<[Move; 2]>,
    /// The bytes of the result that were moved, but whose top bit may have changed. At the end of a float,
    /// that bit is the sign.
    pub sign_bytes: SmallVec<[u64; 1]>,
    /// The bytes of a cast's operand that are certainly zero.
    pub zero_bytes: SmallVec<[u64; 1]>,
}

const TOP_BIT: u8 = 0x80;

/// For each byte of an integer, the bits that may be set.
type Mask = SmallVec<[u8; 8]>;

/// Reports the movement of each instruction that has one.
pub fn find_movements(function: &Function, mut found: impl FnMut(Value, Movement)) {
    let mut finder = Finder { function, masks: SecondaryMap::new() };
    for block in function.reachable_blocks() {
        for &value in &function.blocks[block].insts {
            let movement = finder.movement(&function[value]);
            finder.masks[value] = finder.result_mask(&function[value], movement.as_ref());
            if let Some(movement) = movement {
                found(value, movement);
            }
        }
    }
}

struct Finder<'f> {
    function: &'f Function,
    masks: SecondaryMap<Value, Option<Mask>>,
}

fn whole_bytes(ty: &Type) -> bool {
    !matches!(ty.element(), Type::Int(bits) if bits % 8 != 0)
}

impl Finder<'_> {
    fn movement(&self, inst: &Inst) -> Option<Movement> {
        if !whole_bytes(&inst.ty) {
            return None;
        }
        let ty_of = |operand: usize| &self.function[inst.args[operand]].ty;
        let constant =
            |operand: usize| self.function.int_constant(inst.args[operand]).map(|number| number as u64);
        let (size, width) = (inst.ty.size(), inst.ty.element().size());
        let step = |operand: usize, from, to, size| Move { operand: operand as u32, from, to, size };
        let whole = |operand: usize| step(operand, 0, 0, size);
        // The first operand, with `hole` bytes of the second put in.
        let around = |at: u64, hole: u64| {
            [step(0, 0, 0, at), step(1, 0, at, hole), step(0, at + hole, at + hole, size - at - hole)]
        };
        let lanes = 0..u64::from(inst.ty.lanes());
        let moves: Vec<Move> = match &inst.op {
            Op::Phi(_) | Op::Identity => (0..inst.args.len()).map(whole).collect(),
            Op::Exchange(_) => vec![whole(1)],
            Op::Select => vec![whole(1), whole(2)],
            Op::Cast(Cast::Bits | Cast::SignExtend) if whole_bytes(ty_of(0)) => {
                let from = ty_of(0).element().size();
                if ty_of(0).size() == size || inst.ty.lanes() == 1 {
                    vec![step(0, 0, 0, size.min(ty_of(0).size()))]
                } else {
                    lanes.map(|lane| step(0, lane * from, lane * width, from.min(width))).collect()
                }
            }
            Op::Extract(path) => vec![step(0, ty_of(0).descend(path).0, 0, size)],
            Op::Insert(path) => around(inst.ty.descend(path).0, ty_of(1).size()).into(),
            Op::ExtractLane => match constant(1) {
                Some(lane) => vec![step(0, lane.min(u64::from(ty_of(0).lanes()) - 1) * size, 0, size)],
                None => (0..u64::from(ty_of(0).lanes())).map(|lane| step(0, lane * size, 0, size)).collect(),
            },
            Op::InsertLane => match constant(2) {
                Some(lane) => around(lane.min(lanes.end - 1) * width, width).into(),
                None => lanes.map(|lane| step(1, 0, lane * width, width)).chain([whole(0)]).collect(),
            },
            Op::Shuffle(picks) => {
                let count = ty_of(0).lanes();
                let pick = |(lane, pick): (u64, &Option<u32>)| {
                    pick.map(|pick| {
                        step((pick / count) as usize, u64::from(pick % count) * width, lane * width, width)
                    })
                };
                lanes.zip(picks).filter_map(pick).collect()
            }
            Op::SwapBytes => (0..size)
                .map(|byte| step(0, byte - byte % width + width - 1 - byte % width, byte, 1))
                .collect(),
            Op::Integer(
                op @ (IntegerOp::ShiftLeft | IntegerOp::ShiftRight | IntegerOp::ShiftRightSigned),
            ) => {
                let bytes = constant(1).filter(|bits| bits % 8 == 0 && bits / 8 < width)? / 8;
                let (from, to) = if *op == IntegerOp::ShiftLeft { (0, bytes) } else { (bytes, 0) };
                lanes.map(|lane| step(0, lane * width + from, lane * width + to, width - bytes)).collect()
            }
            Op::Integer(IntegerOp::And) => return self.masking(inst),
            Op::Integer(IntegerOp::Or | IntegerOp::Xor) => return self.merging(inst),
            _ => return None,
        };
        let mut movement = Movement::default();
        for step in moves.into_iter().filter(|step| step.size > 0) {
            movement.add(step);
        }
        if inst.op == Op::Cast(Cast::Bits) {
            let bytes = (0..).zip(self.mask(inst.args[0]));
            movement.zero_bytes = bytes.filter(|&(_, bits)| bits == 0).map(|(byte, _)| byte).collect();
        }
        Some(movement)
    }

    /// An `and` that keeps or clears whole bytes, but for signs.
    fn masking(&self, inst: &Inst) -> Option<Movement> {
        let (operand, mask) =
            [0, 1].into_iter().find_map(|kept| Some((kept, self.constant_bytes(inst.args[1 - kept])?)))?;
        let mut movement = Movement::default();
        for (byte, bits) in (0..).zip(mask) {
            match bits {
                0 => {}
                0xff => movement.keep(operand, byte),
                0x7f => movement.keep_but_for_sign(operand, byte),
                _ => return None,
            }
        }
        Some(movement)
    }

    /// An `or` or a `xor` whose operands fill different bytes, but for signs.
    fn merging(&self, inst: &Inst) -> Option<Movement> {
        let mut movement = Movement::default();
        for (byte, bits) in (0..).zip(self.mask(inst.args[0]).into_iter().zip(self.mask(inst.args[1]))) {
            match bits {
                (0, 0) => {}
                (_, 0) => movement.keep(0, byte),
                (0, _) => movement.keep(1, byte),
                (TOP_BIT, _) => movement.keep_but_for_sign(1, byte),
                (_, TOP_BIT) => movement.keep_but_for_sign(0, byte),
                _ => return None,
            }
        }
        Some(movement)
    }

    fn constant_bytes(&self, value: Value) -> Option<Mask> {
        let ty = &self.function[value].ty;
        if let Op::Constant(Constant::Foreign(_, bytes)) = &self.function[value].op {
            return bytes.as_deref().filter(|bytes| bytes.len() as u64 == ty.size()).map(Mask::from);
        }
        let lane = self.function.int_constant(value)?.to_le_bytes().into_iter().chain(std::iter::repeat(0));
        Some(lane.take(ty.element().size() as usize).cycle().take(ty.size() as usize).collect())
    }

    /// The bits of a value that may be set.
    fn mask(&self, value: Value) -> Mask {
        let ty = &self.function[value].ty;
        let known = self.masks[value].clone().or_else(|| self.constant_bytes(value));
        match self.function[value].op {
            // SROA builds a packed integer on top of an undefined one.
            Op::Constant(Constant::Undefined) => smallvec![0; ty.size() as usize],
            _ => known.unwrap_or_else(|| smallvec![0xff; ty.size() as usize]),
        }
    }

    /// The bits of the instruction's result that may be set, if some are known not to be.
    fn result_mask(&self, inst: &Inst, movement: Option<&Movement>) -> Option<Mask> {
        if !matches!(inst.ty.element(), Type::Int(_)) {
            return None;
        }
        let both = |combine: fn(u8, u8) -> u8| {
            self.mask(inst.args[0])
                .into_iter()
                .zip(self.mask(inst.args[1]))
                .map(|(a, b)| combine(a, b))
                .collect()
        };
        match inst.op {
            Op::Integer(IntegerOp::And) => Some(both(|a, b| a & b)),
            Op::Integer(IntegerOp::Or | IntegerOp::Xor) => Some(both(|a, b| a | b)),
            Op::Cast(Cast::Bits) | Op::Integer(IntegerOp::ShiftLeft | IntegerOp::ShiftRight) => {
                let (operand, mut mask) =
                    (self.mask(inst.args[0]), Mask::from_elem(0, inst.ty.size() as usize));
                for &Move { from, to, size, .. } in &movement?.moves {
                    mask[to as usize..][..size as usize]
                        .copy_from_slice(&operand[from as usize..][..size as usize]);
                }
                Some(mask)
            }
            _ => None,
        }
    }
}

impl Movement {
    /// Neighbours that move together are one move, so that a double stays whole in a shuffle of its halves.
    fn add(&mut self, step: Move) {
        if let Some(last) = self.moves.last_mut()
            && last.operand == step.operand
            && last.from + last.size == step.from
            && last.to + last.size == step.to
        {
            last.size += step.size;
        } else {
            self.moves.push(step);
        }
    }

    /// Notes that a byte stays where it was in the operand.
    fn keep(&mut self, operand: usize, byte: u64) {
        self.add(Move { operand: operand as u32, from: byte, to: byte, size: 1 });
    }

    fn keep_but_for_sign(&mut self, operand: usize, byte: u64) {
        self.keep(operand, byte);
        self.sign_bytes.push(byte);
    }
}
