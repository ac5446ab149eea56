//! Leads a float that is put together from loose bytes straight back to the floats that they came from.
//!
//! Adjoints of loose bytes cannot be added, so bytes that are read twice would collide. Each load, phi and
//! choice on their way therefore gets a twin that carries the whole float. Whatever cannot be traced
//! keeps its bytes.

use crate::flow::Flow;
use crate::ir::*;
use rustc_hash::FxHashMap;

/// Bytes that rotate in a loop could ask for ever more.
const MOST_TWINS: usize = 1000;

/// Some bytes of a tangent, and where they go in the float.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Piece {
    of: Value,
    from: u64,
    to: u64,
    size: u64,
}

struct Joiner<'f> {
    function: &'f mut Function,
    flow: Flow,
    twins: FxHashMap<(Vec<Piece>, Type), Value>,
}

pub fn rejoin(function: &mut Function) {
    let is_float = |value: Value| function[value].ty.float_kind().is_some();
    let is_reader = |&value: &Value| {
        matches!(function[value].op, Op::Linear(Linear::Rearrange(_)))
            && is_float(value)
            && !function[value].args.iter().all(|&arg| is_float(arg))
    };
    let readers: Vec<Value> = function.instructions().filter(is_reader).collect();
    if readers.is_empty() {
        return;
    }
    let mut joiner = Joiner { flow: Flow::new(function), function, twins: FxHashMap::default() };
    let joined: Vec<Inst> = readers.iter().map(|&reader| joiner.reader(reader)).collect();
    for (reader, inst) in readers.into_iter().zip(joined) {
        function[reader] = Inst { source: function[reader].source, ..inst };
    }
}

fn rearrangement(pieces: &[Piece], ty: &Type) -> Inst {
    let step = |(operand, &Piece { from, to, size, .. }): (u32, &Piece)| Move { operand, from, to, size };
    let operands: Operands = pieces.iter().map(|piece| piece.of).collect();
    Inst::new(Op::Linear(Linear::Rearrange((0..).zip(pieces).map(step).collect())), ty.clone(), &operands)
}

fn whole(of: Value, ty: &Type) -> Piece {
    Piece { of, from: 0, to: 0, size: ty.size() }
}

impl Joiner<'_> {
    fn reader(&mut self, reader: Value) -> Inst {
        let Inst { ty, .. } = self.function[reader].clone();
        let pieces = self.trace(self.sources(whole(reader, &ty)).expect("it is a rearrangement"), &ty);
        match self.twin(&pieces, &ty) {
            Some(twin) => rearrangement(&[whole(twin, &ty)], &ty),
            None if self.is_whole(&pieces, &ty) => rearrangement(&pieces, &ty),
            None => self.function[reader].clone(),
        }
    }

    fn is_whole(&self, pieces: &[Piece], ty: &Type) -> bool {
        matches!(*pieces, [only] if only == whole(only.of, ty) && self.function[only.of].ty == *ty)
    }

    /// Where a piece of a rearrangement comes from.
    fn sources(&self, piece: Piece) -> Option<Vec<Piece>> {
        let Inst { op: Op::Linear(Linear::Rearrange(moves)), args, .. } = &self.function[piece.of] else {
            return None;
        };
        let overlap = |step: &Move| {
            let (start, end) = (step.to.max(piece.from), (step.to + step.size).min(piece.from + piece.size));
            (start < end).then(|| Piece {
                of: args[step.operand as usize],
                from: step.from + start - step.to,
                to: piece.to + start - piece.from,
                size: end - start,
            })
        };
        Some(moves.iter().filter_map(overlap).collect())
    }

    /// Looks through rearrangements. Zeros are left out, and neighbours become one.
    fn trace(&self, mut pieces: Vec<Piece>, ty: &Type) -> Vec<Piece> {
        loop {
            pieces.retain(|piece| !self.function.is_constant(piece.of));
            pieces.sort_by_key(|piece| piece.to);
            pieces.dedup_by(|next, last| {
                let continues =
                    (next.of, next.from, next.to) == (last.of, last.from + last.size, last.to + last.size);
                last.size += if continues { next.size } else { 0 };
                continues
            });
            let deeper = (0..pieces.len()).find_map(|index| Some((index, self.sources(pieces[index])?)));
            match deeper.filter(|_| !self.is_whole(&pieces, ty)) {
                Some((index, sources)) => _ = pieces.splice(index..=index, sources),
                None => return pieces,
            }
        }
    }

    /// Present if the pieces fill the float, and the latest of them is a phi or a choice, or they are all of one load.
    fn twin(&mut self, pieces: &[Piece], ty: &Type) -> Option<Value> {
        let key = (pieces.to_vec(), ty.clone());
        if let Some(&twin) = self.twins.get(&key) {
            return Some(twin);
        }
        let is_full = pieces.iter().map(|piece| piece.size).sum::<u64>() == ty.size();
        let is_loose = pieces.iter().all(|piece| self.function[piece.of].ty.float_kind().is_none());
        (is_full && is_loose && self.twins.len() < MOST_TWINS).then_some(())?;
        let latest = pieces.iter().map(|piece| piece.of).max_by_key(|&value| self.flow.position(value))?;
        let (inst, block) = (self.function[latest].clone(), self.flow.block_of(latest));
        let (ways, condition) = match &inst.op {
            Op::Linear(Linear::Phi(predecessors)) => (predecessors.clone(), &[][..]),
            Op::Linear(Linear::Select) => (vec![block; 2], &inst.args[..1]),
            &Op::Linear(Linear::Load { within, .. })
                if pieces == [whole(latest, ty)]
                    && inst.ty.size() == ty.size()
                    && within == ty.float_kind() =>
            {
                (Vec::new(), &inst.args[..])
            }
            _ => return None,
        };
        let twin = self.function.values.push(Inst { ty: ty.clone(), args: condition.into(), ..inst.clone() });
        self.twins.insert(key, twin);
        self.insert(block, Some(latest), twin);
        for (way, from) in ways.into_iter().enumerate() {
            let taken = |&piece: &Piece| {
                let other = &self.function[piece.of];
                let of = match other.op {
                    Op::Linear(Linear::Phi(_))
                        if condition.is_empty() && self.flow.block_of(piece.of) == block =>
                    {
                        other.incoming_from(from)
                    }
                    Op::Linear(Linear::Select) if other.args[..1] == *condition => other.args[1 + way],
                    _ => piece.of,
                };
                Piece { of, ..piece }
            };
            let pieces = self.trace(pieces.iter().map(taken).collect(), ty);
            let operand = match self.twin(&pieces, ty) {
                Some(further) => further,
                None if pieces.is_empty() => self.function.constant(Constant::Zero, ty.clone()),
                None if self.is_whole(&pieces, ty) => pieces[0].of,
                None => {
                    let joined =
                        self.function.values.push(Inst { source: inst.source, ..rearrangement(&pieces, ty) });
                    self.insert(from, condition.first().map(|_| twin), joined);
                    joined
                }
            };
            self.function[twin].args.push(operand);
        }
        Some(twin)
    }

    /// At the end of the block, unless it is to stand before something.
    fn insert(&mut self, block: Block, before: Option<Value>, value: Value) {
        let insts = &mut self.function.blocks[block].insts;
        insts.insert(insts.iter().position(|&other| Some(other) == before).unwrap_or(insts.len()), value);
    }
}
