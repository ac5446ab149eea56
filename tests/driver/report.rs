//! The page of `--enzyme-report`, and the same facts as remarks.

use crate::common::{DRIVER, Outcome, Scratch};
use crate::{CUBE, NO_BODY, SQUARE_IN_PLACE};

const MODEL: &str = r#"#include <math.h>
void __enzyme_autodiff(void *, ...);
double model(const double *x, double *y, double scale, int n) {
  double sum = 0; // </pre><script>alert("a & b")</script><!--section
  double half = scale / 2;
  for (int i = 0; i < n; i++)
    y[i] = y[i] * y[i];
  for (int i = 0; i < n; i++)
    sum += sin(x[i]) * half;
  return sum;
}
extern int enzyme_const;
void gradient(double *x, double *dx, double *y, double *dy, int n) {
  __enzyme_autodiff(model, x, dx, y, dy, enzyme_const, 2.0 * n, n);
}
"#;

const OTHERS: &str = "#include <enzyme/enzyme.h>
static double product(double y, const double *x, int n) {
  for (int i = 0; i < n; i++)
    y *= x[i];
  return y;
}
static double march(double y, int n) {
  for (int t = 0; t < n; t++) __enzyme_checkpoint(4), y = y * y;
  return y;
}
static void squares(const double *x, double *y, long n) { for (long i = 0; i < n; i++) y[i] = x[i] * x[i]; }
__attribute__((enzyme_sparse_accumulate)) void add(long row, long column, double value);
static double unit(long offset, long column) { return offset / 8 == column; }
static double zero(long offset, long column) { return 0; }
static void drop(double value, long offset, long column) {}
static void sink(double value, long offset, long column) { if (value != 0) add(offset / 8, column, value); }
double slopes(double *x, double *dx, int n) { return __enzyme_autodiff(product, 1.0, x, dx, n) + __enzyme_autodiff(march, 1.0, n); }
void jacobian(const double *x, long n) {
  for (long c = 0; c < n; c++)
    __enzyme_fwddiff(squares, x, __enzyme_todense(unit, drop, c), enzyme_dupnoneed, x + n, __enzyme_todense(zero, sink, c), n);
}
";

const MIX: &str = "void __enzyme_autodiff(void *, ...);
static void mix(double *x, double *y, const double *restrict scale, const int *from, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    y[i] = x[from[i]] * x[i];
    y[i] *= scale[0];
  }
}
void gradient(double *x, double *dx, double *y, double *dy, double *s, double *restrict ds, int *from, int n) {
  __enzyme_autodiff(mix, x, dx, y, dy, s, ds, from, from, n);
}
";

fn tells(remarks: &Outcome, line: &str, fact: &str) -> bool {
    remarks.stderr.lines().any(|remark| remark.starts_with(&format!("{line}:")) && remark.contains(fact))
}

fn row(page: &str, line: u32) -> &str {
    page.lines().find(|row| row.contains(&format!("<th>{line}</th>"))).expect("the line is shown")
}

#[test]
fn the_page_and_the_remarks_say_the_same() {
    let scratch = Scratch::with(&[("<b>.c", MODEL)]);
    let remarks = scratch.cc(&["-c", "<b>.c", "--enzyme-report=page.html", "-Rpass=enzyme"]).succeeds();
    let page = scratch.text("page.html");
    for (line, what, why) in [
        (5, "inactive", "no active value flows into it"),
        (7, "taping 8 bytes for each iteration of a loop at depth 1", "the memory is overwritten"),
        (8, "the loop is fused", "it only adds to sums"),
        (9, "active", "it depends on an input"),
    ] {
        assert!(row(&page, line).contains(&format!("<b>{what}</b>: {why}")), "{page}");
        assert!(tells(&remarks, &format!("<b>.c:{line}"), what), "{remarks}");
    }
    assert_eq!(page.matches("<li ").count(), remarks.stderr.matches("remark: ").count(), "{remarks}");
    assert!(
        row(&page, 4).contains("&lt;script&gt;alert(&quot;a &amp; b&quot;)") && page.contains("&lt;b&gt;.c")
    );
    assert!(!["<script", "src=", "href=", "url("].iter().any(|outside| page.contains(outside)));
}

