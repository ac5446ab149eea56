// flags: -lopenblas
// levels: -O2
#define Real float
#define LETTER s
#define TOLERANCE 3e-3
#define BY_REFERENCE
#include "every_option.h"
