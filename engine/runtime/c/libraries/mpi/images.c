/* A buffer may have a shadow, have tags, or be a constant. A datatype says where its floats are, unless it only has
 * bytes. Then the engine knows that the memory holds floats of one kind, or has tagged it. */

#include "libraries/mpi/images.h"

#include "tags/dense.h"
#include "tape/steps.h"

#include <stdlib.h>
#include <string.h>

/* Consecutive derivatives, and their offset in an image. Those of the sort `BYTES` have no known type. */
typedef struct {
  char *shadow;
  size_t offset, size;
  Sort sort;
  _Bool is_shared, is_owned;
} Piece;

typedef struct {
  Piece *all;
  size_t count, capacity;
} Pieces;

struct Pinned {
  const char *site;
  struct Tags *tags;
  size_t count;
  Piece pieces[];
};

static const char AS_INTEGERS[] = "it sends active floats as integers; use their own datatype, or `MPI_BYTE`";
static const char IN_PIECES[] = "it moves an active float in pieces, or one that is not a `float` or a `double`";

double get(const char *floats, Sort sort, size_t index) {
  float narrow;
  double wide;
  if (sort == SINGLES)
    return memcpy(&narrow, floats + index * sizeof narrow, sizeof narrow), narrow;
  return memcpy(&wide, floats + index * sizeof wide, sizeof wide), wide;
}

void set(char *floats, Sort sort, size_t index, double value) {
  const float narrow = value;
  if (sort == SINGLES)
    memcpy(floats + index * sizeof narrow, &narrow, sizeof narrow);
  else
    memcpy(floats + index * sizeof value, &value, sizeof value);
}

_Bool keeps_derivatives(const Buffer *buffer) {
  return buffer->runs.count && (!buffer->data || buffer->memory->shadow || buffer->memory->tagged_lane);
}

static void add_piece(Pieces *pieces, Piece piece) {
  pieces->all = with_room(pieces->all, pieces->count, &pieces->capacity, sizeof piece);
  pieces->all[pieces->count++] = piece;
}

static Tagged as_tagged(const Argument *memory, intptr_t start, size_t size, Sort sort) {
  return (Tagged){(char *)memory->pointer + (start - memory->word),
                  (uintptr_t)memory->shadow,
                  memory->tagged_lane - 1,
                  size / (sort ?: 1),
                  1,
                  1,
                  0,
                  sort == SINGLES ? SINGLE : DOUBLE,
                  0};
}

static void find_direct(const Call *call, const Argument *memory, Run run, Piece piece, _Bool is_written, Pieces *all) {
  piece.sort = run.sort > BYTES ? run.sort : (Sort)memory->float_size;
  expect(call, memory->shadow || !is_written || !memory->needs_shadow || run.sort <= BYTES, NO_SHADOW);
  if (!memory->shadow || (run.sort == INTEGERS && !piece.sort))
    return;
  expect(call, run.sort != INTEGERS || is_written, AS_INTEGERS);
  expect(call, piece.sort,
         "its buffer may hold active floats, and its datatype does not say where; give it one that does");
  expect(call, piece.sort <= DOUBLES && run.size % piece.sort == 0, IN_PIECES);
  piece.shadow = (char *)memory->shadow + (run.start - memory->word);
  add_piece(all, piece);
}

/* Where the datatype does not say what the bytes are, their tags do. */
static void read_tagged(const Call *call, const Argument *memory, Run run, Piece piece, Pieces *all) {
  for (const intptr_t end = run.start + run.size; run.start < end;
       run.start += piece.size, piece.offset += piece.size) {
    Found found = {ARE_FLOATS, run.sort, run.size, NULL};
    if (run.sort <= BYTES) {
      const Tagged rest = as_tagged(memory, run.start, end - run.start, BYTES);
      found = PUBLIC(inspect_bytes)(call->context, &rest);
    }
    piece.size = found.size;
    expect(call, run.sort != INTEGERS || found.what != ARE_FLOATS, AS_INTEGERS);
    if (run.sort == INTEGERS || found.what == ARE_CONSTANT)
      continue;
    expect(call, found.what != ARE_BROKEN && found.float_size <= DOUBLES, IN_PIECES);
    piece.sort = found.what == ARE_FLOATS ? (Sort)found.float_size : BYTES;
    piece.is_owned = piece.sort != BYTES;
    const Tagged floats = as_tagged(memory, run.start, piece.size, piece.sort);
    piece.shadow =
        piece.is_owned ? PUBLIC(gather)(call->context, &floats, memory->is_shared, call->message) : found.shadow;
    add_piece(all, piece);
  }
}

