static int calls;

static double square(double x) { return x * x; }

double (*shape)(double) = square;

int count(void) { return calls; }

double cube(double x) {
  calls++;
  return x * shape(x);
}
