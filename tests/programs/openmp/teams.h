/* Repeats the checks of `gradient_check.h` for several sizes of team. `REPEATS` in the environment says how often. */
#include "gradient_check.h"
#include <omp.h>

#define CHECK_IN_TEAMS(f)                                                                             \
  CHECK_GRADIENT(f)                                                                                   \
  static __attribute__((constructor)) void check_teams_of_##f(void) {                                 \
    for (int round = 0; round < 3 * atoi(getenv("REPEATS") ?: "2"); round++) {                        \
      omp_set_num_threads(round % 3 == 2 ? 8 : 1 + round % 3);                                        \
      check_##f();                                                                                    \
    }                                                                                                 \
  }