/* In forward mode the image has the new tangents. In reverse mode the new adjoints get a place on the tape. */
static void write_tagged(const Call *call, const Argument *memory, Run run, Piece piece, const char *image,
                         Pieces *all) {
  const Tagged written = as_tagged(memory, run.start, run.size, run.sort);
  if (run.sort == INTEGERS)
    return PUBLIC(scatter_integers)(call->context, &written, run.size);
  expect(call, run.sort <= DOUBLES, IN_PIECES);
  expect(call, run.sort != BYTES || !call->context->loop,
         "within a marked loop, it receives bytes of no known type; give it a datatype of numbers");
  if (call->is_reverse) {
    piece.shadow = memset(PUBLIC(add_step)(call->context, run.size, NULL), 0, run.size);
    add_piece(all, piece);
  }
  (run.sort == BYTES ? PUBLIC(scatter_bytes) : PUBLIC(scatter))(call->context, &written,
                                                                call->is_reverse ? piece.shadow : image + piece.offset);
}

static Pieces pieces_of(const Call *call, const Buffer *buffer, size_t lane, _Bool is_written, const char *image) {
  Pieces all = {0};
  for (size_t index = 0, offset = 0; index < buffer->runs.count; offset += buffer->runs.all[index++].size) {
    const Run *const run = &buffer->runs.all[index];
    const Argument *const memory = memory_of(call, buffer, run, lane);
    const Piece piece = {NULL, offset, run->size, run->sort, memory->is_shared, 0};
    if (!memory->tagged_lane)
      find_direct(call, memory, *run, piece, is_written, &all);
    else if (is_written)
      write_tagged(call, memory, *run, piece, image, &all);
    else
      read_tagged(call, memory, *run, piece, &all);
  }
  return all;
}

char *read_tangents(const Call *call, const Buffer *buffer, size_t lane, char *image) {
  const Pieces pieces = pieces_of(call, buffer, lane, 0, NULL);
  for (const Piece *piece = pieces.all; piece != pieces.all + pieces.count; piece++) {
    memcpy(image + piece->offset, piece->shadow, piece->size);
    if (piece->is_owned)
      free(piece->shadow);
  }
  free(pieces.all);
  return image;
}

void write_tangents(const Call *call, const Buffer *buffer, size_t lane, const char *image) {
  const Pieces pieces = pieces_of(call, buffer, lane, 1, image);
  for (const Piece *piece = pieces.all; piece != pieces.all + pieces.count; piece++)
    memcpy(piece->shadow, image + piece->offset, piece->size);
  free(pieces.all);
}

const Pinned *pin(const Call *call, const Buffer *buffer, size_t lane, _Bool is_written) {
  const Pieces pieces = pieces_of(call, buffer, lane, is_written, NULL);
  Pinned *const pinned = PUBLIC(add_step)(call->context, sizeof *pinned + pieces.count * sizeof(Piece), NULL);
  *pinned = (Pinned){call->message, call->context->tags, pieces.count};
  for (size_t index = 0; index < pieces.count; index++)
    pinned->pieces[index] = pieces.all[index];
  free(pieces.all);
  return pinned;
}

char *take_adjoints(const Pinned *pinned, char *image) {
  for (const Piece *piece = pinned->pieces; piece != pinned->pieces + pinned->count; piece++) {
    memcpy(image + piece->offset, piece->shadow, piece->size);
    memset(piece->shadow, 0, piece->size);
  }
  return image;
}

static void add_floats(const Piece *piece, const char *terms) {
  const Sort sort = piece->sort;
  for (size_t index = 0; index < piece->size / sort; index++) {
    const double term = get(terms, sort, index);
    if (!piece->is_shared)
      set(piece->shadow, sort, index, get(piece->shadow, sort, index) + term);
    else if (sort == SINGLES)
      __atomic_fetch_add((float *)piece->shadow + index, term, __ATOMIC_RELAXED);
    else
      __atomic_fetch_add((double *)piece->shadow + index, term, __ATOMIC_RELAXED);
  }
}

void add_adjoints(const Pinned *pinned, const char *image) {
  for (const Piece *piece = pinned->pieces; piece != pinned->pieces + pinned->count; piece++)
    if (piece->sort != BYTES)
      add_floats(piece, image + piece->offset);
    else if (!PUBLIC(add_untyped)(pinned->tags, piece->shadow, image + piece->offset, piece->size))
      PUBLIC(stop_hook)(pinned->site,
                        "it sends bytes whose type this rank never learns; give it a datatype of numbers");
}
