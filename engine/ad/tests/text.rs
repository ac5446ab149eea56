//! The engine on its own, driven through the text form of its IR.

use enzyme_cc_ad::ir::{ParseError, Program, verify};
use enzyme_cc_ad::request::{Activity, Identity, Mode, Parameter, Request};
use enzyme_cc_ad::{Derivative, differentiate};

/// `for (i = 0; i < n; i++) p[i] *= p[i]`
const SQUARE_IN_PLACE: &str = include_str!("text/square_in_place.ir");
/// `for (i = 0; i < n; i++) sum += p[i] * q[i]`, and then `*result = sum`
const DOT_PRODUCT: &str = include_str!("text/dot_product.ir");

fn parse(text: &str) -> Program {
    text.parse().expect("the text parses")
}

/// The first program, with one mistake made in it.
#[track_caller]
fn edited(right: &str, wrong: &str) -> String {
    assert_eq!(SQUARE_IN_PLACE.matches(right).count(), 1, "{right:?} must occur once");
    SQUARE_IN_PLACE.replace(right, wrong)
}

/// Every parameter but the first, the length, is a pointer with a shadow.
fn derivative(text: &str, mode: Mode, identity: Identity) -> Derivative {
    let program = parse(text);
    let pointer = Parameter {
        activity: Activity::Duplicated,
        identity,
        shadow_identity: identity,
        ..Parameter::default()
    };
    let mut parameters = vec![pointer; program.functions[Program::root()].signature.parameters.len()];
    parameters[0] = Parameter::default();
    let request = Request { mode, parameters, width: 1, ..Request::default() };
    differentiate(program, &request, &|_| ()).expect("the program is differentiable")
}

/// The bytes of each taped value, and how many loops it is in.
fn tape(text: &str, identity: Identity) -> Vec<(u64, usize)> {
    derivative(text, Mode::Reverse, identity).taped.iter().map(|taped| (taped.bytes, taped.depth)).collect()
}

#[test]
fn printing_gives_back_what_was_parsed() {
    for text in [SQUARE_IN_PLACE, DOT_PRODUCT] {
        let program = parse(text);
        assert_eq!(verify(&program), Ok(()));
        let without_comments: Vec<_> = text.lines().filter(|line| !line.starts_with(';')).collect();
        assert_eq!(program.to_string().lines().collect::<Vec<_>>(), without_comments);
    }
}

#[test]
fn derivatives_survive_printing_and_parsing() {
    for mode in [Mode::Forward, Mode::Reverse] {
        let printed = derivative(SQUARE_IN_PLACE, mode, Identity::Unknown).program.to_string();
        let parsed = parse(&printed);
        assert_eq!(verify(&parsed), Ok(()));
        assert_eq!(parsed.to_string(), printed);
    }
}

#[test]
fn parse_errors_name_their_line() {
    for (right, wrong, expected) in [
        ("function ", "procedure ", "expected `function`"),
        ("b1:", "block1:", "expected `b` and a number, found `block1`"),
        ("b1:", "b99999999999:", "expected `b` and a number"),
        ("Math(fmul)", "Math(frobnicate)", "frobnicate"),
        ("Math(fmul) | Float(Double) |", "Math(fmul)", "expected `value = operation | type | operands`"),
        ("v7 v7", "v7 x7", "expected `v` and a number, found `x7`"),
        ("b0:", "  exit Unreachable", "an exit outside any block"),
        ("Constant(Int(1))", "Identity", "an instruction outside any block"),
    ] {
        let ParseError { line, problem } = edited(right, wrong).parse::<Program>().expect_err(wrong);
        let index = SQUARE_IN_PLACE.lines().position(|line| line.contains(right));
        assert_eq!(Some(line - 1), index, "{wrong}");
        assert!(problem.contains(expected), "{wrong}: {problem}");
    }
}

#[test]
fn the_verifier_rejects_malformed_functions() {
    for (right, wrong, expected) in [
        ("Jump(1)", "Jump(9)", "does not exist"),
        ("v7 v7", "v7 v99", "does not exist"),
        ("Math(fmul)", "Call(3)", "does not exist"),
        ("Branch(11,1,2)", "Branch(11,0,2)", "the entry has a predecessor"),
        ("v9 = ", "v8 = ", "v8 may not stand in b1"),
        ("Phi([0,1])", "Phi([0,2])", "the phi v5 does not fit b1"),
        ("v7 v7", "v7 v8", "an operand of v8, Math(fmul), does not dominate it"),
        ("| v2 v10", "| v10 v10", "an operand of v5, Phi([b0, b1]), does not dominate it"),
        ("Jump(1)", "Branch(11,1,1)", "an operand of the exit of b0 does not dominate it"),
        ("| v5 v3", "| v5 v7", "the operands of v10 have the wrong types"),
        ("Math(fmul)", "Linear(Add)", "the operands of v9 have the wrong types"),
        ("values:[]", "values:[0]", "the return in b2"),
    ] {
        let problems = verify(&parse(&edited(right, wrong))).expect_err(wrong);
        let is_found =
            problems.iter().any(|problem| problem.starts_with("square: ") && problem.contains(expected));
        assert!(is_found, "{wrong}: {problems:?}");
    }
}

#[test]
fn squaring_in_place_tapes_one_double_for_each_iteration() {
    assert_eq!(tape(SQUARE_IN_PLACE, Identity::Unique), [(8, 1)]);
}

#[test]
fn a_dot_product_tapes_nothing() {
    assert_eq!(tape(DOT_PRODUCT, Identity::Unique), []);
}

/// The one store can be undone, which needs no more than a register.
#[test]
fn a_dot_product_tapes_nothing_even_if_its_result_may_overwrite_an_input() {
    assert_eq!(tape(DOT_PRODUCT, Identity::Unknown), []);
}
