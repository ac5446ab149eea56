// The second direction meets a library function that is wrongly inactive, in single precision.
// flags: --enzyme-check --enzyme-inactive-functions=expf
// levels: -O0 -O3
// expect-abort: the derivative of `f` by argument 2 is 0, but finite differences give 2.71
// expect-abort: what is differentiated is element 1 of argument 3
#include <enzyme/enzyme.h>
#include <math.h>

static void f(float x, float y, float *out) { out[0] = x * y, out[1] = expf(y); }

int main(void) {
  float out[2], first[2], second[2];
  __enzyme_fwddiff(f, enzyme_width, 2, 2.f, 1.f, 0.f, 1.f, 0.f, 1.f, out, first, second);
}
