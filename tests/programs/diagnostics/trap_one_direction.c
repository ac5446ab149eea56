// flags: --enzyme-trap-nan
// levels: -O0 -O3
// expect-abort: trap_one_direction.c:9:47: error: the derivative of `asin` is NaN or infinite
// expect-abort: its operand is 1, and its value is 1.57
// expect-abort: the tangent 3 meets the partial derivative inf
#include <enzyme/enzyme.h>
#include <math.h>

static float f(float x, float y) { return x * asinf(y); }

int main(void) { __enzyme_fwddiff(f, enzyme_width, 2, 2.f, 1.f, 0.f, 1.f, 0.f, 3.f); }
