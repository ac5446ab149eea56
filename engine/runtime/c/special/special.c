/* The derivatives of special functions. This is linked into a module that calls one. */

#define _GNU_SOURCE
#include <complex.h>
#include <float.h>
#include <math.h>

#include "../names.h"

#include "bessel.h"

#define PASTE(one, other) one##other
#define JOIN(one, other) PASTE(one, other)

#define Real double
#define S
#define WIDTH
#include "formulas.h"

#define Real long double
#define S l
#define WIDTH _wide
#include "formulas.h"
