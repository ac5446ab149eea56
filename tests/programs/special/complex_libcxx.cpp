// The complex numbers of libc++, whose functions are templates in its header.
// flags: -stdlib=libc++
#include "complex_points.h"
