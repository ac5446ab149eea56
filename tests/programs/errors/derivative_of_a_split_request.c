// The inner request's second half would read the active input from its tape, where the outer request cannot follow.
// expect-error: cannot differentiate a derivative that is split
#include <enzyme/enzyme.h>

struct half { void *tape; double value; } __enzyme_augmentfwd_half(void *, ...);

static double cube(double x) { return x * x * x; }
static double slope(double x) { return __enzyme_reverse(cube, x, 1.0, __enzyme_augmentfwd_half(cube, x).tape); }

int main(void) { return __enzyme_fwddiff(slope, 3.0, 1.0) != 18; }
