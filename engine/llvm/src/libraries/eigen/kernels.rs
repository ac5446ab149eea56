//! Eigen's products and triangular solutions become the two strided routines, which have hooks.

use super::{Template, letter_of, new_body, strided};
use crate::binding::{Builder, Module, Value};
use crate::inspect::names::templates::arguments_of;
use crate::libraries::BOXED;
use enzyme_cc_runtime::abi::{Part, Rest};

/// Eigen's flags for the part of a matrix.
const LOWER: u64 = 1;
const UPPER: u64 = 2;
const UNIT_DIAGONAL: u64 = 4;
const ZERO_DIAGONAL: u64 = 8;
const SELF_ADJOINT: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
enum Kernel {
    Product,
    VectorProduct,
    ProductIntoTriangle,
    TriangleProduct,
    SymmetricProduct,
    Solution,
    VectorSolution,
}

/// How a kernel looks in Eigen 3.4.
struct Signature {
    name: &'static str,
    kernel: Kernel,
    template_arguments: usize,
    parameters: u32,
    /// The places among the template's arguments of the two scalar types, and of the result's order. A kernel with a
    /// result in rows only calls the one for the transposed problem.
    scalars: [usize; 2],
    order: Option<usize>,
}

const fn signature(
    name: &'static str,
    kernel: Kernel,
    template_arguments: usize,
    parameters: u32,
    scalars: [usize; 2],
    order: Option<usize>,
) -> Signature {
    Signature { name, kernel, template_arguments, parameters, scalars, order }
}

#[rustfmt::skip]
const KERNELS: [Signature; 7] = [
    signature("general_matrix_matrix_product",            Kernel::Product,              9, 13, [1, 4], Some(7)),
    signature("general_matrix_vector_product",            Kernel::VectorProduct,        9,  7, [1, 5], None),
    signature("general_matrix_matrix_triangular_product", Kernel::ProductIntoTriangle, 11, 11, [1, 4], Some(7)),
    signature("product_triangular_matrix_matrix",         Kernel::TriangleProduct,     11, 12, [0, 0], Some(8)),
    signature("product_selfadjoint_matrix",               Kernel::SymmetricProduct,    10, 11, [0, 0], Some(8)),
    signature("triangular_solve_matrix",                  Kernel::Solution,             8,  8, [0, 0], Some(6)),
    signature("triangular_solve_vector",                  Kernel::VectorSolution,       7,  4, [0, 1], None),
];

struct Instance {
    kernel: Kernel,
    letter: char,
    arguments: Vec<String>,
}

fn instance(function: Value) -> Option<Instance> {
    let template = Template::of(function, &["3runE"])?;
    let name = template.bare.strip_prefix("internal::")?.strip_suffix("::run")?;
    let &Signature { kernel, template_arguments, parameters, scalars: [left, right], order, .. } =
        KERNELS.iter().find(|row| row.name == name)?;
    let arguments = arguments_of(&template.name, name)?;
    let fits = arguments.len() == template_arguments
        && function.parameter_count() == parameters
        && arguments.contains(&"long")
        && arguments[left] == arguments[right]
        && order.is_none_or(|order| arguments[order] == "0")
        && (kernel != Kernel::VectorSolution || arguments[3] == "1")
        && (kernel != Kernel::VectorProduct
            || [2, 6]
                .iter()
                .all(|&it| arguments[it].starts_with("Eigen::internal::const_blas_data_mapper<")));
    if !fits {
        return None;
    }
    let letter = letter_of(arguments[left])?;
    Some(Instance { kernel, letter, arguments: arguments.into_iter().map(String::from).collect() })
}

pub fn precision_of(function: Value) -> Option<char> {
    instance(function).map(|it| it.letter)
}

/// An address, the steps down and across, a [`Part`] and a [`Rest`].
type Matrix = [Value; 5];

fn transposed([at, down, across, part, rest]: Matrix) -> Matrix {
    let other = match part.as_int() {
        Some(part) if part == Part::Lower as u128 => Part::Upper,
        Some(part) if part == Part::Upper as u128 => Part::Lower,
        _ => Part::Whole,
    };
    [at, across, down, part.ty().int(other as u128), rest]
}

/// What Eigen's flags say of a matrix.
fn shape(mode: u64) -> (Part, Rest) {
    let part = match mode & (LOWER | UPPER) {
        LOWER => Part::Lower,
        UPPER => Part::Upper,
        _ => Part::Whole,
    };
    let rests = [(SELF_ADJOINT, Rest::Mirror), (UNIT_DIAGONAL, Rest::Unit), (ZERO_DIAGONAL, Rest::Strict)];
    (part, rests.into_iter().find(|(flag, _)| mode & flag != 0).map_or(Rest::Zeros, |(_, rest)| rest))
}

