//! Calls of the support routines that work on tags.

use super::*;
use enzyme_cc_ad::ir::Tagging;

/// The name of the routine, and whether it takes the thread's table first.
fn routine_for(tagging: Tagging) -> (&'static str, bool) {
    use Tagging::*;
    match tagging {
        Open => ("open", false),
        Close => ("close", true),
        Seed => ("seed", false),
        Audit => ("audit", false),
        Load => ("load", true),
        Store => ("store", true),
        Fill => ("fill", true),
        Copy => ("copy", true),
        Hint => ("hint", true),
        Overwrite => ("overwrite", true),
        Count => ("count", true),
        Clear => ("clear", true),
        Allocate => ("allocate", true),
        Free => ("free", true),
        Keep => ("keep", true),
        OwnedShadow => ("owned_shadow", true),
        Declare => ("declare", true),
        Cell => ("cell", true),
        CellAt => ("cell_at", true),
        Tangent => ("tangent", true),
        UnboxAny => ("unbox_any", true),
        OfCell => ("of_cell", false),
        OfTangent => ("of_tangent", false),
        Inspect => ("inspect", true),
        Splice => ("splice", true),
        Combine => ("combine", true),
        Spoil => ("spoil", true),
        Poison => ("poison", false),
        Lost => ("lost", false),
        Pointer => ("pointer", true),
        Argument => ("argument", false),
        Offset => ("offset", false),
        Shadow => ("shadow", false),
        Expect => ("expect", false),
        Spill => ("spill", true),
        Write => ("write", true),
        Read => ("read", true),
    }
}

impl Lowerer<'_> {
    pub(super) fn tagging(&self, tagging: Tagging, args: &[Value]) -> Value {
        let (builder, (name, takes_table)) = (&self.builder, routine_for(tagging));
        let context = self.context.expect("a function with tags has a context");
        let routine = self.runtime.routine(&format!("tag_{name}"));
        let first = match tagging {
            Tagging::Open => Some(context),
            _ => takes_table.then(|| self.table_of_tags(context)),
        };
        // These branch on the primal's own values, of which the program may leave bits undefined.
        let primal = match tagging {
            Tagging::Combine => 6..8,
            Tagging::Pointer => 2..3,
            Tagging::Cell | Tagging::Tangent => 3..4,
            Tagging::CellAt => 4..5,
            Tagging::UnboxAny => 5..6,
            _ => 0..0,
        };
        let fixed = (0..)
            .zip(args)
            .map(|(index, &arg)| if primal.contains(&index) { builder.freeze(arg) } else { arg });
        let given = first.into_iter().chain(fixed);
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

    /// The root opens it before all else, and it stays the same while any other function runs.
    fn table_of_tags(&self, context: Value) -> Value {
        *self.tags.get_or_init(|| {
            self.prologue.locate(self.function.relocate(None));
            self.prologue.call(self.runtime.routine("tags_of"), &[context])
        })
    }

    /// Between pointers and integers of any width.
    fn converted(&self, value: Value, ty: Type) -> Value {
        let builder = &self.builder;
        match (value.ty().is_pointer(), ty.is_pointer()) {
            _ if value.ty() == ty => value,
            (true, _) => builder.cast(Opcode::LLVMPtrToInt, value, ty),
            (_, true) => builder.cast(Opcode::LLVMIntToPtr, value, ty),
            _ => builder.int_cast(value, ty, false),
        }
    }
}
