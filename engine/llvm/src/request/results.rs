//! Fits a request's results into the type that the user declared for it.

use crate::binding::{Builder, Type, Value};
use crate::diagnose::report::Problem;
use crate::inspect::handles::Handles;
use enzyme_cc_ad::diagnose::refusal::Code;
use enzyme_cc_ad::ir;

/// A scalar within some memory.
#[derive(Clone)]
struct Scalar {
    offset: u64,
    ty: ir::Type,
}

/// One scalar of a result, and where it goes.
pub struct Transfer {
    result: usize,
    from: Scalar,
    to: Scalar,
}

impl Scalar {
    fn converts_to(&self, other: &Scalar) -> bool {
        self.ty == other.ty || (self.ty.float_kind().is_some() && other.ty.float_kind().is_some())
    }

    /// An ABI may return a mixture of fields as an integer.
    fn fits_in(&self, other: &Scalar) -> bool {
        match other.ty {
            ir::Type::Int(_) => {
                other.offset <= self.offset && self.offset + self.ty.size() <= other.offset + other.ty.size()
            }
            _ => self.offset == other.offset && self.ty == other.ty,
        }
    }
}

/// Results are laid out one after the other, as the fields of a struct. A scalar takes the first.
pub fn plan(handles: &mut Handles, results: &[Type], declared: Type) -> Result<Vec<Transfer>, Problem> {
    let module = handles.module;
    let mut scalars =
        |ty| handles.lift_type(ty).scalars().into_iter().map(|(offset, ty)| Scalar { offset, ty });
    let record = module.record(results);
    let mut given = Vec::new();
    for (result, &ty) in results.iter().enumerate() {
        let start = module.offset_of(record, result as u32);
        given.extend(scalars(ty).map(|from| Transfer {
            result,
            to: Scalar { offset: start + from.offset, ..from.clone() },
            from,
        }));
    }
    let mut wanted: Vec<Scalar> = scalars(declared).collect();

    let are_as_many = given.is_empty() || given.len() == wanted.len() || wanted.len() == 1;
    if are_as_many && given.iter().zip(&wanted).all(|(given, wanted)| given.from.converts_to(wanted)) {
        return Ok(given.into_iter().zip(wanted).map(|(given, to)| Transfer { to, ..given }).collect());
    }
    let registers = |ty| module.size_of(ty).div_ceil(8);
    if registers(declared) == registers(record)
        && given.iter().all(|given| wanted.iter().any(|wanted| given.to.fits_in(wanted)))
    {
        return Ok(given);
    }
    // A tape may stand after the value as well as before it.
    let is_pointer = |scalar: &Scalar| scalar.ty.is_pointer();
    given.sort_by_key(|given| is_pointer(&given.from));
    wanted.sort_by_key(is_pointer);
    if given.len() == wanted.len()
        && given.iter().zip(&wanted).all(|(given, wanted)| given.from.ty == wanted.ty)
    {
        return Ok(given.into_iter().zip(wanted).map(|(given, to)| Transfer { to, ..given }).collect());
    }
    Err(Problem::new(
        Code::Results,
        format!("the request's result type does not fit its {} results", given.len()),
        "declare it to return a struct with a field of the right type for each: \
         the primal value if wanted, then the derivatives in order",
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
    for Transfer { result, from, to } in transfers {
        let value = builder.load(handles.lower_type(&from.ty), builder.offset(results[*result], from.offset));
        value.set_align(1);
        let value =
            if from.ty == to.ty { value } else { builder.float_cast(value, handles.lower_type(&to.ty)) };
        builder.store(value, builder.offset(declared, to.offset)).set_align(1);
    }
}
