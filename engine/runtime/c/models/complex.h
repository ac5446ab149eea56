/* The functions of `complex.h`, and the compiler's own complex arithmetic, for each width. */

#define Real float
#define S f
#define LETTER s
#include "complex_functions.h"

#define Real double
#define S
#define LETTER d
#include "complex_functions.h"

#define Real long double
#define S l
#ifdef __x86_64__
#define LETTER x
#else
#define LETTER t
#endif
#include "complex_functions.h"
