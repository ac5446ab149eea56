// flags: -fopenmp
// levels: -O0 -O2
// expect-error: tasks.c:12:
// expect-error: a derivative cannot follow tasks
double __enzyme_autodiff(void *, ...);

static double square(double x) {
  double y = 0;
#pragma omp parallel
#pragma omp single
  {
#pragma omp task shared(y)
    y = x * x;
  }
  return y;
}

int main(void) { return __enzyme_autodiff((void *)square, 1.0); }
