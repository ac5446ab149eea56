//! Eigen's symmetric eigenproblem and its singular values. Their iterations stop as soon as the values have converged,
//! which at a diagonal matrix is at once. So they run without derivatives, and `engine/runtime/c/libraries/blas/models/spectra.c` adds those.

use super::storage::Storage;
use super::{Template, new_body};
use crate::binding::{Builder, Module, Opcode, Type, Value};
use crate::effects::passive::Passive;
use crate::inspect::names::templates::arguments_of;
use crate::libraries::models::Needs;
use crate::libraries::runtime_routine;

/// Eigen's options: for all of the left vectors and the thin ones, and then the right.
const VECTORS: [[u64; 2]; 2] = [[0x4, 0x8], [0x10, 0x20]];

/// The class of a function that computes a decomposition, and the storage of its matrix.
fn decomposition(function: Value) -> Option<(&'static str, Storage, Template)> {
    let template = Template::of(function, &["7compute"])?;
    let class = ["SelfAdjointEigenSolver", "JacobiSVD", "BDCSVD"]
        .into_iter()
        .find(|&it| template.bare.strip_suffix("::compute") == Some(it))?;
    let storage = Storage::of(arguments_of(&template.name, class)?.first()?)?;
    (function.parameter_count() == 3).then_some((class, storage, template))
}

pub fn precision_of(function: Value) -> Option<char> {
    decomposition(function).map(|it| it.1.letter)
}

pub fn rewrite(module: Module, original: Value, copy: Value, needs: Needs) {
    let Some((class, storage, template)) = decomposition(original) else { return };
    let rewriter = Rewriter { module, storage, needs };
    match class {
        "SelfAdjointEigenSolver" => rewriter.eigenproblem(copy),
        _ => rewriter.singular_values(original, copy, &template),
    };
}

struct Rewriter {
    module: Module,
    storage: Storage,
    needs: Needs,
}

fn call_of(function: Value, word: &str) -> Option<Value> {
    function.calls().into_iter().find(|&call| Template::called_by(call, &[word]).is_some())
}

impl Rewriter {
    fn run(&self, builder: &Builder, model: &str, arguments: &[&[Value]]) -> Value {
        let routine = runtime_routine(self.module, &format!("{}blas_model_{model}", self.storage.letter));
        builder.call(routine, &arguments.concat())
    }

    /// Whether the program has any function that reads the vectors, and the order of its derivatives.
    fn demands(&self, readers: &[&str]) -> [Value; 2] {
        let reads = self.module.functions().any(|function| Template::of(function, readers).is_some());
        [reads.into(), self.needs.order()].map(|number| self.module.word(number))
    }

    /// Calls the function without derivatives. It may write the further arrays, which it finds by itself.
    fn run_passively(
        &self,
        builder: &Builder,
        function: Value,
        arguments: &[Value],
        written: &[Value],
    ) -> Value {
        let all = [arguments, written].concat();
        let ty = function.value_type().result().function(&all.iter().map(|it| it.ty()).collect::<Vec<_>>());
        let (wrapper, inner) = Builder::function(self.module, "enzyme.decomposition", ty, function);
        let call = inner.call(function, &wrapper.parameters().take(arguments.len()).collect::<Vec<_>>());
        call.take_convention_of(function);
        inner.ret_result_of(call);
        let call = builder.call(wrapper, &all);
        Passive::Fills(0, u32::MAX).mark(call);
        call
    }

