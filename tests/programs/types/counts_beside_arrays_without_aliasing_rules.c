// flags: -fno-strict-aliasing
#include "counts_beside_arrays.h"
