//! Recognises the instructions that only move bytes: casts, shuffles, and the shifts and masks
//! with which an ABI packs floats into integers.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Debug, Default)]
pub struct Movement {
    pub moves: SmallVec<[Move; 2]>,
    /// Bytes of the result that were moved but whose top bit may have changed: signs, if they end a float.
    pub resigned: SmallVec<[u64; 1]>,
    /// Bytes of a cast's operand that are certainly zero.
    pub blank: SmallVec<[u64; 1]>,
}

/// For each byte of an integer, the bits that may be set.
type Mask = SmallVec<[u8; 8]>;

/// Visits the instructions of a function, each after its operands unless it is a phi.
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
        let ty_of = |operand: usize| &self.function[inst.args[operand]].ty;
        let constant =
            |operand: usize| self.function.int_constant(inst.args[operand]).map(|number| number as u64);
        let (size, width) = (inst.ty.size(), inst.ty.element().size());
        let step = |operand: usize, from, to, size| Move { operand: operand as u32, from, to, size };
        let whole = |operand: usize| step(operand, 0, 0, size);
        let around = |at: u64, hole: u64| {
            [step(0, 0, 0, at), step(1, 0, at, hole), step(0, at + hole, at + hole, size - at - hole)]
        };
        let lanes = 0..u64::from(inst.ty.lanes());
        let moves: Vec<Move> = match &inst.op {
            _ if !whole_bytes(&inst.ty) => return None,
            Op::Phi(_) | Op::Identity => (0..inst.args.len()).map(whole).collect(),
            Op::Exchange(_) => vec![whole(1)],
            Op::Select => vec![whole(1), whole(2)],
            Op::Cast(Cast::Bits | Cast::SignExtend) if whole_bytes(ty_of(0)) => {
                let from = ty_of(0).element().size();
                match ty_of(0).size() == size || inst.ty.lanes() == 1 {
                    true => vec![step(0, 0, 0, size.min(ty_of(0).size()))],
                    false => lanes.map(|lane| step(0, lane * from, lane * width, from.min(width))).collect(),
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
        moves.into_iter().filter(|step| step.size > 0).for_each(|step| movement.add(step));
        if inst.op == Op::Cast(Cast::Bits) {
            movement.blank =
                (0..).zip(self.mask(inst.args[0])).filter(|byte| byte.1 == 0).map(|byte| byte.0).collect();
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
                0xff | 0x7f => movement.keep(operand, byte, bits == 0x7f),
                _ => return None,
            }
        }
        Some(movement)
    }

    /// An `or` whose operands fill different bytes, but for signs.
    fn merging(&self, inst: &Inst) -> Option<Movement> {
        let mut movement = Movement::default();
        for (byte, bits) in (0..).zip(self.mask(inst.args[0]).into_iter().zip(self.mask(inst.args[1]))) {
            match bits {
                (0, 0) => {}
                (_, other @ (0 | 0x80)) if bits.0 != 0 && bits != (0x80, 0x80) => {
                    movement.keep(0, byte, other != 0)
                }
                (other @ (0 | 0x80), _) => movement.keep(1, byte, other != 0),
                (_, 0x80) => movement.keep(0, byte, true),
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

    fn mask(&self, value: Value) -> Mask {
        let ty = &self.function[value].ty;
        let known = self.masks[value].clone().or_else(|| self.constant_bytes(value));
        match self.function[value].op {
            // SROA builds a packed integer on top of an undefined one.
            Op::Constant(Constant::Undefined) => smallvec![0; ty.size() as usize],
            _ => known.unwrap_or_else(|| smallvec![0xff; ty.size() as usize]),
        }
    }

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
        match self.moves.last_mut() {
            Some(last)
                if (last.operand, last.from + last.size, last.to + last.size)
                    == (step.operand, step.from, step.to) =>
            {
                last.size += step.size
            }
            _ => self.moves.push(step),
        }
    }

    /// Notes that a byte stays where it was in the operand.
    fn keep(&mut self, operand: usize, byte: u64, resigned: bool) {
        self.add(Move { operand: operand as u32, from: byte, to: byte, size: 1 });
        self.resigned.extend(resigned.then_some(byte));
    }
}
