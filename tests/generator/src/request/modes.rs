//! Vector, split and nested requests.

use super::*;

const LANES: [&str; 3] = ["shadows[0]", "shadows[1]", "shadows[2]"];

fn direction(lane: usize) -> Vector {
    std::array::from_fn(|index| DIRECTION[(index + lane) % SIZE])
}

/// The operands for both pointers, each with these shadows, and for the constants.
fn pointers(Call { offset, .. }: &Call, shadows: &[&str]) -> String {
    let second: Vec<String> = shadows.iter().map(|shadow| format!("{shadow} + {offset}")).collect();
    let (first, second) = (shadows.join(", "), second.join(", "));
    format!("enzyme_dup, memory, {first}, enzyme_dup, memory + {offset}, {second}, enzyme_const, constants")
}

pub fn vector_forward(call: &Call, truth: &Truth) -> Plan {
    let lanes = [0, 1, 2].map(|lane| direction(lane)[MEMORY]);
    let scalar = format!("enzyme_dup, inputs[{MEMORY}], {:?}, {:?}, {:?}", lanes[0], lanes[1], lanes[2]);
    vector("__enzyme_fwddiff_lanes", &scalar, |lane| tangents(&truth.jacobian, direction(lane)), call)
}

pub fn vector_reverse(call: &Call, truth: &Truth) -> Plan {
    let scalar = format!("enzyme_out, inputs[{MEMORY}]");
    vector("__enzyme_autodiff_lanes", &scalar, |lane| adjoints(&truth.jacobian, direction(lane)), call)
}

fn vector(entry: &str, scalar: &str, derivatives: impl Fn(usize) -> Vector, call: &Call) -> Plan {
    let shadows = [0, 1, 2].map(|lane| list(&direction(lane)[..MEMORY])).join(", ");
    let statements = format!(
        "double shadows[][{MEMORY}] = {{{shadows}}};
        struct lanes result = {entry}((void *){}, enzyme_width, 3, {}, {scalar}, {});",
        call.target.function,
        pointers(call, &LANES),
        call.last_operands()
    );
    let mut expected: Vec<_> =
        (0..).zip(LANES).map(|(lane, name)| (name, derivatives(lane)[..MEMORY].to_vec())).collect();
    expected.push(("result.lane", (0..3).map(|lane| derivatives(lane)[MEMORY]).collect()));
    Plan {
        declarations: format!("struct lanes {{ double lane[3]; }};\nstruct lanes {entry}(void *, ...);"),
        statements,
        expected,
    }
}

/// The caller's memory is spoilt between the halves, and the tape is reversed twice, with different seeds.
pub fn split(call: &Call, truth: &Truth) -> Plan {
    let operands =
        format!("{}, enzyme_out, inputs[{MEMORY}], {}", pointers(call, &["shadow"]), call.last_operands());
    let (target, seeds) = (&call.target.function, [0, 1].map(|lane| list(&direction(lane)[..MEMORY])));
    let statements = format!(
        "double shadow[] = {}, seeds[] = {}, first[{MEMORY}], outputs[{MEMORY}], results[2];
        struct taped half = __enzyme_augmentfwd((void *){target}, {operands});
        memcpy(outputs, memory, sizeof memory);
        memcpy(memory, seeds, sizeof memory);
        results[0] = __enzyme_reverse((void *){target}, enzyme_nofree, {operands}, 1.0, half.tape);
        memcpy(first, shadow, sizeof shadow);
        memcpy(shadow, seeds, sizeof shadow);
        results[1] = __enzyme_reverse((void *){target}, {operands}, 1.0, half.tape);
        memcpy(memory, outputs, sizeof memory);",
        seeds[0], seeds[1]
    );
    let [first, second] = [0, 1].map(|lane| adjoints(&truth.jacobian, direction(lane)));
    Plan {
        declarations: "struct taped { void *tape; double value; };
            struct taped __enzyme_augmentfwd(void *, ...);
            double __enzyme_reverse(void *, ...);"
            .into(),
        statements,
        expected: vec![
            ("&half.value", vec![truth.outputs[MEMORY]]),
            ("first", first[..MEMORY].to_vec()),
            ("shadow", second[..MEMORY].to_vec()),
            ("results", vec![first[MEMORY], second[MEMORY]]),
        ],
    }
}

pub fn forward_over_reverse(call: &Call, truth: &Truth) -> Plan {
    forward_over(call, false, adjoints(&curvature(truth), DIRECTION))
}

pub fn forward_over_forward(call: &Call, truth: &Truth) -> Plan {
    forward_over(call, true, tangents(&curvature(truth), DIRECTION))
}

pub fn reverse_over_forward(call: &Call, truth: &Truth) -> Plan {
    reverse_over(call, true, truth)
}

pub fn reverse_over_reverse(call: &Call, truth: &Truth) -> Plan {
    reverse_over(call, false, truth)
}

fn curvature(truth: &Truth) -> [Vector; SIZE] {
    truth.curvature.expect("nested requests are chosen only if it is known")
}

/// Defines `inner`, which leaves derivatives in `shadow` and returns the last one times `weight`.
fn inner(call: &Call, is_forward: bool, weight: f64) -> String {
    let (entry, scalar) = match is_forward {
        true => ("__enzyme_fwddiff_nested", format!("enzyme_dup, a, {:?}", DIRECTION[MEMORY])),
        false => ("__enzyme_autodiff_nested", "enzyme_out, a".to_owned()),
    };
    format!(
        "double __enzyme_fwddiff_nested(void *, ...), __enzyme_autodiff_nested(void *, ...);
        static double inner(double *memory, double *shadow, double a) {{
          {}return {weight:?} * {entry}((void *){}, {}, {scalar}, {});
        }}",
        call.target.locals,
        call.target.function,
        pointers(call, &["shadow"]),
        call.last_operands()
    )
}

fn forward_over(call: &Call, is_forward: bool, derivatives: Vector) -> Plan {
    let direction = list(&DIRECTION[..MEMORY]);
    let statements = format!(
        "double shadow[] = {direction}, tangent[] = {direction}, second[{MEMORY}] = {{0}};
        double result = __enzyme_fwddiff_nested((void *)inner, memory, tangent, shadow, second, \
        inputs[{MEMORY}], {:?});",
        DIRECTION[MEMORY]
    );
    Plan { declarations: inner(call, is_forward, 1.0), statements, expected: second(derivatives) }
}

/// Both orders give the Hessian of the seeded outputs, times the direction.
fn reverse_over(call: &Call, is_forward: bool, truth: &Truth) -> Plan {
    let direction = list(&DIRECTION[..MEMORY]);
    let statements = format!(
        "double shadow[] = {direction}, seeds[] = {direction}, second[{MEMORY}] = {{0}};
        double result = __enzyme_autodiff_nested((void *)inner, memory, second, shadow, seeds, inputs[{MEMORY}]);"
    );
    let declarations = inner(call, is_forward, if is_forward { 1.0 } else { DIRECTION[MEMORY] });
    Plan { declarations, statements, expected: second(adjoints(&curvature(truth), DIRECTION)) }
}

fn second(derivatives: Vector) -> Vec<(&'static str, Vec<f64>)> {
    vec![("second", derivatives[..MEMORY].to_vec()), ("&result", vec![derivatives[MEMORY]])]
}
