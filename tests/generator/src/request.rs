//! The kinds of request, each as a C function that makes it and compares every result with the oracle's.
//!
//! A new kind is a row of [`DERIVATIVES`] and a function that gives its [`Plan`].

use crate::oracle::{MEMORY, SIZE, Truth, Vector};

/// Tangents of the inputs, or seeds of the memory. None is zero, which proves that adjoints accumulate.
const DIRECTION: Vector = [0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25, 1.5];

#[derive(Clone, Copy)]
pub struct Request {
    pub name: &'static str,
    plan: fn(&Call, &Truth) -> Plan,
}

pub const DERIVATIVES: [Request; 2] =
    [Request { name: "forward", plan: forward }, Request { name: "reverse", plan: reverse }];
/// A plain call, which any compiler can build.
pub const PRIMAL: Request = Request { name: "primal", plan: primal };

/// What the requests of one program have in common.
pub struct Call {
    pub target: String,
    /// `y - x`.
    pub offset: usize,
    /// The function's value is asked for too. Without it, more of the primal is dead.
    pub wants_value: bool,
    /// The request is first made so that an exception leaves it.
    pub also_fails: bool,
}

struct Plan {
    /// At the top level.
    declarations: String,
    /// Statements that may use the array `memory` and the globals `inputs`, `constants` and `count`.
    statements: String,
    /// The addresses of results, and what they must hold afterwards. `memory` is checked in any case.
    expected: Vec<(&'static str, Vec<f64>)>,
}

impl Request {
    /// Defines `check_NAME`.
    pub fn source(&self, call: &Call, truth: &Truth) -> String {
        let Plan { declarations, statements, mut expected } = (self.plan)(call, truth);
        expected.insert(0, ("memory", truth.outputs[..MEMORY].to_vec()));
        let name = self.name;
        let mut text = format!(
            "{declarations}
            static void check_{name}(void) {{
              double memory[{MEMORY}];
              memcpy(memory, inputs, sizeof memory);
              effects = 0;
              {statements}
              double effects_seen = effects;\n"
        );
        expected.push(("&effects_seen", vec![truth.effects]));
        for (position, (address, values)) in expected.iter().enumerate() {
            let (what, count) = (address.trim_start_matches('&'), values.len());
            text += &format!("static const double want{position}[] = {};\n", list(values));
            text += &format!("check(\"{name}: {what}\", {address}, want{position}, {count});\n");
        }
        text + "}\n"
    }

    /// Statements for `main`.
    pub fn invocation(&self, call: &Call) -> String {
        let check = format!("check_{}();\n", self.name);
        if !call.also_fails {
            return check;
        }
        format!(
            "failing = 1;
            try {{
              {check}
              wrong = printf(\"WRONG {}: no exception\\n\");
            }} catch (Failure &) {{
            }}
            failing = 0;
            {check}",
            self.name
        )
    }
}

pub fn list(values: &[f64]) -> String {
    format!("{{{}}}", values.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>().join(", "))
}

fn primal(Call { target, offset, .. }: &Call, truth: &Truth) -> Plan {
    Plan {
        declarations: String::new(),
        statements: format!(
            "double value = {target}(memory, memory + {offset}, constants, inputs[{MEMORY}], count);"
        ),
        expected: vec![("&value", vec![truth.outputs[MEMORY]])],
    }
}

fn forward(call: &Call, truth: &Truth) -> Plan {
    let tangent =
        |output: usize| (0..SIZE).map(|input| truth.jacobian[input][output] * DIRECTION[input]).sum();
    let scalar = format!("enzyme_dup, inputs[{MEMORY}], {:?}", DIRECTION[MEMORY]);
    first_order("__enzyme_fwddiff", &scalar, std::array::from_fn(tangent), call, truth)
}

fn reverse(call: &Call, truth: &Truth) -> Plan {
    let seed = |output: usize| if output == MEMORY { 1.0 } else { DIRECTION[output] };
    let adjoint = |input: usize| (0..SIZE).map(|output| truth.jacobian[input][output] * seed(output)).sum();
    let scalar = format!("enzyme_out, inputs[{MEMORY}]");
    first_order("__enzyme_autodiff", &scalar, std::array::from_fn(adjoint), call, truth)
}

/// `derivatives` are what the shadow ends with, and then what the request returns.
fn first_order(entry: &str, scalar: &str, derivatives: Vector, call: &Call, truth: &Truth) -> Plan {
    let Call { target, offset, .. } = call;
    let mut expected = vec![("shadow", derivatives[..MEMORY].to_vec())];
    let (result, marker) = if call.wants_value {
        expected.push(("&result.value", vec![truth.outputs[MEMORY]]));
        expected.push(("&result.derivative", vec![derivatives[MEMORY]]));
        ("struct both", "enzyme_primal_return, ")
    } else {
        expected.push(("&result", vec![derivatives[MEMORY]]));
        ("double", "")
    };
    let statements = format!(
        "double shadow[] = {};
        {result} result = {entry}((void *){target}, {marker}enzyme_dup, memory, shadow, \
        enzyme_dup, memory + {offset}, shadow + {offset}, enzyme_const, constants, {scalar}, count);",
        list(&DIRECTION[..MEMORY])
    );
    Plan { declarations: format!("{result} {entry}(void *, ...);"), statements, expected }
}
