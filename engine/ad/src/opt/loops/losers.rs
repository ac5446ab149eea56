//! The losers of a running minimum or maximum have no derivative.
//!
//! The loop then runs without tangents, and remembers how its last winning iteration began. That one
//! iteration runs again afterwards, with them. This is legal if the loop has no effects, all that it
//! carries of tangents is replaced under one condition, and no other tangent leaves it.

use super::*;
use crate::flow::Twin;

/// A carried tangent, and what may replace it.
struct Race {
    start: Value,
    candidate: Value,
    next: Value,
}

/// The races, the condition, and the value of that for which their candidates win.
fn races(function: &Function, at: &Loop) -> Option<(Vec<Race>, Value, bool)> {
    let [preheader, header, latch] = at.ends();
    let uses = |value: Value| {
        at.insts.iter().flat_map(|&user| &function[user].args).filter(|&&arg| arg == value).count()
    };
    let (mut races, mut choice) = (Vec::new(), None);
    for phi in function.phis(header).filter(|&phi| function[phi].op.is_linear()) {
        let [start, next] = [preheader, latch].map(|from| function[phi].incoming_from(from));
        let (Op::Linear(Linear::Select), &[condition, yes, no]) =
            (&function[next].op, &function[next].args[..])
        else {
            return None;
        };
        let own = (condition, no == phi);
        let is_plain =
            [yes, no].contains(&phi) && uses(phi) == 1 && uses(next) == 1 && at.flow.scope(next) == at.scope;
        (is_plain && function[condition].ty == Type::BOOL && *choice.get_or_insert(own) == own)
            .then_some(())?;
        races.push(Race { start, candidate: if no == phi { yes } else { no }, next });
    }
    let (condition, wins_if) = choice?;
    Some((races, condition, wins_if))
}

fn has_no_effect(inst: &Inst) -> bool {
    use Linear::*;
    match &inst.op {
        Op::Linear(linear) => {
            matches!(linear, Add | Scale { .. } | Select | Phi(_) | Convert | Rearrange(_) | Load { .. })
        }
        op => {
            op.is_pure()
                || matches!(op, Op::Phi(_) | Op::Repeats(_) | Op::Load(Access { ordered: false, .. }))
        }
    }
}

pub(super) fn skip(function: &mut Function, at: &Loop, budget: &mut usize) -> bool {
    let Some((races, condition, wins_if)) = races(function, at) else { return false };
    let may_leave =
        |&output: &Value| !function[output].op.is_linear() || races.iter().any(|race| race.next == output);
    if !(at.insts.iter().all(|&value| has_no_effect(&function[value]))
        && at.outputs.iter().all(may_leave)
        && at.fits(budget))
    {
        return false;
    }
    let [preheader, header, latch] = at.ends();
    let twin = Twin::of(function, at.blocks());
    let (tangents, phis): (Vec<Value>, Vec<Value>) =
        function.phis(header).partition(|&phi| function[phi].op.is_linear());
    let dropped: Vec<Value> =
        races.iter().map(|race| race.next).chain(tangents).map(|value| twin.value(value)).collect();
    for &block in at.blocks() {
        let values = &function.values;
        function.blocks[block].insts.retain(|&value| !values[value].op.is_linear());
        function.blocks[twin.block(block)].insts.retain(|value| !dropped.contains(value));
    }
    let after = function.split_edge(latch, at.exit);
    let test = function.split_edge(latch, after);

    let builder = &mut Builder::new(function, latch);
    let remember = |builder: &mut Builder, value: Value| {
        let ty = builder.ty(value);
        let nothing = builder.zero(ty.clone());
        let before = builder.function.add(Op::Phi(vec![preheader, latch]), ty, &[nothing]);
        builder.function.blocks[header].insts.insert(0, before);
        let latest = if wins_if {
            builder.select(condition, value, before)
        } else {
            builder.select(condition, before, value)
        };
        builder.function[before].args.push(latest);
        latest
    };
    for &phi in &phis {
        builder.function[twin.value(phi)] =
            Inst::new(Op::Identity, builder.ty(phi), &[remember(builder, phi)]);
    }
    let yes = builder.int(1, Type::BOOL);
    let has_winner = remember(builder, yes);
    builder.function.blocks[test].terminator = Terminator::Branch(has_winner, twin.block(header), after);
    builder.function.blocks[twin.block(latch)].terminator = Terminator::Jump(after);
    builder.block = after;
    for Race { start, candidate, next } in races {
        merge(builder, next, [(test, start), (twin.block(latch), twin.value(candidate))]);
    }
    true
}