#[test]
fn recomputing_and_other_loops_are_told() {
    let scratch = Scratch::with(&[("others.c", OTHERS)]);
    let remarks = scratch.cc(&["-c", "others.c", "--enzyme-auto-sparsity", "-Rpass=enzyme"]).succeeds();
    for (line, fact) in [
        (3, "the loop is not fused: its iterations hand on more than sums"),
        (4, "loaded again in the reverse sweep: the memory still holds it"),
        (8, "the loop is reversed from snapshots"),
        (19, "the loop over columns is sparse"),
    ] {
        assert!(tells(&remarks, &format!("others.c:{line}"), fact), "{fact}\n{remarks}");
    }
}

#[test]
fn atomic_adjoints_are_told() {
    let scratch = Scratch::with(&[("mix.c", MIX)]);
    let remarks = scratch.cc(&["-c", "-fopenmp", "mix.c", "-Rpass=enzyme"]).succeeds();
    assert!(tells(&remarks, "mix.c:5", "the adjoint is added atomically: other threads"), "{remarks}");
    assert!(tells(&remarks, "mix.c:6", "each thread sums this adjoint apart"), "{remarks}");
}

#[test]
fn compilations_share_a_page_and_replace_their_parts() {
    let names: Vec<String> = (0..6).map(|number| format!("src/part{number}.c")).collect();
    let scratch = Scratch::with(&[("enzyme.toml", "report = 'page.html'")]);
    names.iter().for_each(|name| scratch.write(name, SQUARE_IN_PLACE));
    let start = |name| scratch.command(DRIVER).args(["-c", name]).spawn().expect("it starts");
    for mut child in names.iter().map(|name| start(&**name)).collect::<Vec<_>>() {
        assert!(child.wait().expect("it ends").success());
    }
    assert_eq!(scratch.text("page.html").matches("<section>").count(), 6);
    scratch.write(&names[0], CUBE);
    scratch.write(&names[1], "int nothing;");
    scratch.cc(&["-c", &names[0], &names[1]]).succeeds();
    let page = scratch.text("page.html");
    assert_eq!([page.matches("<section>").count(), page.matches("<code>cube</code>").count()], [5, 1]);
}

#[test]
fn a_link_tells_of_its_own_derivatives() {
    let scratch =
        Scratch::with(&[("main.c", NO_BODY), ("mystery.c", "double mystery(double x) { return x * x; }")]);
    let linked = scratch.cc(&["main.c", "mystery.c", "--enzyme-report=page.html", "-Rpass=enzyme"]);
    linked.succeeds().says("mystery.c:1:37: remark: active");
    assert!(scratch.text("page.html").contains("<pre>double mystery(double x) { return x * x; }</pre>"));
}

#[test]
fn a_page_that_cannot_be_written_fails_the_build() {
    let scratch = crate::with_cube();
    let failed = scratch.cc(&["-c", "cube.c", "--enzyme-report=absent/page.html"]);
    failed.refuses().says("cannot write the report absent/page.html");
    scratch.cc(&["-c", "cube.c", "--enzyme-report=cube.c"]).refuses().says("is not a report");
    assert_eq!((scratch.files(), scratch.text("cube.c")), (vec!["cube.c".into()], CUBE.into()));
}

#[test]
fn the_page_changes_no_code() {
    let scratch = Scratch::with(&[("model.c", MODEL)]);
    scratch.cc(&["-O2", "-c", "model.c", "-o", "without.o"]).succeeds();
    scratch.cc(&["-O2", "-c", "model.c", "--enzyme-report=page.html"]).succeeds();
    assert!(scratch.bytes("model.o") == scratch.bytes("without.o"));
}

#[test]
fn checks_and_traps_travel_with_an_object_and_leave_nothing_when_off() {
    let body = "#include <math.h>\ndouble mystery(double x) { return acos(x / 2); }";
    let scratch = Scratch::with(&[("main.c", NO_BODY), ("mystery.c", body)]);
    let build = |flag| {
        scratch.cc(&["-c", "main.c", flag]).succeeds();
        scratch.cc(&["main.o", "mystery.c", "-lm"]).succeeds();
        scratch.run("./a.out", &[])
    };
    build("--enzyme-trap-nan").says("mystery.c:2:35: error: the derivative of `acos`");
    build("--enzyme-check").says("main.c:4:25: warning: cannot check the derivative of `f` near argument 1");
    build("-O0").succeeds().says_nothing();
    scratch.run("nm", &["a.out"]).says("f.gradient").omits("passive_check").omits("stop_at");
}
