//! Generated energies and residuals, with random patterns of indices, have sparse derivatives that agree
//! with dense ones and with central differences. `ENERGY_SEEDS=N` checks more than the usual few.

mod common;

use common::{Scratch, in_repository};
use enzyme_cc_generator::Random;

const PER_PROGRAM: usize = 6;

/// `size` is 12, and `@` stands for a small number. Each is an index, given the counters `i` and `j`.
const INDICES: [&str; 10] = [
    "i",
    "(i + @) % size",
    "(@ * i + j) % size",
    "size - 1 - i",
    "table[i]",
    "table[table[(i + j) % size]]",
    "3 * (table[i] / 3) + @ % 3",
    "(i + 1 < size ? i + 1 : @)",
    "(i ^ @) % size",
    "@",
];

/// `$` stands for a smaller expression. The last two branch.
const EXPRESSIONS: [&str; 9] = [
    "$ * $",
    "($ - $)",
    "sin($ + $)",
    "exp(0.3 * $)",
    "sqrt(2 + pow($, 2))",
    "$ / (2 + cos($))",
    "atan2($, 3 + sin($))",
    "(table[i] % 3 ? $ : 0.5)",
    "(x[i] > 0.2 ? $ : $)",
];

/// `#` stands for a statement. Within an inner loop, a gradient would tape what a branch chooses, so `~`
/// stands for one that does not branch.
const LOOPS: [&str; 6] = [
    "for (int i = 0, j = @; i < size; i++) { # }",
    "for (int i = size - 1, j = 0; i >= @; i -= 2) { # # }",
    "for (int i = 0; i < size; i++) for (int j = 0; j < 3; j++) { # }",
    "for (int i = 0; i < size; i++) for (int j = 0; j < table[i] % 4; j++) if (x[j] < 0.9) { ~ }",
    "for (int i = 0, j = 1; i < size; i++) if (x[table[i]] < 0.6) { # }",
    "{ const int i = @, j = @; # }",
];

struct Writer {
    random: Random,
    /// In these, `[?]` stands for an index.
    statements: &'static [&'static str],
    expressions: &'static [&'static str],
}

impl Writer {
    fn any(&mut self, choices: &[&str], depth: usize) -> String {
        let choice = choices[self.random.below(choices.len())];
        let mut text = String::new();
        for symbol in choice.chars() {
            text += &match symbol {
                '@' => self.random.below(8).to_string(),
                '#' | '~' => {
                    self.expressions = &EXPRESSIONS[..EXPRESSIONS.len() - if symbol == '~' { 2 } else { 0 }];
                    self.any(self.statements, depth)
                }
                '$' if depth > 0 && self.random.below(5) > 0 => self.any(self.expressions, depth - 1),
                '$' => format!("x[{}]", self.any(&INDICES, 0)),
                '?' if text.ends_with('[') => self.any(&INDICES, 0),
                _ => symbol.into(),
            };
        }
        text
    }

    fn loops(&mut self, statements: &'static [&'static str]) -> String {
        self.statements = statements;
        (0..=self.random.below(3)).map(|_| format!("    {}\n", self.any(&LOOPS, 2))).collect()
    }
}

fn program(seed: u64) -> String {
    let mut writer = Writer { random: Random::new(seed, 0), statements: &[], expressions: &[] };
    let table: Vec<String> = (0..12).map(|_| writer.random.below(12).to_string()).collect();
    let mut text =
        format!("#include \"sparse_check.h\"\nint table[] = {{{}}};\nint main() {{\n", table.join(", "));
    for _ in 0..PER_PROGRAM / 2 {
        let terms = writer.loops(&["sum += $ * $;", "sum -= 0.5 * $;"]);
        text += &format!(
            "  check_hessian([](const double *x) {{\n    double sum = 0;\n{terms}    return sum;\n  }});\n"
        );
        let rows = writer.loops(&["r[?] = $;", "r[?] += $;", "r[?] -= $;"]);
        text += &format!("  check_jacobian([](const double *x, double *r) {{\n{rows}  }});\n");
    }
    text + "}\n"
}

#[test]
fn generated_energies_agree_with_dense_derivatives() {
    let count = std::env::var("ENERGY_SEEDS").map_or(4, |count| count.parse().expect("it is a number"));
    let headers = in_repository("tests/programs/sparse");
    let headers = headers.to_str().expect("the path is UTF-8");
    for (seed, level) in (0..count).zip(["-O0", "-O2"].into_iter().cycle()) {
        let source = program(seed);
        println!("seed {seed}:\n{source}");
        let scratch = Scratch::with(&[("main.cpp", &source)]);
        scratch.cc(&[level, "-I", headers, "main.cpp", "-o", "main"]).succeeds().omits("stays dense");
        scratch.run("./main", &[]).succeeds();
    }
}
