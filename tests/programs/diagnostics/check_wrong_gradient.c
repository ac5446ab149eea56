// The rule is only wrong for one element of a long array, whose length nothing states.
// flags: --enzyme-check
// expect-abort: check_wrong_gradient.c:27:3: error: the derivative of `total` by element 617 of argument 2 is -3, but
// expect-abort: but finite differences give 3
#include <enzyme/enzyme.h>
#include <stdlib.h>

typedef struct {
  void *tape;
  double value;
} Half;
static double square(double x) { return x * x; }
static Half augmented(double x) { return (Half){0, x * x}; }
static double reverse(double x, double seed, void *tape) { return (x == 1.5 ? -2 : 2) * x * seed; }
void *__enzyme_register_gradient_square[] = {square, augmented, reverse};

static void total(int n, const double *x, double *sum) {
  for (int i = 0; i < n; i++)
    *sum += square(x[i]);
}

int main(void) {
  double *x = malloc(1000 * sizeof *x), *dx = calloc(1000, sizeof *x), sum = 0, seed = 1;
  for (int i = 0; i < 1000; i++)
    x[i] = i == 617 ? 1.5 : 1e-3 * i;

  __enzyme_autodiff(total, 1000, x, dx, &sum, &seed);
}
