/* Flattens a datatype, by asking MPI how it was built. */

#include "libraries/mpi/datatypes.h"

#include "libraries/hooks.h"

#include <stdlib.h>
#include <string.h>

void add_run(Runs *runs, Run run) {
  Run *const last = runs->count ? &runs->all[runs->count - 1] : NULL;
  runs->size += run.size;
  if (last && last->start + (intptr_t)last->size == run.start && last->sort == run.sort &&
      (!runs->keeps_blocks || last->block == run.block)) {
    last->size += run.size;
  } else if (run.size) {
    runs->all = with_room(runs->all, runs->count, &runs->capacity, sizeof run);
    runs->all[runs->count++] = run;
  }
}

intptr_t extent_of(Handle type) {
  intptr_t start, extent;
  MPI_Type_get_extent(type, &start, &extent);
  return extent;
}

/* The runs of one element, and the distance to the next. */
typedef struct {
  Runs runs;
  intptr_t extent;
} Element;

static Element element_of(Handle type, _Bool keeps_blocks);

static void repeat(Runs *runs, const Element *element, intptr_t start, intptr_t count, _Bool is_block) {
  const _Bool is_dense = element->runs.count == 1 && (intptr_t)element->runs.size == element->extent;
  for (intptr_t index = 0; index < count; index += is_dense ? count : 1)
    for (const Run *run = element->runs.all; run != element->runs.all + element->runs.count; run++)
      add_run(runs, (Run){run->start + start + index * element->extent, run->size * (is_dense ? count : 1), run->sort,
                          is_block ? start : run->block});
}

static Sort floats_of_size(size_t size) { return size == SINGLES || size == DOUBLES ? (Sort)size : WIDE_FLOATS; }

static void add_predefined(Runs *runs, Handle type, enum Combiner combiner) {
  char name[LONGEST_NAME] = "";
  int size, length;
  MPI_Type_size(type, &size);
  if (type == OF_DOUBLES || combiner == FORTRAN_REAL)
    return add_run(runs, (Run){0, size, floats_of_size(size), 0});
  if (combiner == NAMED)
    MPI_Type_get_name(type, name, &length);
  const _Bool is_complex = combiner == FORTRAN_COMPLEX || strstr(name, "COMPLEX");
  const _Bool is_float = is_complex || strstr(name, "DOUBLE") || strstr(name, "FLOAT") || strstr(name, "REAL");
  /* These are the pairs of `MPI_MINLOC`. */
  const char *const suffix = strrchr(name, '_');
  const _Bool has_index =
      suffix && suffix != name + strlen("MPI") && !strcmp(suffix, "_INT") && size > 4 && !strstr(name, "LONG_LONG");
  const int own = has_index ? size - (int)sizeof(int) : size, parts = (1 + is_complex) * (1 + !!strstr(name, "MPI_2"));
  add_run(runs, (Run){0, own, is_float ? floats_of_size(own / parts) : size == 1 ? BYTES : INTEGERS, 0});
  if (has_index)
    add_run(runs, (Run){(own + 3) / 4 * 4, sizeof(int), INTEGERS, 0});
}

/* Along one axis, a part of an array has blocks of `length` indices, every `period` from `first` on. */
typedef struct {
  intptr_t size, first, length, period;
} Axis;

static void add_part(Runs *runs, const Element *element, const Axis *axes, int count, intptr_t number) {
  for (intptr_t first = axes->first; first < axes->size; first += axes->period) {
    const intptr_t end = first + axes->length < axes->size ? first + axes->length : axes->size;
    if (count == 1)
      repeat(runs, element, (number * axes->size + first) * element->extent, end - first, 0);
    for (intptr_t index = first; count > 1 && index < end; index++)
      add_part(runs, element, axes + 1, count - 1, number * axes->size + index);
  }
}

