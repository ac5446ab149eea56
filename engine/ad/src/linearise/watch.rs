//! Marks the products of the chain rule for [`traps`](super::traps), with the message and the values to show.

use super::Analysis;
use crate::analysis::memory::Duplication;
use crate::diagnose::refusal::Code;
use crate::ir::{Builder, Handle, Linear, Op, Operands, Value};
use crate::linearise::traps::MOST_OPERANDS;
use crate::request::Activity;
use crate::rules::Math;

#[derive(Clone, Copy)]
pub struct Trap {
    /// The host's function that prints the values and stops the program.
    host: Handle,
    /// All memory that the primal reads exists, so its values can be computed even where no derivative needs
    /// them.
    shows_values: bool,
}

impl Trap {
    pub fn of(&Analysis { program, request, graph, regions, .. }: &Analysis) -> Option<Trap> {
        let host = request.trap?;
        let mut read = program.instructions().flat_map(|(_, inst)| regions.objects(inst.effects.reads));
        let shows_values = !read.any(|object| match graph.objects[object].duplicated_by {
            Some(Duplication { parameter: index, activity: Activity::ShadowOnly }) => {
                !request.parameters[index].is_by_value
            }
            _ => false,
        });
        Some(Trap { host, shows_values })
    }

    /// Turns the products from `first_new` on, which the chain rule has just made for one operation, into
    /// watched ones.
    pub fn watch(self, builder: &mut Builder, operation: Value, first_new: Value) {
        let Trap { host, shows_values } = self;
        let Op::Math(math) = builder.function[operation].op else { return };
        let message = builder.message(
            &Code::NotFinite.after(&format!("the derivative of {} is NaN or infinite", spell(math))),
        );
        let values = [operation].into_iter().chain(builder.function[operation].args.clone());
        let values: Operands = values.take(if shows_values { 1 + MOST_OPERANDS } else { 0 }).collect();
        for (_, inst) in builder.function.values.iter_mut().skip(first_new.as_u32() as usize) {
            if let Op::Linear(Linear::Scale { guard }) = inst.op {
                inst.op = Op::Linear(Linear::Watched { guard, host });
                inst.args.push(message);
                inst.args.extend_from_slice(&values);
            }
        }
    }
}

/// The operation as the user wrote it.
fn spell(math: Math) -> String {
    let symbol = match math {
        Math::fadd => "+",
        Math::fsub | Math::fneg => "-",
        Math::fmul | Math::guarded_product | Math::strong_product => "*",
        Math::fdiv => "/",
        Math::fmuladd => "a * b + c",
        other => other.rule().name,
    };
    format!("`{symbol}`")
}
