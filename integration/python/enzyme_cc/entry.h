/* What the package adds to each kernel: a way back from a stop, and a way in from NumPy. */

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

extern int enzyme_const, enzyme_dup;
void __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);

/* Fortran's descriptor of an array of rank one. */
typedef struct {
  const void *base;
  size_t size;
  int version;
  unsigned char rank, type, attribute, extra;
  int64_t lower, extent, stride;
} Descriptor;

static _Thread_local jmp_buf *way_back;
static _Thread_local char reason[8192];

__attribute__((visibility("hidden"))) void enzyme_cc_on_stop(const char *message) {
  snprintf(reason, sizeof reason, "%s", message);
  if (way_back)
    longjmp(*way_back, 1);
}

static __attribute__((noinline)) void run(void *const *ports, const int64_t *counts);

/* Takes the address of each port, and the number of its elements. Returns null, or why the kernel has stopped. */
const char *enter(void *const *ports, const int64_t *counts) {
  jmp_buf here;
  if (setjmp(here))
    return way_back = NULL, reason;
  way_back = &here;
  run(ports, counts);
  return (const char *)(way_back = NULL);
}

/* These are the starts of a tuple and of an array, which the ABIs of CPython and NumPy fix. */
typedef struct {
  char head[OBJECT_HEAD];
  void *data;
  int rank;
  const intptr_t *shape;
} Array;

typedef struct {
  char head[TUPLE_HEAD];
  const Array *items[PORTS + 1];
} Tuple;

const char *enter_with_arrays(const Tuple *arrays) {
  void *ports[PORTS + 1];
  int64_t counts[PORTS + 1];
  for (int port = 0; port < PORTS; port++) {
    const Array *const array = arrays->items[port];
    ports[port] = array->data, counts[port] = 1;
    for (int axis = 0; axis < array->rank; axis++)
      counts[port] *= array->shape[axis];
  }
  return enter(ports, counts);
}
