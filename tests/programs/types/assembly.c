// Inline assembly that only moves or computes floats.
#include "gradient_check.h"

typedef double Pair __attribute__((vector_size(16), aligned(8)));

static double moves(double *x, int n) {
  double copy, stored;
  long bits;
  Pair pair;
  __asm__("movsd %1, %0" : "=x"(copy) : "m"(x[0]));
  __asm__("movq %1, %0" : "=r"(bits) : "x"(copy * x[1]));
  __asm__("movq %1, %0" : "=x"(copy) : "r"(bits));
  __asm__("movupd 16(%1), %0" : "=x"(pair) : "r"(x) : "memory");
  __asm__("movsd %1, %0" : "=m"(stored) : "x"(pair[1] * copy));
  __asm__("" : "+x"(copy), "+x"(pair));
  return copy * pair[0] + stored;
}
CHECK_GRADIENT(moves)

static double arithmetic(double *x, int n) {
  double a = x[0], b;
  Pair pair = *(Pair *)(x + 2);
  __asm__("minsd %2, %0 # clamp\n\tsqrtsd %3, %1" : "+x"(a), "=&x"(b) : "x"(x[1]), "m"(x[2]));
  __asm__("maxpd %1, %0" : "+x"(pair) : "x"(*(Pair *)(x + 4)));
  return a * b + pair[0] * pair[1];
}
CHECK_GRADIENT(arithmetic)

int main(void) {}