/* The integers are the constructor's arguments. A grid of processes is always numbered in C's order. */
static void add_array(Runs *runs, const Element *element, const int *integers, _Bool is_distributed) {
  const int count = integers[is_distributed ? 2 : 0], *const sizes = integers + (is_distributed ? 3 : 1);
  const _Bool is_in_c_order = sizes[(is_distributed ? 4 : 3) * count] == C_ORDER;
  Axis *const axes = allocated(count * sizeof *axes);
  for (int axis = count - 1, rank = integers[1]; axis >= 0; axis--) {
    const intptr_t size = sizes[axis], second = sizes[count + axis], third = sizes[2 * count + axis];
    Axis *const own = &axes[is_in_c_order ? axis : count - 1 - axis];
    *own = (Axis){size, third, second, size};
    if (!is_distributed)
      continue;
    const intptr_t ranks = sizes[3 * count + axis], how = second - FIRST_DISTRIBUTION;
    const intptr_t length = how != UNDISTRIBUTED && third > 0 ? third : how == CYCLIC ? 1 : (size + ranks - 1) / ranks;
    *own = (Axis){size, rank % ranks * length, length, ranks * length};
    rank /= ranks;
  }
  add_part(runs, element, axes, count, 0);
  free(axes);
}

static void add_blocks(Runs *runs, const Element *element, enum Combiner combiner, const int *integers,
                       const intptr_t *addresses) {
  const int count = integers[0];
  for (intptr_t block = 0; block < count; block++) {
    const intptr_t start = combiner == VECTOR          ? block * integers[2] * element->extent
                           : combiner == HVECTOR       ? block * addresses[0]
                           : combiner == INDEXED       ? integers[1 + count + block] * element->extent
                           : combiner == INDEXED_BLOCK ? integers[2 + block] * element->extent
                                                       : addresses[block];
    const int length = integers[combiner == INDEXED || combiner == HINDEXED ? 1 + block : 1];
    repeat(runs, element, start, length, combiner == HINDEXED || combiner == HINDEXED_BLOCK);
  }
}

/* `counts` gets the numbers of the constructor's integers, addresses and datatypes. */
static enum Combiner combiner_of(Handle type, int counts[3]) {
  int combiner;
  MPI_Type_get_envelope(type, counts, counts + 1, counts + 2, &combiner);
  return combiner - FIRST_COMBINER;
}

static _Bool is_predefined(enum Combiner combiner) {
  return combiner == NAMED || (FORTRAN_REAL <= combiner && combiner <= FORTRAN_INTEGER);
}

static Element element_of(Handle type, _Bool keeps_blocks) {
  Element whole = {{.keeps_blocks = keeps_blocks}, extent_of(type)};
  int counts[3];
  const enum Combiner combiner = combiner_of(type, counts);
  if (is_predefined(combiner))
    return add_predefined(&whole.runs, type, combiner), whole;
  int *const integers = allocated(counts[0] * sizeof *integers);
  intptr_t *const addresses = allocated(counts[1] * sizeof *addresses);
  Handle *const types = allocated(counts[2] * sizeof *types);
  MPI_Type_get_contents(type, counts[0], counts[1], counts[2], integers, addresses, types);
  for (int index = 0; index < counts[2]; index++) {
    Handle inner = handle_in(types, index);
    const Element part = element_of(inner, keeps_blocks);
    if (combiner == STRUCTURE)
      repeat(&whole.runs, &part, addresses[index], integers[1 + index], 1);
    else if (combiner == DUPLICATE || combiner == RESIZED || combiner == CONTIGUOUS)
      repeat(&whole.runs, &part, 0, combiner == CONTIGUOUS ? integers[0] : 1, 0);
    else if (combiner == SUBARRAY || combiner == DISTRIBUTED_ARRAY)
      add_array(&whole.runs, &part, integers, combiner == DISTRIBUTED_ARRAY);
    else
      add_blocks(&whole.runs, &part, combiner, integers, addresses);
    free(part.runs.all);
    if (!is_predefined(combiner_of(inner, (int[3]){0})))
      MPI_Type_free(&inner);
  }
  free(integers), free(addresses), free(types);
  return whole;
}

void add_elements(Runs *runs, intptr_t start, intptr_t count, Handle type) {
  if (count <= 0)
    return;
  const Element element = element_of(type, runs->keeps_blocks);
  repeat(runs, &element, start, count, 0);
  free(element.runs.all);
}
