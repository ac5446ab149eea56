// Bytes go from an input to an output, and nothing says whether they are floats.
// expect-error: untyped_copy.c:8
// expect-error: __enzyme_double
#include <string.h>

void __enzyme_autodiff(void *, ...);

static void copy(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }

void reverse_copy(void *to, void *d_to, void *from, void *d_from, size_t bytes) {
  __enzyme_autodiff((void *)copy, to, d_to, from, d_from, bytes);
}

int main(void) { return 0; }
