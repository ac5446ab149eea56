// The fast inverse square root computes with the bits of its input. The stop points at that line.
// expect-abort: arithmetic_on_bits.c:7
float __enzyme_fwddiff(void *, ...);

static float inverse_root(float x) {
  union { float real; int bits; } guess = {x};
  guess.bits = 0x5f3759df - (guess.bits >> 1);
  return guess.real * (1.5f - 0.5f * x * guess.real * guess.real);
}

int main(void) { return __enzyme_fwddiff((void *)inverse_root, 2.0f, 1.0f) > 0; }
