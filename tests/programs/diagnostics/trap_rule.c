// flags: --enzyme-trap-nan
// levels: -O0 -O2
// expect-abort: trap_rule.c:13:
// expect-abort: error: the rule `reverse` for `root` gives a derivative that is NaN or infinite
#include <enzyme/enzyme.h>
#include <math.h>

typedef struct {
  void *tape;
  double value;
} Half;
static double root(double x) { return sqrt(x); }
static double reverse(double x, double seed, void *tape) { return seed / (2 * sqrt(x)); }
static Half augmented(double x) { return (Half){0, sqrt(x)}; }
void *__enzyme_register_gradient_root[] = {root, augmented, reverse};

static double f(double x) { return 3 * root(x); }

int main(void) { __enzyme_autodiff(f, 0.0); }
