// expect-error: the rule `backwards` for `f` has the wrong signature
// expect-error: expected `double (double, double, void *)`
double __enzyme_autodiff(void *, ...);

typedef struct { void *tape; double value; } Augmented;
static double f(double x) { return x * x; }
static Augmented forwards(double x) { return (Augmented){0, f(x)}; }
static double backwards(double *x, void *tape) { return 2 * *x; }
void *__enzyme_register_gradient_f[] = {f, forwards, backwards};

int main(void) { return __enzyme_autodiff(f, 1.0); }
