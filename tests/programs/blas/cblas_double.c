// flags: -lopenblas -llapacke
// levels: -O0 -O2
#define Real double
#define LETTER d
#define TOLERANCE 1e-7
#include "every_option.h"
