// Under the sanitizers, derivatives are right, touch only their own memory, and leak nothing: neither
// on the way back, nor when an exception leaves the request.
// flags: -fsanitize=address,undefined -fno-sanitize-recover=all
#include <cmath>
#include "check.h"

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

struct Item {
  double value;
  ~Item() { value = 0; }
};

struct Items {
  Item *all;
  ~Items() { delete[] all; }
};

static double chain(double x, int count) {
  const Items items{new Item[count]};
  double *grown = nullptr;
  for (int i = 0; i < count; i++) {
    items.all[i].value = std::sin(i ? items.all[i - 1].value * x : x);
    grown = (double *)realloc(grown, (i + 1) * sizeof *grown);
    grown[i] = items.all[i].value * x;
  }
  const double result = grown[0] * grown[count - 1];
  free(grown);
  if (count > 5)
    throw count;
  return result;
}

int main() {
  double x = 0.7;
  const double want = CENTRAL_DIFFERENCE(chain(x, 5), x);
  CHECK_CLOSE(__enzyme_autodiff((void *)chain, x, 5), want, 1e-7);
  CHECK_CLOSE(__enzyme_fwddiff((void *)chain, x, 1.0, 5), want, 1e-7);
  try {
    __enzyme_autodiff((void *)chain, x, 6);
  } catch (int count) {
    return count - 6;
  }
  return 1;
}
