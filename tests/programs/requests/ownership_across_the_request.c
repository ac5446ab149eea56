// Blocks that the function frees, grows or hands to its caller, and structures that the caller built.
#include "../gradient_check.h"

typedef struct { int length; double *items; } Buffer;
typedef struct Link { struct Link *next; double value; int power; } Link;

static double consume(double *x) {
  const double result = x[0] * x[1];
  free(x);
  return result;
}

static double produce(const double *x, Buffer *out) {
  out->items = malloc(2 * sizeof(double)), out->length = 2;
  out->items[0] = x[0] * x[1], out->items[1] = sin(x[0]);
  return out->items[0] * out->items[0];
}

static double append_product(Buffer *b) {
  b->items = realloc(b->items, 1000 * sizeof(double));
  b->items[b->length++] = b->items[0] * b->items[1];
  return b->items[2] * b->items[0];
}

static double walk(const Link *link) {
  double product = 1;
  for (; link; link = link->next) product *= pow(link->value, link->power);
  return product;
}

static double *pair(double a, double b) {
  double *p = malloc(2 * sizeof *p);
  p[0] = a, p[1] = b;
  return p;
}

int main(void) {
  double gradient[2] = {0};
  __enzyme_autodiff((void *)consume, pair(2, 3), gradient);
  CHECK_CLOSE(gradient[0], 3, 0);
  CHECK_CLOSE(gradient[1], 2, 0);
  CHECK_CLOSE(__enzyme_fwddiff((void *)consume, pair(2, 3), pair(1, 10)), 23, 0);

  double x[2] = {2, 3}, dx[2] = {0}, direction[2] = {1, 0};
  Buffer out = {0}, d_out = {0};
  __enzyme_autodiff((void *)produce, x, dx, &out, &d_out);
  CHECK_CLOSE(dx[0], 36, 0);
  CHECK_CLOSE(out.items[1], sin(2), 1e-15);
  free(out.items), free(d_out.items);
  CHECK_CLOSE(__enzyme_fwddiff((void *)produce, x, direction, &out, &d_out), 36, 0);
  CHECK_CLOSE(d_out.items[1], cos(2), 1e-15);
  free(out.items), free(d_out.items);

  Buffer grown = {2, pair(2, 3)}, d_grown = {2, pair(1, 0)};
  CHECK_CLOSE(__enzyme_fwddiff((void *)append_product, &grown, &d_grown), 12, 0);
  CHECK_CLOSE(d_grown.items[2], 3, 0);
  CHECK(grown.length == 3);
  free(grown.items), free(d_grown.items);

  Link tail = {NULL, 3, 2}, head = {&tail, 2, 3}, d_tail = {0}, d_head = {&d_tail, 0, 0};
  __enzyme_autodiff((void *)walk, &head, &d_head);
  CHECK_CLOSE(d_head.value, 108, 1e-14);
  CHECK_CLOSE(d_tail.value, 48, 1e-14);
  return 0;
}
