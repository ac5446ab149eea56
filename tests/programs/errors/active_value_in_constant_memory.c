// Scratch memory marked enzyme_const would lose the derivative. The error points at the store.
// expect-error: active_value_in_constant_memory.c:8
extern int enzyme_const;
double __enzyme_autodiff(void *, ...);

static double series(double x, double *scratch, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) scratch[i] = x * i;
  for (int i = 0; i < n; i++) total += scratch[i] * scratch[n - 1 - i];
  return total;
}

int main(int count, char **words) {
  double scratch[64];
  return __enzyme_autodiff((void *)series, 1.0, enzyme_const, scratch, count + 3) > 0;
}
