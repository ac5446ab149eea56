#include "counts_beside_arrays.h"
