// Bytes that are loaded as an integer may be one, so only the running program can tell that these are not.
// expect-abort: bits_from_memory_fwddiff.c:10
// flags: -fno-strict-aliasing
double __enzyme_fwddiff(void *, ...);

static double rough_roots(double *x, int n) {
  for (int i = 0; i < n; i++)
    x[i] *= 2;
  for (long *bits = (long *)x; bits != (long *)x + n; bits++)
    *bits = *bits / 2 + 0x1ff8000000000000;
  return x[0];
}

int main(int one, char **words) {
  double x = 4, shadow = 1;
  return __enzyme_fwddiff((void *)rough_roots, &x, &shadow, one) > 0;
}
