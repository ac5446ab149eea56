// Sums are fused with their reverse sweeps, and their near misses are not. Each is asked for with and
// without its value, which decides where a fused loop runs.
#include "gradient_check.h"

#define CHECK_BOTH(f)                                                     \
  CHECK_GRADIENT(f)                                                       \
  static __attribute__((constructor)) void check_without_value_##f(void) { \
    double x[2][INPUT_COUNT], dx[2][INPUT_COUNT] = {{0}};                 \
    memcpy(x[0], check_point, sizeof x[0]);                               \
    memcpy(x[1], check_point, sizeof x[1]);                               \
    reverse_of_##f(x[0], dx[0], check_input_count);                       \
    __enzyme_autodiff(f, x[1], dx[1], check_input_count);                 \
    for (int i = 0; i < INPUT_COUNT; i++) {                               \
      CHECK_CLOSE(dx[1][i], dx[0][i], 1e-12);                             \
      CHECK(x[0][i] == x[1][i]);                                          \
    }                                                                     \
  }

// `before` fills the scratch buffer, and `after` follows the loop.
#define SUM(f, before, after)                                  \
  static double f(double *x, int n) {                          \
    double *scratch = malloc(n * sizeof *scratch), sum = x[0]; \
    unsigned state = 1;                                        \
    for (int j = 0; j < n; j++)                                \
      scratch[j] = x[j] * x[1];                                \
    for (int i = 0; i < n; i++) {                              \
      state = state * 5 + 3;                                   \
      before;                                                  \
      for (int j = 0; j < n; j++)                              \
        sum += sin(scratch[j] * x[state % n]);                 \
    }                                                          \
    after;                                                     \
    free(scratch);                                             \
    return sum;                                                \
  }                                                            \
  CHECK_BOTH(f)

#define DEFINE(from, to) for (int j = from; j < to; j++) scratch[j] = x[i] * x[j]
#define UPDATE(from, to) for (int j = from; j < to; j++) scratch[j] += x[j] * x[i]

SUM(plain, , )
SUM(private_scratch, DEFINE(0, n), )
SUM(updated_scratch, DEFINE(0, n); UPDATE(i, n), )
SUM(partly_defined, DEFINE(2, n - 1), )
SUM(scaled, DEFINE(0, n), sum = sum * x[2] / n + x[3])
SUM(within_a_function, DEFINE(0, n), sum = sum * sum)
SUM(chosen, DEFINE(0, n), sum = x[1] > 0 ? sum : 2 * sum)
SUM(input_overwritten, DEFINE(0, n), x[2] = x[1] * x[4])
SUM(inputs_overwritten, DEFINE(0, n), for (int j = 1; j < n; j++) x[j] *= x[j - 1])
SUM(two_in_a_row, DEFINE(0, n), for (int j = 0; j < n; j++) sum += cos(x[j] * x[0]))

SUM(scratch_read_later, DEFINE(0, n), sum += scratch[1])
SUM(only_updated, UPDATE(0, n), )
SUM(updated_beyond, DEFINE(0, n - 1); UPDATE(0, n), )
SUM(updated_before, DEFINE(1, n); UPDATE(0, n), )
SUM(shrinking_definition, DEFINE(i, n), )
SUM(sometimes_defined, if (x[i] > 0) DEFINE(0, n), )
SUM(moving_definition, scratch[n - 1 - i] = x[i] * x[2], )
SUM(read_first, sum += scratch[0] * x[i]; DEFINE(0, n), )
SUM(decaying, sum *= 0.5, )
SUM(feeding_back, scratch[0] = sum, )
SUM(sometimes_reset, sum = x[i] > 1.5 ? 0 : sum, )
SUM(writes_its_input, x[i] *= x[0], )

int main(void) {}
