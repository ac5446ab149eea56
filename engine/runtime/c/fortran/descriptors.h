/* Array descriptors, and the elements behind them. */

typedef struct {
  int64_t lower, extent, stride;
} Dimension;

/* That of a derived type has two more words after its dimensions. */
typedef struct {
  char *base;
  size_t size;
  int version;
  unsigned char rank;
  signed char type;
  unsigned char attribute, extra;
  Dimension dimensions[];
} Descriptor;

/* The start of a derived type's description: descriptors of its bindings and of its name, then its size. */
typedef struct {
  char bindings[64], name[24];
  size_t size;
} DerivedType;

enum { POINTER = 1, ALLOCATABLE = 2, INTEGER_8 = 10, DERIVED = 42, VERSION = 20240719, MOST_DIMENSIONS = 15 };

/* What the engine knows of the elements. All is constant, so an inlined model has typed loads and stores, from
 * which the memory graph learns what it holds. Strides are multiples of `grain`. An element is copied into empty
 * memory. If the type is not known, `size` is zero and there is no `copy`. */
#define ELEMENT                                                                                                        \
  UNUSED size_t size, UNUSED size_t grain, UNUSED void (*copy)(char *, const char *), UNUSED void (*destroy)(char *),  \
      UNUSED void (*initialise)(char *)
#define SAME size, grain, copy, destroy, initialise

HELPER int64_t count_of(const Descriptor *array) {
  int64_t count = 1;
  for (unsigned axis = 0; axis < array->rank; axis++)
    count *= array->dimensions[axis].extent;
  return count;
}

HELPER _Bool is_contiguous(const Descriptor *array) {
  int64_t stride = array->size;
  _Bool is_dense = 1;
  for (unsigned axis = 0; axis < array->rank; stride *= array->dimensions[axis++].extent)
    is_dense &= array->dimensions[axis].stride == stride || array->dimensions[axis].extent == 1;
  return is_dense || !stride;
}

/* Of the element with this number, in array element order. Any number gives a scalar. */
HELPER int64_t offset_of(const Descriptor *array, uint64_t number) {
  int64_t offset = 0;
  for (unsigned axis = 0; axis < array->rank; axis++) {
    const uint64_t extent = array->dimensions[axis].extent, is_last = axis + 1 == array->rank;
    offset += (is_last ? number : number % extent) * array->dimensions[axis].stride;
    number /= extent;
  }
  return offset;
}

/* The engine sees to it that the memory graph knows the offset for a multiple. */
__attribute__((const)) int64_t PUBLIC(fortran_multiple)(int64_t offset, size_t grain);

HELPER char *at(const Descriptor *array, uint64_t number, size_t grain) {
  return array->base + PUBLIC(fortran_multiple)(offset_of(array, number), grain);
}

HELPER void expect_element(const Descriptor *array, ELEMENT) {
  expect(size ? array->size == size : array->type != DERIVED, "it mixes types, or has a polymorphic array");
  for (unsigned axis = 0; destroy && axis < array->rank; axis++)
    expect(array->dimensions[axis].stride % (int64_t)grain == 0, "it moves a section of components of derived type");
}

HELPER void set_strides(Descriptor *array) {
  int64_t stride = array->size;
  for (unsigned axis = 0; axis < array->rank; stride *= array->dimensions[axis++].extent)
    array->dimensions[axis].stride = stride;
}

HELPER void take_shape(Descriptor *array, const Descriptor *model) {
  for (unsigned axis = 0; axis < model->rank; axis++)
    array->dimensions[axis] = model->dimensions[axis];
}

/* Only a scalar may change its type. */
HELPER void set_type(Descriptor *array, const void *derived, size_t size) {
  if (array->type == DERIVED && !array->rank) {
    array->size = size;
    memcpy(array->dimensions, &derived, sizeof derived);
  }
}

const void *FORTRAN(dynamic_type)(const Descriptor *scalar) {
  expect(!scalar->rank, "it has a polymorphic array");
  return *(const void *const *)scalar->dimensions;
}

void FORTRAN(unknown_type)(void) { expect(0, "its object's type has a final procedure, or is defined out of sight"); }

HELPER void take_type(Descriptor *array, const Descriptor *model) {
  if (array->type == DERIVED && !array->rank)
    set_type(array, PUBLIC(fortran_dynamic_type)(model), model->size);
}

HELPER char *allocate(size_t bytes) {
  char *block = malloc(bytes + !bytes);
  expect(block, "there is no memory for an array");
  return block;
}

HELPER void allocate_for(Descriptor *array) {
  set_strides(array);
  array->base = allocate(count_of(array) * array->size);
}

HELPER void for_each(const Descriptor *array, size_t grain, void (*action)(char *)) {
  for (int64_t number = 0, count = action ? count_of(array) : 0; number < count; number++)
    action(at(array, number, grain));
}

/* Copies the elements of an array, or a scalar several times, into a contiguous block. */
HELPER void pack(char *block, const Descriptor *from, int64_t count, ELEMENT) {
  if (!copy) {
    expect(is_contiguous(from) && count == count_of(from), "it copies a section whose type is not known");
    memcpy(block, from->base, count * from->size);
  } else if (from->rank > 1 && is_contiguous(from)) {
    for (int64_t number = 0; number < count; number++)
      copy(block + number * size, from->base + number * size);
  } else {
    for (int64_t number = 0; number < count; number++)
      copy(block + number * size, at(from, number, grain));
  }
}

HELPER void unpack(const Descriptor *to, const char *block, ELEMENT) {
  const int64_t count = count_of(to);
  if (!copy) {
    expect(is_contiguous(to), "it assigns to a section whose type is not known");
    memcpy(to->base, block, count * to->size);
  }
  for (int64_t number = 0; copy && number < count; number++)
    copy(at(to, number, grain), block + number * size);
}

_Bool FORTRAN(IsContiguous)(ELEMENT, const Descriptor *array) { return is_contiguous(array); }
