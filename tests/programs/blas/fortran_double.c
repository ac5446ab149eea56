// flags: -lopenblas
// levels: -O0 -O3
#define Real double
#define LETTER d
#define TOLERANCE 1e-7
#define BY_REFERENCE
#include "every_option.h"
