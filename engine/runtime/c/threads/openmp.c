/* The source location that the runtime gives to libomp, for calls that stand nowhere in the user's code. */

#include "threads/openmp.h"

Place nowhere = {{0, 2, 0, 0}, ";unknown;unknown;0;0;;"};
