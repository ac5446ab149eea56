//! The parser, the verifier and the interpreter, on one program with one mistake at a time.

use enzyme_cc_ir::interpret::Interpreter;
use enzyme_cc_ir::{ParseError, Program, Type, verify};

const SQUARES: &str = "
function @squares(p0: i64, p1: ptr)
b0:
  jump b1
b1:
  v2: i64 = phi [b0: 0], [b1: v6]
  v3: ptr = address p1 + v2 * 8
  v4: f64 = load v3
  v5: f64 = fmul v4, v4
  store v5, v3
  v6: i64 = add v2, 1
  v7: i1 = compare.less v6, p0
  branch v7, b1, b2
b2:
  return
";

#[track_caller]
fn edited(right: &str, wrong: &str) -> String {
    assert_eq!(SQUARES.matches(right).count(), 1, "{right:?} must occur once");
    SQUARES.replace(right, wrong)
}

#[test]
fn printing_gives_back_what_was_parsed() {
    let program: Program = SQUARES.parse().unwrap();
    assert_eq!(verify(&program), Ok(()));
    assert_eq!(program.to_string(), SQUARES);
}

#[test]
fn parse_errors_name_their_line() {
    for (right, wrong, expected) in [
        ("function ", "procedure ", "expected `function` or `global`, found `procedure`"),
        ("jump b1", "jump b9", "there is no block `b9`"),
        ("fmul", "frobnicate", "`frobnicate` is no operation"),
        ("v4, v4", "v4, x", "there is no value `x`"),
        ("v4, v4", "v4 v4", "expected the end of the line, found `v4`"),
        ("v5: f64", "v4: f64", "`v4` is defined twice"),
        ("v5: f64", "v5: double", "expected a type, found `double`"),
        ("v5: f64", "v5: [99999999999 x [99999999999 x f64]]", "too large"),
        ("load v3", "load(align: 8 v3", "not closed"),
        ("b0:\n", "  unreachable\nb0:\n", "before the first label"),
    ] {
        let ParseError { line, problem } = edited(right, wrong).parse::<Program>().expect_err(wrong);
        assert_eq!(line, 1 + SQUARES[..SQUARES.find(right).unwrap()].matches('\n').count(), "{wrong}");
        assert!(problem.contains(expected), "{wrong}: {problem}");
    }
}

#[test]
fn the_verifier_rejects_malformed_functions() {
    for (right, wrong, expected) in [
        ("v7, b1, b2", "v7, b0, b2", "the entry has a predecessor"),
        ("[b1: v6]", "[b2: v6]", "is a phi that does not fit b1"),
        ("v4, v4", "v4, v5", "v5, Math(fmul), has an operand that does not dominate it"),
        ("[b0: 0]", "[b0: v6]", "does not dominate it"),
        ("jump b1", "branch v7, b1, b1", "the terminator of b0 has an operand that does not dominate it"),
        ("branch v7", "branch v6", "the terminator of b1 has operands of the wrong types"),
        ("return", "return 1", "the terminator of b2 has operands of the wrong types"),
        ("add v2, 1", "add v2, v4", "cannot take (i64, f64) and give i64"),
        ("fmul v4, v4", "sin v4, v4", "cannot take (f64, f64) and give f64"),
        ("load v3", "load v2", "cannot take (i64) and give f64"),
        ("store v5, v3", "store v3, v5", "cannot take (ptr, f64)"),
        ("store v5, v3", "runtime.redo v3", "cannot take (ptr)"),
        ("fmul", "linear.add", "is not linear, but takes a tangent"),
        ("b2:\n  return", "b2:\n  branch v7, b3, b4\nb3:\n  return\nb4:\n  return", "is a second one"),
        ("b2:\n  return", "b2:\n  branch v7, b2, b3\nb3:\n  jump b2", "several latches"),
        ("b2:\n  return", "b2:\n  branch v7, b3, b4\nb3:\n  jump b4\nb4:\n  jump b3", "several headers"),
    ] {
        let problems = verify(&edited(right, wrong).parse().unwrap()).expect_err(wrong);
        let is_found =
            problems.iter().any(|problem| problem.starts_with("squares: ") && problem.contains(expected));
        assert!(is_found, "{wrong}: {problems:?}");
    }
}

/// Runs the text on an array that holds only the number 3.
fn run(text: &str, length: u128) -> Result<f64, String> {
    let program: Program = text.parse().unwrap();
    let mut interpreter = Interpreter::new(&program);
    let array = interpreter.memory.allocate(8, false);
    interpreter.memory.store(array, &Type::DOUBLE, &[3f64.to_bits().into()])?;
    interpreter.call(Program::root(), vec![[length].into(), [array.into()].into()])?;
    Ok(f64::from_bits(interpreter.memory.load(array, &Type::DOUBLE)?[0] as u64))
}

#[test]
fn the_interpreter_stops_at_what_is_undefined() {
    assert_eq!(run(SQUARES, 1), Ok(9.0));
    assert!(run(SQUARES, 2).unwrap_err().contains("lie in no live block, at v4 of `squares`"));
    let popped = edited("store v5, v3", "top: ptr = runtime.pop 8, 1");
    assert!(run(&popped, 1).unwrap_err().contains("more is popped than was pushed"));
}
