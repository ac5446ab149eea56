//! A sign that is changed in memory, through the last byte or the upper half of its float.
//!
//! The rest of the float never reaches a register, so the tangent is scaled where it lies.

use super::*;

const NOT_A_SIGN: &str = "integer arithmetic changes a bit of an active value that is not its sign";

/// If the store puts back what was just loaded, changed at most in its top bit: that load, and the kind
/// of the floats there.
pub(super) fn changed_in_place(analysis: &Analysis, store: Site) -> Option<(Value, FloatKind)> {
    let function = &analysis.program.functions[store.function];
    let (Op::Store(_), &[stored, pointer]) = (&function[store.value].op, &function[store.value].args[..])
    else {
        return None;
    };
    let Type::Int(bits @ (8 | 16 | 32)) = function[stored].ty else { return None };
    let uncast = |mut value: Value| {
        while let Op::Cast(Cast::Bits | Cast::SignExtend) = function[value].op {
            value = function[value].args[0];
        }
        &function[value]
    };
    let change = uncast(stored);
    let others = (1 << (bits - 1)) - 1;
    let keeps_others = match (&change.op, function.int_constant(*change.args.get(1)?)? & others) {
        (Op::Integer(IntegerOp::And), mask) => mask == others,
        (Op::Integer(IntegerOp::Or | IntegerOp::Xor), mask) => mask == 0,
        _ => false,
    };
    let block = function.blocks.values().find(|block| keeps_others && block.insts.contains(&store.value))?;
    let earlier = block.insts.iter().rev().skip_while(|&&value| value != store.value).skip(1);
    let mut unchanged = earlier.take_while(|&&value| {
        function[value].touch.writes.is_none() && !matches!(function[value].op, Op::Call(_))
    });
    let load = *unchanged.find(|&&value| std::ptr::eq(&function[value], uncast(change.args[0])))?;
    let spans = analysis.regions.spans(function[store.value].touch.writes);
    let kind = analysis.graph.only_float_kind(spans).or_else(|| {
        // The graph may see other floats, or doubt their alignment. The pointer's last step tells which
        // kind is meant, and the alignment is checked when the program runs.
        let Op::Address(step) = &function[pointer].op else { return None };
        let end = step.terms.is_empty().then_some(step.offset + i64::from(bits / 8))?;
        analysis.graph.float_kinds(spans).find(|kind| kind.size() as i64 == end)
    })?;
    // A variable may hold no more than a piece of the float.
    if spans
        .iter()
        .any(|span| analysis.graph.objects[span.object].size.is_some_and(|size| size < kind.size()))
    {
        return None;
    }
    let is_same_place =
        matches!(function[load].op, Op::Load(_)) && is_same(function, function[load].args[0], pointer);
    (is_same_place && function[load].ty == function[stored].ty && kind.size() > u64::from(bits / 8))
        .then_some((load, kind))
}

/// A constant address is spelled out anew for each use.
fn is_same(function: &Function, one: Value, other: Value) -> bool {
    let [first, second] = [one, other].map(|value| &function[value]);
    one == other
        || (first.op == second.op
            && matches!(first.op, Op::Constant(_) | Op::Address(_))
            && first.args.iter().zip(&second.args).all(|(&one, &other)| is_same(function, one, other)))
}

impl Lineariser<'_> {
    pub(super) fn change_sign(&mut self, store: Value, shadow: Shadow, (load, kind): (Value, FloatKind)) {
        let (stored, pointer) = (self.primal()[store].args[0], self.primal()[store].args[1]);
        let (builder, ty) = (&mut self.builder, Type::Float(kind));
        let before = kind.size() - builder.ty(stored).size();
        let is_same = builder.compare(Predicate::Equal, stored, load);
        let [plus, minus] = [1.0, -1.0].map(|sign| builder.float(sign, ty.clone()));
        let sign = builder.select(is_same, plus, minus);

        let address = builder.bits(pointer, Type::WORD);
        let start = builder.integer_by(IntegerOp::Sub, address, before);
        let remainder = builder.integer_by(IntegerOp::And, start, kind.stride() - 1);
        let is_aligned = builder.is_zero(remainder);
        let is_elsewhere = builder.not(is_aligned);
        builder.fail_if(is_elsewhere, NOT_A_SIGN);

        let place = self.address_in(shadow, -(before as i64));
        let align = kind.stride().min(8) as u32;
        let tangent =
            self.on_shadow(store, Linear::Load { align, within: None }, ty.clone(), &[place], shadow);
        let scaled = self.linear(Linear::Scale { guarded: false }, ty, &[tangent, sign]);
        self.on_shadow(store, Linear::Store { align }, Type::Void, &[scaled, place], shadow);
    }
}
