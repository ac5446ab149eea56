#include "libraries/mpi/buffers.h"

#include "base/locks.h"
#include "libraries/mpi/post.h"
#include "loops/reports.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define FORTRANS(open_mpi, mpich) (IS_OPEN_MPI ? open_mpi : &mpich ? mpich : NULL)
#define FOR_EACH_RUN(run) for (const Run *run = buffer->runs.all; run != buffer->runs.all + buffer->runs.count; run++)

static void read_memory(Call *call, Argument *memory) {
  for (size_t lane = 0; lane < call->width; lane++)
    memory[lane] = call->next[lane * call->count];
  call->next++;
}

Buffer buffer(Call *call) {
  Buffer buffer = {.data = call->next->pointer, allocated(call->width * sizeof(Argument))};
  read_memory(call, buffer.memory);
  if (call->is_fortran && buffer.data && buffer.data == FORTRANS(mpi_fortran_in_place_, MPIR_F_MPI_IN_PLACE))
    buffer.data = IN_PLACE;
  if (call->is_fortran && buffer.data == FORTRANS(mpi_fortran_bottom_, MPIR_F_MPI_BOTTOM))
    buffer.data = NULL;
  buffer.runs.keeps_blocks = !buffer.data;
  return buffer;
}

Buffer empty_like(const Call *call, const Buffer *buffer) {
  const size_t size = call->width * sizeof(Argument);
  return (Buffer){{.keeps_blocks = !buffer->data},
                  buffer->data,
                  buffer->memory ? memcpy(allocated(size), buffer->memory, size) : NULL};
}

RULE(get_address) {
  Post *const post = post_of(call);
  Anchor *const anchor = allocated(sizeof *anchor + call->width * sizeof(Argument));
  read_memory(call, anchor->memory);
  take_lock(&post->lock);
  Anchor **link = &post->anchors;
  while (*link && (*link)->memory->pointer != anchor->memory->pointer)
    link = &(*link)->previous;
  anchor->previous = *link ? (*link)->previous : NULL;
  free(*link);
  *link = anchor;
  release_lock(&post->lock);
  announce(call, call->next->pointer, sizeof(intptr_t));
  return call->primal(call->arguments);
}

static const Argument *anchor_at(const Call *call, intptr_t address) {
  const Anchor *anchor = post_of(call)->anchors;
  while (anchor && anchor->memory->word != address)
    anchor = anchor->previous;
  return anchor ? anchor->memory : NULL;
}

const Argument *memory_of(const Call *call, const Buffer *buffer, const Run *run, size_t lane) {
  return (buffer->data ? buffer->memory : anchor_at(call, run->block)) + lane;
}

static intptr_t distance_of(const Argument *memory) {
  return memory->tagged_lane || !memory->shadow ? (intptr_t)memory->shadow : (intptr_t)memory->shadow - memory->word;
}

/* A shadow goes with a pointer, so it does not serve for another variable that the datatype reaches from there. */
static _Bool leaves_its_variable(const Call *call, const Buffer *buffer, const Run *run) {
  const intptr_t room = buffer->memory->room, offset = run->start - (intptr_t)buffer->data;
  const Argument *const own = offset && run->block ? anchor_at(call, run->start) : NULL;
  return (room && (offset < -room || offset + (intptr_t)run->size > room)) ||
         (own && !own->tagged_lane == !buffer->memory->tagged_lane && distance_of(own) != distance_of(buffer->memory));
}

void add_to(const Call *call, Buffer *buffer, intptr_t offset, int count, Handle type) {
  const size_t known = buffer->runs.count;
  add_elements(&buffer->runs, (intptr_t)buffer->data + offset, count, type);
  expect(call, buffer->runs.size < INT_MAX / (call->width + 1) - 128, "it is too long to carry derivatives; divide it");
  for (const Run *run = buffer->runs.all + known; run < buffer->runs.all + buffer->runs.count; run++)
    if (buffer->data)
      expect(call, !leaves_its_variable(call, buffer, run),
             "its datatype reaches beyond the variable that it is given; use `MPI_BOTTOM`, or one struct");
    else
      expect(
          call, call->is_remembered && anchor_at(call, run->block),
          "pass `MPI_BOTTOM` by that name, and take the datatype's addresses by `MPI_Get_address` within the function");
}

void shorten(Buffer *buffer, size_t size) {
  Runs *const runs = &buffer->runs;
  while (runs->size > size) {
    Run *const last = &runs->all[runs->count - 1];
    const size_t cut = runs->size - size < last->size ? runs->size - size : last->size;
    runs->size -= cut;
    runs->count -= !(last->size -= cut);
  }
}

void drop_buffer(Buffer *buffer) {
  free(buffer->runs.all), free(buffer->memory);
  *buffer = (Buffer){0};
}

Sort sort_of_all(const Buffer *buffer) {
  FOR_EACH_RUN(run) {
    if (run->sort != buffer->runs.all->sort)
      return BYTES;
  }
  return buffer->runs.count ? buffer->runs.all->sort : INTEGERS;
}

/* The run's bytes, by way of the pointer that leads to them. */
static char *bytes_of(const Buffer *buffer, const Run *run) {
  return buffer->data ? buffer->data + (run->start - (intptr_t)buffer->data) : (char *)run->start;
}

char *pack(const Buffer *buffer, char *bytes) {
  char *next = bytes;
  FOR_EACH_RUN(run) { next = (char *)memcpy(next, bytes_of(buffer, run), run->size) + run->size; }
  return bytes;
}

void unpack(const Buffer *buffer, const char *bytes) {
  FOR_EACH_RUN(run) { memcpy(bytes_of(buffer, run), bytes, run->size), bytes += run->size; }
}

void cover_buffer(const Call *call, const Buffer *buffer, _Bool is_written) {
  for (size_t lane = 0; call->context->loop && lane < call->width; lane++)
    FOR_EACH_RUN(run) {
      const Argument *const memory = memory_of(call, buffer, run, lane);
      const Sort sort = run->sort > BYTES ? run->sort : (Sort)memory->float_size;
      char *const shadow = sort && memory->shadow ? (char *)memory->shadow + (run->start - memory->word) : NULL;
      PUBLIC(passive_mpi_cover)(call->context, (char *)run->start, run->size,
                                (is_written ? 0 : IS_READ) | (memory->tagged_lane ? IS_TAGGED : 0));
      if (is_written && shadow && !memory->tagged_lane)
        PUBLIC(passive_mpi_cover)(call->context, shadow, run->size, derivatives_of(sort == SINGLES ? SINGLE : DOUBLE));
    }
}

void transcribe_buffer(const Call *call, const Buffer *buffer) {
  if (call->context->loop)
    FOR_EACH_RUN(run) { transcribe(call, (char *)run->start, run->size); }
}
