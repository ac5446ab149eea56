//! The tags of the instructions that access no memory.
//!
//! Moves and choices are followed exactly. Integer arithmetic goes to a runtime routine, which keeps the tags
//! of an address that is offset and of a float whose sign or exponent changes. Anything else is poison if its
//! operands are active.

use super::{CHUNK, Tags, as_pair, granules};
use crate::analysis::memory::{Movement, Taint};
use crate::diagnose::refusal::Reason;
use crate::ir::{
    Address, Cast, External, Inst, IntegerOp, Move, Op, Operands, Predicate, Tagging, Type, Value,
};
use crate::linearise::Lineariser;

impl Lineariser<'_> {
    /// An instruction that accesses no memory, and whose result has tags.
    pub fn tagged_computation(&mut self, value: Value) {
        let (site, inst) = (self.site(value), &self.primal()[value]);
        let (size, movement) = (inst.ty.size(), self.analysis.graph.movement(site));
        self.note_if_singular(value);
        let tags = match (&inst.op, movement) {
            (Op::Address(address), _) => self.tags_of_address(value, address),
            (Op::Select, _) => self.tags_of_select(inst),
            (Op::Cast(Cast::FloatToInt), _) => {
                let message = self.stop_message(&Reason::AddressArithmetic);
                Tags::from_elem(self.tag_routine(Tagging::Lost, &[message]), granules(size))
            }
            (Op::ExtractLane | Op::InsertLane, _) if let Some(lane) = self.variable_lane(inst) => {
                self.tags_of_variable_lane(inst, lane)
            }
            (Op::Integer(op), None) => self.tags_of_arithmetic(value, *op),
            // A mask or a shift of one word may be meant for an address, which only the running program can
            // tell.
            (Op::Integer(op), Some(movement)) if size <= CHUNK || !movement.sign_bytes.is_empty() => {
                self.tags_of_arithmetic(value, *op)
            }
            (_, Some(movement)) => self.tags_of_movement(value, movement),
            (Op::External(external), _) if is_extreme(external) => {
                let [left, right] = [0, 1].map(|index| self.tags_of(inst.args[index]));
                let is_left = self.builder.compare(Predicate::Equal, value, inst.args[0]);
                self.tags_by_lane(is_left, &inst.ty, &left, &right)
            }
            _ => {
                let integers: Operands =
                    inst.args.iter().copied().filter(|&arg| !self.primal()[arg].ty.has_floats()).collect();
                Tags::from_elem(self.poison_if_active(&integers, &Reason::BitArithmetic), granules(size))
            }
        };
        self.define_tags(value, tags, None);
    }

    fn tags_of_movement(&mut self, value: Value, movement: &Movement) -> Tags {
        let inst = &self.primal()[value];
        let mut operands = Vec::new();
        for (index, &arg) in (0..).zip(&inst.args) {
            let is_moved = movement.moves.iter().any(|step| step.operand == index);
            operands.push(if is_moved { self.tags_of(arg) } else { Tags::new() });
        }
        let tags = self.move_tags(&operands, &movement.moves, inst.ty.size());
        let is_new_pointer = inst.ty.is_pointer() && !self.primal()[inst.args[0]].ty.is_pointer();
        if is_new_pointer { self.as_pointer(value, &tags, None) } else { tags }
    }

    /// An address has the tags of its base, unless an offset in bytes may lead to another object.
    fn tags_of_address(&mut self, value: Value, address: &Address) -> Tags {
        let (graph, args) = (self.analysis.graph, &self.primal()[value].args);
        let mut tags = self.tags_of(args[0]);
        let may_cross = graph.is_coarse || graph.is_tainted(self.site(value), Taint::Lost);
        for term in address.terms.iter().filter(|term| may_cross && term.scale == 1) {
            let offset = args[term.operand as usize];
            if self.has_tags(offset) && self.primal()[offset].ty == Type::WORD {
                let offset = self.tags_of_offset(value, offset)[0];
                tags = self.tag_pair_routine(Tagging::Offset, &[tags[0], tags[1], offset])[..].into();
            }
        }
        tags
    }

    /// The shadow of one of the caller's integers only counts if that is known to be the distance to another
    /// object.
    fn tags_of_offset(&mut self, sum: Value, offset: Value) -> Tags {
        let (graph, tags) = (self.analysis.graph, self.tags_of(offset));
        let is_distance =
            graph.is_tainted(self.site(sum), Taint::Lost) && graph.is_distance(self.site(offset));
        if is_distance && self.primal()[offset].ty == Type::WORD {
            self.as_pointer(offset, &tags, None)
        } else {
            tags
        }
    }

    fn tags_of_select(&mut self, select: &Inst) -> Tags {
        let [yes, no] = [1, 2].map(|index| self.tags_of(select.args[index]));
        self.tags_by_lane(select.args[0], &select.ty, &yes, &no)
    }

    /// Chooses between the tags of two values, by one condition or by one for each lane.
    fn tags_by_lane(&mut self, condition: Value, ty: &Type, yes: &Tags, no: &Tags) -> Tags {
        if self.builder.ty(condition) == Type::BOOL {
            return self.select_tags(condition, yes, no);
        }
        self.piece_by_piece(ty.size(), ty.element().size(), |this, offset, size| {
            let lane = this.builder.word(offset / size);
            let condition = this.builder.emit(Op::ExtractLane, Type::BOOL, &[condition, lane]);
            let [yes, no] = [yes, no].map(|tags| this.slice_tags(tags, offset, size));
            this.select_tags(condition, &yes, &no)
        })
    }

    /// Reads or writes a lane that is chosen at run time, by trying each.
    fn tags_of_variable_lane(&mut self, inst: &Inst, index: Value) -> Tags {
        let ty = &self.primal()[inst.args[0]].ty;
        let (vector, lane_size) = (self.tags_of(inst.args[0]), ty.element().size());
        // Whether the lane at this offset is the chosen one, and its tags.
        let lane_at = |this: &mut Self, offset: u64| {
            let number = this.builder.int((offset / lane_size).into(), this.builder.ty(index));
            let is_chosen = this.builder.compare(Predicate::Equal, index, number);
            (is_chosen, this.slice_tags(&vector, offset, lane_size))
        };
        if inst.op == Op::InsertLane {
            let element = self.tags_of(inst.args[1]);
            return self.piece_by_piece(ty.size(), lane_size, |this, offset, _| {
                let (is_chosen, lane) = lane_at(this, offset);
                this.select_tags(is_chosen, &element, &lane)
            });
        }
        let mut found = self.passive_tags(lane_size);
        for offset in (0..ty.size()).step_by(lane_size as usize) {
            let (is_chosen, lane) = lane_at(self, offset);
            found = self.select_tags(is_chosen, &lane, &found);
        }
        found
    }

    fn tags_of_arithmetic(&mut self, value: Value, op: IntegerOp) -> Tags {
        let inst = &self.primal()[value];
        let size = inst.ty.size();
        let is_bitwise = matches!(op, IntegerOp::And | IntegerOp::Or | IntegerOp::Xor);
        let each = if is_bitwise { CHUNK } else { inst.ty.element().size() };
        if each > CHUNK || matches!(inst.ty.element(), Type::Int(bits) if bits % 8 != 0) {
            return Tags::from_elem(
                self.poison_if_active(&inst.args, &Reason::BitArithmetic),
                granules(size),
            );
        }
        let operands = [0, 1].map(|index| self.tags_of_offset(value, inst.args[index]));
        let message = self.stop_message(&Reason::BitArithmetic);
        self.piece_by_piece(size, each, |this, offset, size| {
            let tags = operands.each_ref().map(|tags| as_pair(&this.slice_tags(tags, offset, size)));
            if tags.as_flattened().iter().all(|&tag| this.is_passive(tag)) {
                return this.passive_tags(size);
            }
            let values =
                [0, 1].map(|index| this.builder.bytes_of(inst.args[index], offset, Type::of_bytes(size)));
            let head = [op as u64, size].map(|number| this.builder.word(number));
            let args = [&head[..], tags.as_flattened(), &values, &[message]].concat();
            Tags::from_slice(&this.tag_pair_routine(Tagging::Combine, &args)[..granules(size)])
        })
    }

    /// The tags of `size` bytes, made in pieces of `each` bytes. `piece` is given the offset and the size of
    /// each.
    fn piece_by_piece(
        &mut self,
        size: u64,
        each: u64,
        mut piece: impl FnMut(&mut Self, u64, u64) -> Tags,
    ) -> Tags {
        let (mut pieces, mut moves) = (Vec::new(), Vec::new());
        for (operand, to) in (0..).zip((0..size).step_by(each as usize)) {
            moves.push(Move { operand, from: 0, to, size: each.min(size - to) });
            pieces.push(piece(self, to, each.min(size - to)));
        }
        self.move_tags(&pieces, &moves, size)
    }
}

/// Whether the call is the minimum or the maximum of two integers, and so returns one of them.
fn is_extreme(external: &External) -> bool {
    ["llvm.umin", "llvm.umax", "llvm.smin", "llvm.smax"].iter().any(|name| external.name.starts_with(name))
}
