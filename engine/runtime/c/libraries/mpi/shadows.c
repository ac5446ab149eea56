/* Moves derivatives between the shadows of MPI's buffers and dense arrays of numbers. A buffer may have a shadow,
 * have tags, or be a constant, whose derivatives are zero. */

#include "libraries/mpi/shadows.h"

#include "abi/kinds.h"
#include "base/names.h"
#include "libraries/mpi/library.h"
#include "tags/dense.h"

#include <stdlib.h>
#include <string.h>

double get(const void *numbers, size_t size, size_t index) {
  return size == 4 ? ((const float *)numbers)[index] : ((const double *)numbers)[index];
}

void set(void *numbers, size_t size, size_t index, double value) {
  if (size == 4)
    ((float *)numbers)[index] = value;
  else
    ((double *)numbers)[index] = value;
}

char *access_shadow(Buffer buffer, enum Access access, char *numbers) {
  for (int index = 0; buffer.shadow && index < buffer.count; index++) {
    char *place = buffer.shadow + index * buffer.size;
    const double own = get(place, buffer.size, 0), ours = get(numbers, buffer.size, index);
    if (access <= TAKE)
      set(numbers, buffer.size, index, own);
    if (access != READ)
      set(place, buffer.size, 0, access == TAKE ? 0 : access == WRITE ? ours : own + ours);
  }
  return numbers;
}

static Tagged as_tagged(Buffer buffer) {
  return (Tagged){
      buffer.data, buffer.origin, buffer.tagged_lane - 1, buffer.count, 1, 1, 0, buffer.size == 4 ? SINGLE : DOUBLE, 0};
}

Buffer pinned(const Call *call, Buffer buffer, _Bool is_written) {
  if (!buffer.tagged_lane || !bytes_of(buffer))
    return buffer;
  const Tagged floats = as_tagged(buffer);
  buffer.shadow = PUBLIC(gather)(call->context, &floats, 0, call->message);
  if (is_written)
    PUBLIC(scatter)(call->context, &floats, buffer.shadow);
  return buffer;
}

char *read_tangents(const Call *call, Buffer buffer, char *numbers) {
  if (!buffer.tagged_lane || !bytes_of(buffer))
    return access_shadow(buffer, READ, numbers);
  const Tagged floats = as_tagged(buffer);
  char *dense = PUBLIC(gather)(call->context, &floats, 0, call->message);
  memcpy(numbers, dense, bytes_of(buffer));
  free(dense);
  return numbers;
}

char *write_tangents(const Call *call, Buffer buffer, char *numbers) {
  const Tagged floats = as_tagged(buffer);
  if (buffer.tagged_lane && bytes_of(buffer))
    PUBLIC(scatter)(call->context, &floats, numbers);
  return access_shadow(buffer, WRITE, numbers);
}

void write_integers(const Call *call, Buffer buffer) {
  if (!buffer.tagged_lane || buffer.size || buffer.count <= 0)
    return;
  const Tagged integers = as_tagged(buffer);
  int size;
  MPI_Type_size(buffer.type, &size);
  PUBLIC(scatter_integers)(call->context, &integers, (size_t)size * buffer.count);
}
