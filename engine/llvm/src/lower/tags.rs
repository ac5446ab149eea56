//! Calls of the runtime routines that work on tags.

use super::Lowerer;
use crate::binding::{Opcode, Type, Value};
use enzyme_cc_ad::ir::Tagging;
use std::ops::Range;

/// What a routine takes before the engine's operands.
#[derive(Clone, Copy)]
enum Leading {
    Nothing,
    Context,
    /// The thread's table of tags.
    Table,
}

fn routine_for(tagging: Tagging) -> (&'static str, Leading) {
    use Tagging::*;
    match tagging {
        Open => ("open", Leading::Context),
        Close => ("close", Leading::Table),
        Seed => ("seed", Leading::Nothing),
        Audit => ("audit", Leading::Nothing),
        Load => ("load", Leading::Table),
        Store => ("store", Leading::Table),
        Fill => ("fill", Leading::Table),
        Copy => ("copy", Leading::Table),
        Hint => ("hint", Leading::Table),
        Overwrite => ("overwrite", Leading::Table),
        Count => ("count", Leading::Table),
        Clear => ("clear", Leading::Table),
        Allocate => ("allocate", Leading::Table),
        Free => ("free", Leading::Table),
        Keep => ("keep", Leading::Table),
        OwnedShadow => ("owned_shadow", Leading::Table),
        Declare => ("declare", Leading::Table),
        Cell => ("cell", Leading::Table),
        CellAt => ("cell_at", Leading::Table),
        Tangent => ("tangent", Leading::Table),
        UnboxAny => ("unbox_any", Leading::Table),
        OfCell => ("of_cell", Leading::Nothing),
        OfTangent => ("of_tangent", Leading::Nothing),
        Inspect => ("inspect", Leading::Table),
        Splice => ("splice", Leading::Table),
        Combine => ("combine", Leading::Table),
        Spoil => ("spoil", Leading::Table),
        Poison => ("poison", Leading::Nothing),
        Lost => ("lost", Leading::Nothing),
        Pointer => ("pointer", Leading::Table),
        Argument => ("argument", Leading::Nothing),
        Offset => ("offset", Leading::Nothing),
        Shadow => ("shadow", Leading::Nothing),
        Expect => ("expect", Leading::Nothing),
        BeginLoans => ("begin_loans", Leading::Context),
        Lend => ("lend", Leading::Context),
        Loan => ("loan", Leading::Table),
        WriteLoan => ("write_loan", Leading::Table),
        Spill => ("spill", Leading::Table),
        Write => ("write", Leading::Table),
        Read => ("read", Leading::Table),
    }
}

/// The operands that are the primal's own values, as [`Tagging`] lists them. The routine branches on these, and the program
/// may have left some of their bits undefined.
fn primal_operands(tagging: Tagging) -> Range<usize> {
    match tagging {
        Tagging::Combine => 6..8,
        Tagging::Pointer => 2..3,
        Tagging::Cell | Tagging::Tangent => 3..4,
        Tagging::CellAt => 4..5,
        Tagging::UnboxAny => 5..6,
        _ => 0..0,
    }
}

impl Lowerer<'_> {
    pub(super) fn tagging(&self, tagging: Tagging, args: &[Value]) -> Value {
        let (builder, (name, leading)) = (&self.builder, routine_for(tagging));
        let context = self.context.expect("a function with tags has a context");
        let routine = self.runtime.routine(&format!("tag_{name}"));
        let first = match leading {
            Leading::Nothing => None,
            Leading::Context => Some(context),
            Leading::Table => Some(self.table_of_tags(context)),
        };
        let primal = primal_operands(tagging);
        let frozen = (0..)
            .zip(args)
            .map(|(index, &arg)| if primal.contains(&index) { builder.freeze(arg) } else { arg });
        let given = first.into_iter().chain(frozen);
        let args: Vec<Value> =
            given.zip(routine.value_type().parameters()).map(|(arg, ty)| self.converted(arg, ty)).collect();
        let result = builder.call(routine, &args);
        if tagging == Tagging::Open {
            self.tags.get_or_init(|| result);
        } else if tagging == Tagging::Close {
            builder.call(self.runtime.routine("forget_tags"), &[context]);
        }
        self.converted(result, self.handles.lower_type(&tagging.result()))
    }

    /// The root opens the table before all else, and the table stays the same while any other function runs.
    fn table_of_tags(&self, context: Value) -> Value {
        *self.tags.get_or_init(|| {
            self.prologue.locate(self.function.relocate(None));
            self.prologue.call(self.runtime.routine("tags_of"), &[context])
        })
    }

    /// Between pointers and integers of any width.
    fn converted(&self, value: Value, ty: Type) -> Value {
        let builder = &self.builder;
        if value.ty() == ty {
            value
        } else if value.ty().is_pointer() {
            builder.cast(Opcode::LLVMPtrToInt, value, ty)
        } else if ty.is_pointer() {
            builder.cast(Opcode::LLVMIntToPtr, value, ty)
        } else {
            builder.int_cast(value, ty, false)
        }
    }
}
