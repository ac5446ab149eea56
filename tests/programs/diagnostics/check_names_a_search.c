// A root that is found by bisection has no slope along the path taken.
// flags: --enzyme-check
// expect-abort: check_names_a_search.c:10:25: note: the sides of this comparison close in on each other
double __enzyme_autodiff(void *, ...);

static double root(double c) {
  double low = 0, high = 4;
  for (int step = 0; step < 45; step++) {
    const double middle = (low + high) / 2;
    if (middle * middle < c)
      low = middle;
    else
      high = middle;
  }
  return low;
}

int main(void) { __enzyme_autodiff((void *)root, 2.0); }
