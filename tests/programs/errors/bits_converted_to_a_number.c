// A rough logarithm reads a float's bits as a number.
// expect-abort: bits_converted_to_a_number.c:10
#include <string.h>

float __enzyme_fwddiff(void *, ...);

static float rough_logarithm(float x) {
  unsigned bits;
  memcpy(&bits, &x, sizeof bits);
  return bits / 8388608.0f - 127;
}

int main(void) { return __enzyme_fwddiff((void *)rough_logarithm, 3.0f, 1.0f) < 0; }
