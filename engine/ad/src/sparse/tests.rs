//! Runs loops over columns in the interpreter, before and after their inversion.

use super::{CallKind, ColumnLoop, Reason, View, ViewKind, Views};
use crate::ir::interpret::Interpreter;
use crate::ir::{FloatKind, FunctionId, Op, Program, Site, Type, verify};

const SIZE: u64 = 5;
const DOUBLE: Type = Type::Float(FloatKind::Double);

/// A loop over the columns of a matrix of `SIZE` rows. The `identity` is the unit's anchor, and the sink's `store`
/// accumulates. The capitals stand for parts that the tests choose.
const TEMPLATE: &str = "
function @columns(n: i64, matrix: ptr)
entry:
  jump header
header:
  column: i64 = phi [entry: 0], [latch: next]
  more: i1 = compare.not_equal column, n
  branch more, start, done
start:
  anchor: i64 = identity column
  jump rows
rows:
  row: i64 = phi [start: 0], [rows: below]
  below: i64 = add row, 1
  first: void = call @unit row, column
  own: f64 = result(0) first
  second: void = call @unit below, column
  neighbour: f64 = result(0) second
  BODY
  stored: void = call @sink entry_value, row, column, matrix
  is_last: i1 = compare.equal below, n
  branch is_last, latch, rows
latch:
  next: i64 = add column, 1
  jump header
done:
  return

function @unit(index: i64, column: i64) -> f64
entry:
  UNIT
  return loaded

function @sink(value: f64, row: i64, column: i64, matrix: ptr)
entry:
  at: ptr = address matrix + row * 40 + column * 8
  old: f64 = load at
  new: f64 = fadd old, value
  store new, at
  return
";

const DIFFERENCE: &str = "scaled: f64 = fmul own, 3.0\n entry_value: f64 = fsub scaled, neighbour";
const UNIT: &str = "is_own: i1 = compare.equal index, column\n loaded: f64 = select is_own, 1.0, 0.0";

fn program(body: &str, unit: &str) -> Program {
    TEMPLATE.replace("BODY", body).replace("UNIT", unit).parse().expect("the text is right")
}

fn invert(program: &Program) -> Result<Program, Reason> {
    let [unit, sink] = [1, 2].map(FunctionId::from_u32);
    let mut views = Views::default();
    views.all.push(View { kind: ViewKind::Unit, load: Some(unit), store: None });
    views.all.push(View { kind: ViewKind::Sink { acts_as_memory: false }, load: None, store: Some(sink) });
    let (anchor, _) = program.instructions().find(|(_, inst)| inst.op == Op::Identity).expect("an anchor");
    views.calls.insert(anchor, CallKind::Anchor);
    // The sum and the store stand for one call of a function that accumulates.
    let mut opaque = program.clone();
    let callback = &mut opaque.functions[sink];
    let &[.., sum, store] = &callback.blocks[callback.entry].insts[..] else { unreachable!("it has both") };
    callback[store].args[0] = callback[sum].args[1];
    callback.blocks[callback.entry].insts.retain(|&value| value != sum);
    views.calls.insert(Site { function: sink, value: store }, CallKind::Accumulates);

    let inverted = ColumnLoop::find(&opaque, &views, anchor.value).and_then(|columns| columns.invert());
    let mut inverted = inverted.map_err(|obstacle| obstacle.reason)?;
    inverted.functions[sink] = program.functions[sink].clone();
    assert_eq!(verify(&inverted), Ok(()));
    Ok(inverted)
}

fn matrix_of(program: &Program) -> Vec<f64> {
    let mut interpreter = Interpreter::new(program);
    let matrix = interpreter.memory.allocate(8 * SIZE * SIZE, true);
    let arguments = [SIZE, matrix].map(|word| [word.into()].into()).to_vec();
    interpreter.call(Program::root(), arguments).expect("it runs");
    let entry = |index| interpreter.memory.load(matrix + 8 * index, &DOUBLE).expect("it is there")[0];
    (0..SIZE * SIZE).map(entry).map(|bits| f64::from_bits(bits as u64)).collect()
}

fn assert_same_matrix(body: &str, unit: &str) {
    let dense = program(body, unit);
    let expected = matrix_of(&dense);
    assert!(expected.iter().any(|&entry| entry != 0.0));
    assert_eq!(matrix_of(&invert(&dense).expect("it is sparse")), expected);
}

#[test]
fn a_band_has_the_entries_of_the_dense_loop() {
    assert_same_matrix(DIFFERENCE, UNIT);
}

#[test]
fn a_term_under_a_condition_only_counts_where_that_holds() {
    assert_same_matrix(
        "is_top: i1 = compare.less row, 2\n entry_value: f64 = select is_top, own, neighbour",
        UNIT,
    );
}

#[test]
fn a_multiple_of_the_column_is_solved_for() {
    let unit = "twice: i64 = mul column, 2
        is_other: i1 = compare.not_equal twice, index
        loaded: f64 = select is_other, 0.0, 0.5";
    assert_same_matrix(DIFFERENCE, unit);
}

#[test]
fn two_equalities_with_one_solution_give_one_term() {
    let unit = "twice: i64 = mul column, 2
        is_twice: i1 = compare.equal index, twice
        is_own: i1 = compare.equal index, column
        is_either: i1 = or is_twice, is_own
        loaded: f64 = select is_either, 1.0, 0.0";
    assert_same_matrix(DIFFERENCE, unit);
}

#[test]
fn a_loop_that_cannot_be_proved_sparse_is_an_obstacle() {
    let reason = |body: &str, unit: &str| invert(&program(body, unit)).err();
    assert_eq!(reason("entry_value: f64 = fmul own, neighbour", UNIT), Some(Reason::NotLinear));
    assert_eq!(reason("entry_value: f64 = fadd own, 1.0", UNIT), Some(Reason::NotLinear));
    assert_eq!(reason("entry_value: f64 = cast.int_to_float row", UNIT), Some(Reason::SameForEveryColumn));
    assert_eq!(
        reason("entry_value: f64 = cast.int_to_float column", UNIT),
        Some(Reason::AccessDependsOnColumn)
    );
    assert_eq!(reason("store 1.0, matrix\n entry_value: f64 = fneg own", UNIT), Some(Reason::RepeatedWrite));
    assert_eq!(reason(DIFFERENCE, &UNIT.replace("0.0", "2.0")), Some(Reason::NotAUnit));
    let by_parity = format!("parity: i64 = and column, 1\n {}", UNIT.replace("column", "parity"));
    assert_eq!(reason(DIFFERENCE, &by_parity), Some(Reason::Unsolvable));
}
