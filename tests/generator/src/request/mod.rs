//! The kinds of request, each as a C function that makes it and compares every result with the oracle's.
//!
//! A new kind is a row of [`FURTHER`] and a function that gives its [`Plan`].

mod modes;

use crate::catalogue::{IN_PARTS, SINGLE_PRECISION, STEADY_STATES, TASKS, THREADS};
use crate::oracle::{CURVATURE_TOLERANCE, DIRECTION, MEMORY, SIZE, Truth, Vector};
use crate::print::Target;
use crate::tree::Program;

#[derive(Clone, Copy)]
pub struct Request {
    pub name: &'static str,
    plan: fn(&Call, &Truth) -> Plan,
}

/// Every program has these.
const BASIC: [Request; 2] =
    [Request { name: "forward", plan: forward }, Request { name: "reverse", plan: reverse }];
/// Its seed gives a program one of these too.
const FURTHER: [Request; 7] = [
    Request { name: "vector_forward", plan: modes::vector_forward },
    Request { name: "vector_reverse", plan: modes::vector_reverse },
    Request { name: "split", plan: modes::split },
    Request { name: "forward_over_reverse", plan: modes::forward_over_reverse },
    Request { name: "reverse_over_forward", plan: modes::reverse_over_forward },
    Request { name: "reverse_over_reverse", plan: modes::reverse_over_reverse },
    Request { name: "forward_over_forward", plan: modes::forward_over_forward },
];
/// A plain call, which any compiler can build.
pub const PRIMAL: Request = Request { name: "primal", plan: primal };

pub fn chosen_for(program: &Program, truth: &Truth) -> Vec<Request> {
    let can_nest =
        truth.curvature.is_some() && !program.uses_any(&SINGLE_PRECISION) && !program.uses_any(&IN_PARTS);
    let fits = |request: &&Request| {
        let obstacles = [
            request.is_nested() && !can_nest,
            program.uses_any(&THREADS) && !request.name.starts_with("vector"),
            program.uses(TASKS) && request.name == "split",
            program.uses(STEADY_STATES) && request.name.starts_with("reverse_over"),
        ];
        !obstacles.contains(&true)
    };
    let further: Vec<&Request> = FURTHER.iter().filter(fits).collect();
    BASIC.into_iter().chain([*further[(program.seed / 3) as usize % further.len()]]).collect()
}

/// What the requests of one program have in common.
pub struct Call {
    pub target: Target,
    /// `y - x`.
    pub offset: usize,
    /// The function's value is asked for too. Without it, more of the primal is dead.
    pub wants_value: bool,
    pub tolerance: f64,
    /// The request is first made so that an exception leaves it.
    pub also_fails: bool,
}

impl Call {
    /// The operands that follow the scalar: the integer, and any further arguments.
    fn last_operands(&self) -> String {
        let further =
            self.target.further_arguments.iter().map(|argument| format!(", enzyme_const, {argument}"));
        format!("count{}", further.collect::<String>())
    }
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
    fn is_nested(&self) -> bool {
        self.name.contains("_over_")
    }

    /// Defines `check_NAME`.
    pub fn source(&self, call: &Call, truth: &Truth) -> String {
        let Plan { declarations, statements, mut expected } = (self.plan)(call, truth);
        expected.insert(0, ("memory", truth.outputs[..MEMORY].to_vec()));
        let (name, tolerance) =
            (self.name, if self.is_nested() { CURVATURE_TOLERANCE } else { call.tolerance });
        // A nested request has them in its inner function.
        let locals = if self.is_nested() { "" } else { &call.target.locals };
        let mut text = format!(
            "{declarations}
            static void check_{name}(void) {{
              double memory[{MEMORY}];
              memcpy(memory, inputs, sizeof memory);
              effects = 0;
              {locals}{statements}
              double effects_seen = effects;\n"
        );
        expected.push(("&effects_seen", vec![truth.effects]));
        for (address, values) in &expected {
            let (what, values) = (address.trim_start_matches('&'), list(values));
            let values = values.trim_matches(['{', '}']);
            text += &format!("EXPECT(\"{name}: {what}\", {address}, {tolerance:e}, {values})\n");
        }
        text + "}\n"
    }

    /// Statements for `main`.
    pub fn invocation(&self, call: &Call) -> String {
        let Target { set_up, tear_down, .. } = &call.target;
        let check = format!("check_{}();\n", self.name);
        if !call.also_fails {
            return format!("{set_up}{check}{tear_down}");
        }
        format!(
            "failing = 1;
            {set_up}try {{
              {check}
              wrong = printf(\"WRONG {}: no exception\\n\");
            }} catch (Failure &) {{
            }}
            {tear_down}failing = 0;
            {set_up}{check}{tear_down}",
            self.name
        )
    }
}

pub fn list(values: &[f64]) -> String {
    format!("{{{}}}", values.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>().join(", "))
}

fn primal(Call { target, offset, .. }: &Call, truth: &Truth) -> Plan {
    let usual = format!("memory, memory + {offset}, constants, inputs[{MEMORY}], count");
    Plan {
        declarations: String::new(),
        statements: format!("double value = {};", target.call(&usual)),
        expected: vec![("&value", vec![truth.outputs[MEMORY]])],
    }
}

fn tangents(jacobian: &[Vector; SIZE], direction: Vector) -> Vector {
    std::array::from_fn(|output| (0..SIZE).map(|input| jacobian[input][output] * direction[input]).sum())
}

/// The result's seed is always 1.
fn adjoints(jacobian: &[Vector; SIZE], mut seeds: Vector) -> Vector {
    seeds[MEMORY] = 1.0;
    jacobian.map(|row| row.iter().zip(seeds).map(|(partial, seed)| partial * seed).sum())
}

fn forward(call: &Call, truth: &Truth) -> Plan {
    let scalar = format!("enzyme_dup, inputs[{MEMORY}], {:?}", DIRECTION[MEMORY]);
    first_order("__enzyme_fwddiff", &scalar, tangents(&truth.jacobian, DIRECTION), call, truth)
}

fn reverse(call: &Call, truth: &Truth) -> Plan {
    let scalar = format!("enzyme_out, inputs[{MEMORY}]");
    first_order("__enzyme_autodiff", &scalar, adjoints(&truth.jacobian, DIRECTION), call, truth)
}

/// `derivatives` are what the shadow ends with, and then what the request returns.
fn first_order(entry: &str, scalar: &str, derivatives: Vector, call: &Call, truth: &Truth) -> Plan {
    let (target, offset, last) = (&call.target.function, call.offset, call.last_operands());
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
        enzyme_dup, memory + {offset}, shadow + {offset}, enzyme_const, constants, {scalar}, {last});",
        list(&DIRECTION[..MEMORY])
    );
    Plan { declarations: format!("{result} {entry}(void *, ...);"), statements, expected }
}
