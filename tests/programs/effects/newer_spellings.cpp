// Named shadows, functions that are like a cast or like `free`, and the signs of integers.
#include "check.h"
#include <cstdint>

double __enzyme_autodiff(void *, ...);
template <class... Arguments> double __enzyme_fwddiff(Arguments...);

struct Material {
  double stiffness, damping;
};
Material material_gradient;
[[enzyme::shadow(material_gradient)]] Material material = {4, 5};

static double energy(double x) { return material.stiffness * x * x + material.damping * x; }

__attribute__((enzyme_function_like("__dynamic_cast"))) static double *second(double *block, int &uses) { return uses++, block + 1; }
__attribute__((enzyme_function_like("malloc"))) static void *obtain(size_t size, int) { return malloc(size); }
__attribute__((enzyme_function_like("free"))) static void release(void *block, int) { free(block); }

static double managed(double x) {
  int uses = 0;
  double *block = static_cast<double *>(obtain(16, 0));
  block[0] = 0, block[1] = x * x;
  const double result = *second(block, uses) * block[1] * uses;
  release(block, 0);
  return result;
}

static double scaled(double x, int64_t factor) { return x * factor; }
template <class Integer> static double slope_for(Integer factor) { return __enzyme_autodiff((void *)scaled, 1.0, factor); }

int main() {
  CHECK_CLOSE(__enzyme_autodiff((void *)energy, 3.0), 29, 0);
  CHECK(material_gradient.stiffness == 9 && material_gradient.damping == 3);
  material_gradient = {1, 0};
  CHECK_CLOSE(__enzyme_fwddiff(energy, 3.0, 0.0), 9, 0);
  CHECK_CLOSE(__enzyme_autodiff((void *)managed, 2.0), 32, 0);
  CHECK(slope_for(-1) == -1 && slope_for(0xffffffffu) == 4294967295.0);
  CHECK([] { return __enzyme_fwddiff(scaled, 1.0, 1.0, 0x80000000u); }() == 2147483648.0);
}
