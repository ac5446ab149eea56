// The complex numbers of libstdc++.
#include "complex_points.h"
