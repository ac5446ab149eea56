// Tangents stay in registers only while no store can meet them. Each kernel runs with its output apart
// from its input, and at each overlap.
#include "gradient_check.h"

static volatile int shift;

#define KERNEL(f, statement)                                                 \
  static NOINLINE void kernel_##f(double *out, const double *in, int n) {    \
    for (int i = 1; i < n - 1; i++)                                          \
      statement;                                                             \
  }                                                                          \
  static double f(double *x, int n) {                                        \
    double all[4 * INPUT_COUNT], sum = 0;                                    \
    for (int i = 0; i < 4 * n; i++)                                          \
      all[i] = x[i % n] + 0.01 * i;                                          \
    kernel_##f(all + shift, all + 12, n);                                    \
    for (int i = 0; i < 4 * n; i++)                                          \
      sum += sin(all[i] + i);                                                \
    return sum;                                                              \
  }                                                                          \
  CHECK_GRADIENT(f)                                                          \
  static __attribute__((constructor)) void check_every_shift_of_##f(void) {  \
    for (shift = 0; shift <= 3 * INPUT_COUNT; shift++)                       \
      check_##f();                                                           \
    shift = 0;                                                               \
  }

KERNEL(three_points, out[i] = in[i - 1] * in[i + 1] - in[i])
KERNEL(with_a_gap, out[i] = in[i - 1] * in[i + 3])
KERNEL(backwards, out[n - i] = in[n - i - 1] * sin(in[n - i + 1]))
KERNEL(every_other, out[i] = in[2 * i - 2] * in[2 * i] + in[2 * i - 1])
KERNEL(in_place, out[i] = out[i - 1] * sin(out[i + 1]) + in[i])
KERNEL(conditional, if (in[i] > 0) out[i] = in[i - 1] * in[i + 1])
KERNEL(fixed_factor, out[i] += in[3] * in[i])
KERNEL(fixed_sum, out[0] += sin(in[i] * out[0]))
KERNEL(against_the_first, (out[0] += 0.1 * out[i], out[i] -= 0.1 * out[0] * in[i]))
KERNEL(across_the_middle, (out[3] += 0.1 * out[i], out[i] -= 0.1 * out[3] * in[i]))
KERNEL(scattered, out[i * i % n] += in[2] * in[i - 1] * in[i])

int main(void) {}
