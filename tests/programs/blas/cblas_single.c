// flags: -lopenblas -llapacke
// levels: -O1
#define Real float
#define LETTER s
#define TOLERANCE 3e-3
#include "every_option.h"
