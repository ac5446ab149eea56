//! The remarks on what is active, what is tagged, and how the adjoints of threads are kept apart.

use super::Analysis;
use crate::analysis::activity::{Activity, Usage};
use crate::diagnose::remarks::{Remark, Topic};
use crate::ir::external::{Behaviour, Writes};
use crate::ir::{Linear, Op, Program, Sharing};

pub fn remarks(analysis: &Analysis, linear: &Program) -> Vec<Remark> {
    let mut remarks: Vec<Remark> = of_activity(analysis.program, analysis.activity).collect();
    remarks.extend(analysis.classes.remarks(analysis.program, analysis.graph, analysis.regions));
    if analysis.is_reverse() {
        remarks.extend(of_threads(linear));
    }
    remarks
}

fn of_activity(program: &Program, activity: &Activity) -> impl Iterator<Item = Remark> {
    program.instructions().filter_map(|(site, inst)| {
        let has_active_operand = || inst.args.iter().any(|&arg| activity.is_active(site.with(arg)));
        let (topic, text) = match (&inst.op, activity.usage(site)) {
            (Op::External(external), _) => match external.behaviour {
                Behaviour::Rule(_) => (Topic::Active, "active: the call has a rule of its own".into()),
                Behaviour::Hooked(_) => (Topic::Active, format!("`{}` has a built-in rule", external.name)),
                Behaviour::Passive(Writes::Anything) => (
                    Topic::Inactive,
                    format!("inactive: `{}` is declared to carry no derivative", external.name),
                ),
                _ => return None,
            },
            (Op::Math(_), Usage::Inactive) if has_active_operand() => {
                (Topic::Inactive, "inactive: no output has a derivative by it".into())
            }
            (Op::Math(_), Usage::Inactive) => {
                (Topic::Inactive, "inactive: no active value flows into it".into())
            }
            (Op::Math(_) | Op::Load(_) | Op::Store(_) | Op::Copy(_), usage) if usage != Usage::Inactive => {
                (Topic::Active, "active: it depends on an input, and an output depends on it".into())
            }
            _ => return None,
        };
        Some(Remark::new(inst.source.location, topic, text))
    })
}

/// How the transposes of a linearised program keep threads apart.
fn of_threads(program: &Program) -> impl Iterator<Item = Remark> {
    program.instructions().filter_map(|(_, inst)| {
        let Op::Linear(linear) = &inst.op else { return None };
        let text = match (linear, inst.effects.sharing) {
            (Linear::Load { .. } | Linear::Copy(..), Sharing::Shared) => {
                "the adjoint is added atomically: other threads may read the same element"
            }
            (Linear::Load { .. }, Sharing::Uniform) => {
                "the adjoint is summed over the warp, and added atomically: its threads read the same element"
            }
            (Linear::Load { .. }, Sharing::Common) => {
                "each thread sums this adjoint apart: all may read the same element, and none writes it"
            }
            (Linear::Load { .. }, Sharing::Edge(_)) => {
                "the adjoint is added atomically near the ends of each thread's share, where others read it too"
            }
            (Linear::Store { .. }, Sharing::Shared) => {
                "the adjoint is taken atomically: other threads may write the same element"
            }
            _ => return None,
        };
        Some(Remark::new(inst.source.location, Topic::Threads, text))
    })
}
