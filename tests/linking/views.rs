//! A function with views waits for the link as a whole.

use super::*;

/// Prints the sum of a Hessian's entries, and how many came. The energy is in another file.
const COLUMNS: &str = r#"#include <enzyme/enzyme.h>
#include <stdio.h>
double energy(long n, const double *x);
static double total;
static int count;
__attribute__((enzyme_sparse_accumulate)) static void add(double value) { total += value, count++; }
static double unit(long offset, long column) { return offset / 8 == column; }
static double zero(long offset) { return 0; }
static void accumulate(double value, long offset) { add(value); }
static void gradient(long n, const double *x, double *dx) { __enzyme_autodiff(energy, n, x, dx); }
static void hessian(long n, const double *x) {
  for (long column = 0; column < n; column++)
    __enzyme_fwddiff(gradient, n, x, __enzyme_todense(unit, accumulate, column), enzyme_dupnoneed, (double *)1,
                     __enzyme_todense(zero, accumulate));
}
int main(void) {
  hessian(3, (double[]){1, 2, 3});
  printf("%g %d\n", total, count);
}
"#;
const ENERGY: &str = "double g(double);
double energy(long n, const double *x) {
  double sum = 0;
  for (long i = 0; i < n; i++) sum += x[i] * g(x[i]);
  return sum;
}
";

#[test]
fn a_sparse_hessian_of_an_energy_in_other_files() {
    for level in ["-O0", "-O2"] {
        let scratch = compiled(&[("main.c", COLUMNS), ("f.c", ENERGY)], &[level, "--enzyme-auto-sparsity"]);
        assert_prints(&scratch, "main.o f.o g.o", "36 3\n");
    }
}

#[test]
fn views_are_resolved_again_for_an_annotation_in_another_file() {
    let whole = [COLUMNS, ENERGY, G].concat();
    let inactive = "double g(double);\nvoid *__enzyme_inactivefn_g = (void *)g;\n";
    let scratch = compiled(&[("main.c", &whole), ("g.c", inactive)], &["-O1"]);
    assert_prints(&scratch, "main.o", "36 9\n");
    assert_prints(&scratch, "main.o g.o", "0 9\n");
}

#[test]
fn a_derivative_goes_through_a_view_in_another_file() {
    let f = "double *__enzyme_todense(void *, ...);
        static double power(long offset, double x) { return offset ? x * x : x; }
        static void store(double value, long offset, double x) {}
        double f(double x) { const double *powers = __enzyme_todense(power, store, x); return powers[0] * powers[1]; }";
    assert_prints(&compiled(&[("f.c", f)], &[]), "main.o f.o", SLOPE);
}
