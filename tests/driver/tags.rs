//! Which memory is tagged, the setting `shadows`, and what the remarks say of both.

use crate::common::Scratch;

/// Prints 108, the slope of x^4 at 3. The squares pass through a block that has no shadow.
const WORKSPACE: &str = r#"#include <stdio.h>
double __enzyme_autodiff(void *, ...);
extern int enzyme_const;
static double fourth(double x, double *work, int n) {
  for (int i = 0; i < n; i++) work[i] = x * x;
  return work[0] * work[n - 1];
}
int main(int n, char **arguments) {
  double work[4], shadow[4] = {0};
  printf("%g", __enzyme_autodiff((void *)fourth, 3.0, WORK, n + 3));
}
"#;
const WITH_A_SHADOW: &str = "-DWORK=work,shadow";

#[test]
fn memory_without_a_shadow_is_tagged_and_the_remarks_say_why() {
    let scratch = Scratch::with(&[("a.c", WORKSPACE)]);
    let built =
        scratch.cc(&["a.c", "-DWORK=enzyme_const,work", "-Rpass=enzyme", "--enzyme-report=page.html"]);
    let why = "the memory of argument 2 is tagged: active values pass through memory that has no shadow";
    built.succeeds().says("a.c:5:").says(why);
    assert!(scratch.text("page.html").contains("the memory of argument 2 is tagged"));
    assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, "108");
}

#[test]
fn proved_memory_is_tagged_only_on_request() {
    let scratch = Scratch::with(&[("a.c", WORKSPACE)]);
    scratch.cc(&["-c", "a.c", WITH_A_SHADOW, "-Rpass=enzyme"]).succeeds().omits("tagged");
    scratch.write("enzyme.toml", "shadows = 'tagged'");
    let built = scratch.cc(&["a.c", WITH_A_SHADOW, "-Rpass=enzyme"]);
    built.succeeds().says("is tagged: the setting `shadows` asks for that");
    assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, "108");
    let overruled = scratch.cc(&["-c", "a.c", WITH_A_SHADOW, "-Rpass=enzyme", "--enzyme-shadows=auto"]);
    overruled.succeeds().omits("tagged");
}

#[test]
fn another_choice_of_shadows_is_refused() {
    let scratch = Scratch::with(&[("a.c", WORKSPACE)]);
    scratch.cc(&["a.c", WITH_A_SHADOW, "--enzyme-shadows=taged"]).refuses().says("auto").says("tagged");
    scratch.write("enzyme.toml", "shadows = 'all'");
    scratch.cc(&["a.c", WITH_A_SHADOW]).refuses().says("enzyme.toml:1:11: error: ").says("tagged");
}

/// Every block may lead to every other, so the sets of targets outgrow the analysis's budget.
fn tangle(blocks: usize) -> String {
    let make = |i| format!("  nodes[{i}] = malloc(sizeof(Node)), nodes[{i}]->value = x * {i};\n");
    let walk =
        |i| format!("  at = nodes[zero + {i}], at->next = nodes[zero + {i}], sum += at->next->value * x;\n");
    let body: String = (0..blocks).map(make).chain((0..blocks).map(walk)).collect();
    format!(
        "#include <stdio.h>
#include <stdlib.h>
double __enzyme_autodiff(void *, ...);
typedef struct Node {{ double value; struct Node *next; }} Node;
static volatile int zero;
static double f(double x) {{
  Node *nodes[{blocks}], *at;
  double sum = 0;
{body}  return sum;
}}
int main(void) {{ printf(\"%.0f\", __enzyme_autodiff((void *)f, 3.0)); }}"
    )
}

#[test]
fn a_program_too_large_to_analyse_is_tagged_whole() {
    let blocks = 250;
    let scratch = Scratch::with(&[("a.c", &tangle(blocks))]);
    scratch.cc(&["a.c", "-Rpass=enzyme"]).succeeds().says("all memory is tagged: the program is too large");
    assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, (3 * blocks * (blocks - 1)).to_string());
}