pub fn rewrite(module: Module, original: Value, copy: Value) {
    let Some(Instance { kernel, letter, arguments }) = instance(original) else { return };
    let builder = new_body(module, copy);
    let (given, one) = (copy.parameters().collect::<Vec<_>>(), module.word(1));
    let flag = |index: usize| arguments[index].parse().unwrap_or(u64::from(arguments[index] == "true"));
    let matrix = |at: Value, [inner, outer]: [Value; 2], is_in_rows: bool, mode: u64| -> Matrix {
        let (part, rest) = shape(mode);
        let [down, across] = if is_in_rows { [outer, inner] } else { [inner, outer] };
        [at, down, across, module.word(part as u64), module.word(rest as u64)]
    };
    let operand =
        |at: usize, order: usize, mode: u64| matrix(given[at], [one, given[at + 1]], flag(order) == 1, mode);
    let result = |at: usize, mode: u64| matrix(given[at], [given[at + 1], given[at + 2]], false, mode);
    let mapped = |at: usize, mapper: usize| {
        let order = arguments_of(&arguments[mapper], "const_blas_data_mapper")
            .is_some_and(|it| it.get(2) == Some(&"1"));
        let stride = builder.load(one.ty(), builder.offset(given[at], 8));
        matrix(builder.load(module.pointer(0), given[at]), [one, stride], order, 0)
    };
    let behind_pointer = |alpha: Value| {
        if alpha.ty().is_pointer() {
            alpha
        } else {
            builder.store(alpha, builder.alloca(alpha.ty())).operand(1)
        }
    };
    let product = |sizes: [Value; 3], alpha: usize, matrices: [Matrix; 3]| {
        ("product", [&sizes[..], &[behind_pointer(given[alpha])], matrices.as_flattened()].concat())
    };
    let solution =
        |sizes: [Value; 2], matrices: [Matrix; 2]| ("solve", [&sizes[..], matrices.as_flattened()].concat());
    let (operation, operands) = match kernel {
        Kernel::Product => {
            product([given[0], given[1], given[2]], 10, [operand(3, 2, 0), operand(5, 5, 0), result(7, 0)])
        }
        Kernel::VectorProduct => product(
            [given[0], one, given[1]],
            6,
            [mapped(2, 2), mapped(3, 6), matrix(given[4], [given[5], one], false, 0)],
        ),
        Kernel::ProductIntoTriangle => product(
            [given[0], given[0], given[1]],
            9,
            [operand(2, 2, 0), operand(4, 5, 0), result(6, flag(9))],
        ),
        Kernel::TriangleProduct => {
            let [left, right] = if flag(3) == 1 { [flag(2), 0] } else { [0, flag(2)] };
            product(
                [given[0], given[1], given[2]],
                10,
                [operand(3, 4, left), operand(5, 6, right), result(7, 0)],
            )
        }
        Kernel::SymmetricProduct => {
            let [left, right] = [3, 6].map(|index| flag(index) * (SELF_ADJOINT | LOWER));
            let depth = given[usize::from(left == 0)];
            product([given[0], given[1], depth], 9, [operand(2, 2, left), operand(4, 5, right), result(6, 0)])
        }
        Kernel::Solution => {
            let matrices = [operand(2, 5, flag(3)), result(4, 0)];
            solution([given[0], given[1]], if flag(2) == 1 { matrices } else { matrices.map(transposed) })
        }
        Kernel::VectorSolution => {
            solution([given[0], one], [operand(1, 6, flag(4)), matrix(given[3], [one, one], false, 0)])
        }
    };
    call_as_routine(module, &builder, original, &strided(letter, operation), &operands);
    builder.ret(None);
}

/// The routine takes the operands, and then what else the kernel needs. It runs the kernel.
fn call_as_routine(module: Module, builder: &Builder, kernel: Value, name: &str, operands: &[Value]) {
    let own: Vec<Value> = builder.block().function().parameters().collect();
    let is_further = |it: &&Value| !operands.contains(it) && !it.ty().is_float();
    let operands: Vec<Value> = operands.iter().chain(own.iter().filter(is_further)).copied().collect();
    let ty = module.void().function(&operands.iter().map(|it| it.ty()).collect::<Vec<_>>());
    let (routine, inner) = Builder::function(module, "enzyme.kernel", ty, kernel);
    routine.attributes().set_string(BOXED, name);
    routine.attributes().add(&["nounwind"]);
    let passed = |parameter: &Value| match operands.iter().position(|it| it == parameter) {
        Some(index) => routine.parameter(index as u32),
        None => inner.load(parameter.ty(), routine.parameter(3)),
    };
    inner.call(kernel, &own.iter().map(passed).collect::<Vec<_>>());
    inner.ret(None);
    builder.call(routine, &operands);
}
