// Each call of the rule overwrites what the reverse half of the one before will read.
// expect-abort: reads memory that is overwritten or gone by then
void __enzyme_autodiff(void *, ...);

static void square(double *x, int n) {
  for (int i = 0; i < n; i++)
    x[i] *= x[i];
}
static void *first(double *x, double *dx, int n) { return square(x, n), (void *)0; }
static void back(double *x, double *dx, int n, void *tape) {
  for (int i = 0; i < n; i++)
    dx[i] *= 2 * __builtin_sqrt(x[i]);
}
void *__enzyme_register_gradient_square[] = {square, first, back};

static void twice(double *x, int n) { square(x, n), square(x, n); }

int main(void) {
  _Alignas(16) double x[3] = {0, 3, 2}, dx[3] = {0, 1, 1};
  __enzyme_autodiff((void *)twice, x + 1, dx + 1, 2);
}
