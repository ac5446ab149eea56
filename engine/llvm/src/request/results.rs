//! Fits a request's results into the type that the user declared for it.

use crate::binding::{Builder, Type, Value};
use crate::handles::Handles;
use crate::report::Problem;
use enzyme_cc_engine::ir;

/// One scalar of a result, and where it goes.
pub struct Transfer {
    result: usize,
    from: (u64, ir::Type),
    to: (u64, ir::Type),
}

/// Results are laid out one after the other, as the fields of a struct. A scalar takes the first.
pub fn plan(handles: &mut Handles, results: &[Type], declared: Type) -> Result<Vec<Transfer>, Problem> {
    let module = handles.module;
    let record = module.record(results);
    let mut given = Vec::new();
    for (result, &ty) in results.iter().enumerate() {
        let start = module.offset_of(record, result as u32);
        given.extend(handles.lift_type(ty).scalars().into_iter().map(|scalar| (result, start, scalar)));
    }
    let wanted = handles.lift_type(declared).scalars();
    let is_float = |ty: &ir::Type| ty.float_kind().is_some();
    let converts = |(given, wanted): (&(usize, u64, (u64, ir::Type)), &(u64, ir::Type))| {
        given.2.1 == wanted.1 || (is_float(&given.2.1) && is_float(&wanted.1))
    };
    if given.is_empty()
        || ((given.len() == wanted.len() || wanted.len() == 1) && given.iter().zip(&wanted).all(converts))
    {
        return Ok(given
            .into_iter()
            .zip(wanted)
            .map(|((result, _, from), to)| Transfer { result, from, to })
            .collect());
    }
    // An ABI may return a mixture of fields as integers, and pads to whole registers.
    let lies_in = |(_, start, (offset, ty)): &(usize, u64, (u64, ir::Type))| {
        let holds = |(at, other): &(u64, ir::Type)| match other {
            ir::Type::Int(_) => *at <= start + offset && start + offset + ty.size() <= at + other.size(),
            _ => *at == start + offset && other == ty,
        };
        wanted.iter().any(holds)
    };
    if module.size_of(declared).next_multiple_of(8) == module.size_of(record).next_multiple_of(8)
        && given.iter().all(lies_in)
    {
        return Ok(given
            .into_iter()
            .map(|(result, start, from)| Transfer { result, to: (start + from.0, from.1.clone()), from })
            .collect());
    }
    let message = format!("the request's result type does not fit its {} results", given.len());
    Err(Problem::new(
        message,
        "declare it to return a struct with a field of the right type for each: the primal value if wanted, then the derivatives in order",
    ))
}

/// `results` and `declared` are the addresses of each.
pub fn emit(
    handles: &Handles,
    builder: &Builder,
    transfers: &[Transfer],
    results: &[Value],
    declared: Value,
) {
    let at =
        |base: Value, offset: u64| builder.index(handles.module.int(8), base, handles.module.word(offset));
    for Transfer { result, from, to } in transfers {
        let value = builder.load(handles.lower_type(&from.1), at(results[*result], from.0));
        value.set_align(1);
        let value = if from.1 == to.1 { value } else { builder.float_cast(value, handles.lower_type(&to.1)) };
        builder.store(value, at(declared, to.0)).set_align(1);
    }
}
