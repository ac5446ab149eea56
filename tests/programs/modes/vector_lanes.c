// Each lane of a vector request equals the request for that direction alone, which differences check.
#include "gradient_check.h"

enum { WIDTH = 5 };
extern int enzyme_width, enzyme_dupv;
typedef struct { double lane[WIDTH]; } Lanes;
Lanes __enzyme_fwddiff_lanes(void *, ...);
void __enzyme_autodiff_lanes(void *, ...);

#define CHECK_LANES(f)                                                                                     \
  CHECK_GRADIENT(f)                                                                                        \
  static __attribute__((constructor)) void check_lanes_of_##f(void) {                                      \
    for (int is_forward = 0; is_forward < 2; is_forward++) {                                               \
      double x[INPUT_COUNT], all[WIDTH][INPUT_COUNT], one[WIDTH][INPUT_COUNT];                             \
      for (int i = 0; i < WIDTH * INPUT_COUNT; i++)                                                        \
        all[i % WIDTH][i / WIDTH] = one[i % WIDTH][i / WIDTH] = sin(i);                                    \
      Lanes result = {0};                                                                                  \
      memcpy(x, check_point, sizeof x);                                                                    \
      if (is_forward)                                                                                      \
        result = __enzyme_fwddiff_lanes(f, enzyme_width, WIDTH, enzyme_dupv, sizeof x, x, all, INPUT_COUNT); \
      else                                                                                                 \
        __enzyme_autodiff_lanes(f, enzyme_width, WIDTH, enzyme_dupv, sizeof x, x, all, INPUT_COUNT);       \
      for (int lane = 0; lane < WIDTH; lane++) {                                                           \
        memcpy(x, check_point, sizeof x);                                                                  \
        const double alone = (is_forward ? forward_of_##f : reverse_of_##f)(x, one[lane], INPUT_COUNT);    \
        CHECK_CLOSE(result.lane[lane], is_forward ? alone : 0, 1e-6);                                      \
        for (int i = 0; i < INPUT_COUNT; i++)                                                              \
          CHECK_CLOSE(all[lane][i], one[lane][i], 1e-6);                                                   \
      }                                                                                                    \
    }                                                                                                      \
  }

static double halving(double *x, int n) { return n == 1 ? sin(*x) : halving(x, n / 2) * halving(x + n / 2, n - n / 2); }
CHECK_LANES(halving)

static double workspace[INPUT_COUNT];
static double through_heap_and_global(double *x, int n) {
  double *copy = malloc(n * sizeof *copy), sum = 0;
  memcpy(copy, x, n * sizeof *copy);
  for (int i = 0; i < n; i++)
    workspace[i] = x[i] = copy[i] > 0 ? exp(copy[n - 1 - i]) : copy[i] * copy[0];
  free(copy);
  for (int i = 0; i < n; i++)
    sum += workspace[i] * workspace[(i + 3) % n];
  return sum;
}
CHECK_LANES(through_heap_and_global)

static double *kept;
static double through_a_pointer_in_a_global(double *x, int n) {
  for (int i = 0; i < n; i++)
    kept[i] = x[i] * x[(i + 1) % n];
  return kept[n / 2] * kept[n - 1];
}
static __attribute__((constructor(101))) void allocate(void) { kept = malloc(INPUT_COUNT * sizeof *kept); }
CHECK_LANES(through_a_pointer_in_a_global)

int main(void) {}
