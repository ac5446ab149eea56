// Nothing says what the bytes are, and they pass through memory of the function's own.
#include "check.h"
#include <string.h>

void __enzyme_fwddiff(void *, ...);

void relay(const void *from, void *to, size_t size) {
  void *between = malloc(size);
  memcpy(between, from, size);
  memcpy(to, between, size);
  free(between);
}

void tangent(const void *x, const void *dx, void *y, void *dy, size_t size) {
  __enzyme_fwddiff((void *)relay, x, dx, y, dy, size);
}

int main(void) {
  double x[2] = {1, 2}, dx[2] = {3, 4}, y[2] = {0}, dy[2] = {0};
  tangent(x, dx, y, dy, sizeof x);
  CHECK(y[1] == 2 && dy[0] == 3 && dy[1] == 4);
}