    /// The matrix has been copied and scaled by then, and its storage gets the vectors.
    fn eigenproblem(&self, function: Value) -> Option<()> {
        let module = self.module;
        let reduction =
            call_of(function, "26tridiagonalization_inplace").filter(|it| it.is(Opcode::LLVMCall))?;
        let iteration = call_of(function, "27computeFromTridiagonal_impl")
            .filter(|it| it.argument_count() == 5 && it.block() == reduction.block())?;
        let yes = module.int(1).int(1);
        reduction.set_operand(reduction.argument_count() - 1, yes);
        iteration.set_operand(3, yes);

        let builder = Builder::before(module, reduction);
        let matrix = self.storage.square(0).read(module, &builder, reduction.operand(0));
        let values = match self.storage.limits[0] {
            Some(_) => reduction.operand(1),
            None => builder.load(module.pointer(0), reduction.operand(1)),
        };
        let change =
            self.run(&builder, "perturbation", &[&[matrix.rows; 2], &matrix.elements, &[module.word(1)]]);
        let demands = self.demands(&[
            "12eigenvectorsEv",
            "12operatorSqrtEv",
            "19operatorInverseSqrtEv",
            "33GeneralizedSelfAdjointEigenSolver",
        ]);
        self.run(
            &Builder::after(module, iteration),
            "eigenvalues",
            &[&[matrix.rows, change, values], &matrix.elements, &demands],
        );
        for call in [reduction, iteration] {
            let arguments: Vec<Value> = call.arguments().collect();
            let passive = self.run_passively(
                &Builder::before(module, call),
                call.callee(),
                &arguments,
                &[values, matrix.elements[0]],
            );
            call.erase_in_favour_of(passive);
        }
        Some(())
    }

    fn singular_values(&self, original: Value, copy: Value, template: &Template) -> Option<()> {
        let module = self.module;
        let allocate =
            call_of(copy, "8allocateE")?.called_function().filter(|it| it.parameter_count() == 4)?;
        let is_base = |ty: &Type| {
            ty.is_struct() && ty.struct_name().is_some_and(|name| name.starts_with("class.Eigen::SVDBase"))
        };
        let base = allocate
            .instructions()
            .filter(|it| it.is(Opcode::LLVMGetElementPtr))
            .map(Value::indexed_type)
            .find(is_base)?;
        let members: Vec<u32> =
            (0..base.field_count()).filter(|&index| base.field(index).is_struct()).collect();
        let [u, v, values] = members[..] else { return None };
        // The thin vectors need dynamic storage, and one preconditioner has none.
        let may_be_thin = self.storage.sizes == [None; 2]
            && arguments_of(&template.name, "JacobiSVD").is_none_or(|it| it.get(1) != Some(&"3"));

        let (builder, solver) = (new_body(module, copy), copy.parameter(0));
        let options = VECTORS.iter().fold(copy.parameter(2), |options, &[full, thin]| {
            let asked = builder.binary(Opcode::LLVMAnd, options, options.ty().int((full | thin).into()));
            let added = builder.binary(
                Opcode::LLVMOr,
                options,
                options.ty().int(if may_be_thin { thin } else { full }.into()),
            );
            builder.select(builder.convert(asked, module.int(1), false), options, added)
        });
        let matrix = self.storage.read(module, &builder, copy.parameter(1));
        let change = self.run(
            &builder,
            "perturbation",
            &[&[matrix.rows, matrix.columns], &matrix.elements, &[module.word(0)]],
        );
        builder.call(allocate, &[solver, matrix.rows, matrix.columns, options]);
        let call = self.run_passively(&builder, original, &[solver, copy.parameter(1), options], &[]);
        if self.storage.is_on_heap() {
            Passive::Anything.mark(call);
        }

        let member = |index: u32| builder.offset(solver, module.offset_of(base, index));
        let [u, v] = [(u, 0), (v, 1)]
            .map(|(index, axis)| self.storage.square(axis).read(module, &builder, member(index)));
        let values = if self.storage.limits == [None; 2] {
            builder.load(module.pointer(0), member(values))
        } else {
            member(values)
        };
        let demands =
            self.demands(&["7matrixUEv", "7matrixVEv", "11_solve_impl", "22_solve_impl_transposed"]);
        let sizes = [matrix.rows, matrix.columns, change, values, u.columns];
        self.run(&builder, "singular_values", &[&sizes, &u.elements, &[v.columns], &v.elements, &demands]);
        builder.ret(Some(solver));
        Some(())
    }
}
