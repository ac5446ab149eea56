/* The hooks of collective calls, and of those that pack. Each describes its call as a map between two buffers. The
 * derivative is made where the call starts, and blocks there even if the call does not. */

#include "libraries/mpi/images.h"
#include "libraries/mpi/maps.h"
#include "libraries/mpi/messages.h"
#include "tape/steps.h"

#include <stdlib.h>
#include <string.h>

/* One end of a call, with the sizes of its parts if it has one for each peer. */
typedef struct {
  Buffer buffer;
  int peers, *sizes;
} Side;

typedef struct {
  Collective collective;
  const Pinned *from, *to;
  /* For a reduction other than a sum: see `weigh`. */
  Handle operation;
  const char *values;
  size_t period;
} Step;

static void PUBLIC(reverse_collective)(UNUSED Context *context, void *record) {
  const Step *step = record;
  const Collective *it = &step->collective;
  char *const to = take_adjoints(step->to, zeroed(it->to.size)), *const from = zeroed(it->from.size);
  apply_map(it, 1, to, from);
  if (step->values)
    weigh(it, step->operation, step->values, step->period, from);
  add_adjoints(step->from, from);
  free(from), free(to);
}

static const void *taped(const Call *call, const void *bytes, size_t size) {
  return bytes && call->is_reverse ? memcpy(PUBLIC(add_step)(call->context, size, NULL), bytes, size) : bytes;
}

static Shape shape_of(const Call *call, const Side *side) {
  _Bool is_even = 1;
  for (int peer = 0; peer < side->peers; peer++)
    is_even &= side->sizes[peer] == side->sizes[0];
  return (Shape){side->buffer.runs.size, side->peers,
                 is_even ? NULL : taped(call, side->sizes, side->peers * sizeof(int))};
}

static void follow(const Call *call, Step step, const Side *from, const Side *to) {
  Collective *const it = &step.collective;
  it->from = shape_of(call, from), it->to = shape_of(call, to);
  for (size_t lane = 0; lane < call->width && call->is_reverse; lane++) {
    step.from = pin(call, &from->buffer, lane, 0), step.to = pin(call, &to->buffer, lane, 1);
    *(Step *)PUBLIC(add_step)(call->context, sizeof step, PUBLIC(reverse_collective)) = step;
  }
  for (size_t lane = 0; lane < call->width && !call->is_reverse; lane++) {
    char *const given = read_tangents(call, &from->buffer, lane, zeroed(it->from.size)), *const taken =
                                                                                             zeroed(it->to.size);
    if (step.values)
      weigh(it, step.operation, step.values, step.period, given);
    apply_map(it, 0, given, taken);
    write_tangents(call, &to->buffer, lane, taken);
    free(given), free(taken);
  }
}

/* For bytes that carry no derivative: what is read must have none, and what is written loses its own. */
static void overwrite(const Call *call, Buffer *from, Buffer *to) {
  for (Buffer *each = from; each; each = each == from ? to : NULL)
    for (size_t index = 0; index < each->runs.count; index++)
      each->runs.all[index].sort = INTEGERS;
  const Step step = {.collective.map = COPY};
  const Side nothing = {0};
  for (size_t lane = 0; lane < call->width && keeps_derivatives(from); lane++)
    free(call->is_reverse ? (pin(call, from, lane, 0), NULL)
                          : read_tangents(call, from, lane, zeroed(from->runs.size)));
  if (keeps_derivatives(to))
    follow(call, step, &nothing, &(Side){*to, 0, NULL});
}

static Collective collective(const Call *call, Map map, int root, Handle communicator) {
  Collective it = {map, communicator, .root = root};
  int is_between_groups;
  MPI_Comm_test_inter(communicator, &is_between_groups);
  expect(call, !is_between_groups, "it is collective, on an intercommunicator");
  MPI_Comm_rank(communicator, &it.rank);
  MPI_Comm_size(communicator, &it.ranks);
  if (call->context->loop)
    post_of(call)->office.communicator = communicator;
  return it;
}

static void drop_side(Side *side) { drop_buffer(&side->buffer), free(side->sizes); }

/* Makes the program's own call, and drops both sides. */
static int deliver(const Call *call, _Bool blocks, Side *from, Side *to) {
  void *const request = from_end(call, 0)->pointer;
  announce(call, request, blocks ? 0 : handle_size(call));
  const int error = PRIMAL;
  if (blocks) {
    transcribe_buffer(call, &to->buffer);
  } else {
    transcribe(call, request, handle_size(call));
    const Handle key = handle_at(call, request, 0, MPI_Request_f2c);
    keep_transfer(call,
                  &(Transfer){.key = key, COLLECTIVE, .buffer = to->buffer, .is_active = 1, .site = call->message});
    to->buffer = (Buffer){0};
  }
  drop_side(from), drop_side(to);
  return error;
}

/* How the arguments describe a side: by one count, by a count for all peers, or by arrays of counts and displacements,
 * and perhaps of datatypes. */
typedef enum { WHOLE, EVEN, UNEVEN, TYPED } Layout;

typedef struct {
  Layout layout;
  Buffer buffer;
  /* The arguments after the pointer, which may mean nothing on this rank. */
  Argument *rest;
} Described;

static Described described(Call *call, Layout layout) {
  const Described it = {layout, buffer(call), call->next};
  call->next += layout < UNEVEN ? 2 : 3;
  return it;
}

enum { EVERY_PEER = -1 };

/* The side that the arguments describe, or only one peer's part of it. */
static Side side_of(const Call *whole, const Described *it, int peers, int only, _Bool has_wide_starts) {
  Call reader = *whole, *const call = &reader;
  reader.next = it->rest;
  Side side = {empty_like(call, &it->buffer), only == EVERY_PEER && it->layout ? peers : 0,
               zeroed(peers * sizeof(int))};
  const _Bool is_wide = it->layout == TYPED && has_wide_starts, has_arrays = it->layout >= UNEVEN;
  const int count = has_arrays ? 0 : INTEGER, *const counts = has_arrays ? array(call, peers * sizeof(int)) : NULL;
  const void *const starts = has_arrays ? array(call, peers * (is_wide ? sizeof(intptr_t) : sizeof(int))) : NULL;
  const Handle common = it->layout == TYPED ? 0 : DATATYPE;
  if (it->layout == WHOLE)
    add_to(call, &side.buffer, 0, count, common);
  for (int peer = 0; it->layout != WHOLE && peer < peers; peer++) {
    const int length = has_arrays ? counts[peer] : count;
    if (length <= 0 || (only != EVERY_PEER && peer != only))
      continue;
    const intptr_t start = is_wide  ? ((const intptr_t *)starts)[peer]
                           : starts ? ((const int *)starts)[peer]
                                    : (intptr_t)peer * count;
    const size_t before = side.buffer.runs.size;
    add_to(call, &side.buffer, common ? start * extent_of(common) : start, length,
           common ?: handle_at(call, call->next->pointer, peer, MPI_Type_f2c));
    side.sizes[peer] = side.buffer.runs.size - before;
  }
  return side;
}

/* Makes the whole of a side its part for each peer. */
static void repeat_for(const Call *call, Side *side, int peers) {
  Side repeated = {empty_like(call, &side->buffer), peers, zeroed(peers * sizeof(int))};
  for (int peer = 0; peer < peers; peer++) {
    repeated.sizes[peer] = side->buffer.runs.size;
    for (size_t index = 0; index < side->buffer.runs.count; index++)
      add_run(&repeated.buffer.runs, side->buffer.runs.all[index]);
  }
  drop_side(side);
  *side = repeated;
}

/* Beyond the edge of a grid, a neighbour's part is left as it is. */
static void leave_out_edges(const Call *call, Handle communicator, Side *side) {
  int topology, neighbours[2];
  MPI_Topo_test(communicator, &topology);
  if (topology != CARTESIAN)
    return;
  Buffer kept = empty_like(call, &side->buffer);
  Run *run = side->buffer.runs.all;
  for (int peer = 0; peer < side->peers; peer++) {
    MPI_Cart_shift(communicator, peer / 2, 1, neighbours, neighbours + 1);
    for (size_t rest = side->sizes[peer], size; rest; rest -= size, run += !(run->size -= size)) {
      size = rest < run->size ? rest : run->size;
      if (neighbours[peer % 2] != NOBODY)
        add_run(&kept.runs, (Run){run->start, size, run->sort, run->block});
      run->start += size;
    }
    side->sizes[peer] *= neighbours[peer % 2] != NOBODY;
  }
  drop_buffer(&side->buffer);
  side->buffer = kept;
}

/* Where several ranks get the same bytes, the transpose adds. If those are not floats of one kind, each rank's adjoints
 * come back apart. Ranks with even counts all know alike whether they only move integers. */
static int move(const Call *call, Collective it, _Bool is_even, _Bool blocks, Side from, Side to) {
  cover_buffer(call, &from.buffer, 0);
  cover_buffer(call, &to.buffer, 1);
  it.sort = sort_of_all(to.buffer.runs.size ? &to.buffer : &from.buffer);
  if (is_even && it.sort == INTEGERS && it.map != NEIGHBOURS) {
    overwrite(call, &from.buffer, &to.buffer);
    return deliver(call, blocks, &from, &to);
  }
  if ((it.map == BROADCAST || it.map == ALL_GATHER) && it.sort != SINGLES && it.sort != DOUBLES) {
    repeat_for(call, &from, it.map == ALL_GATHER || it.rank == it.root ? it.ranks : 0);
    it.map = it.map == BROADCAST ? SCATTER : ALL_TO_ALL;
  }
  follow(call, (Step){.collective = it}, &from, &to);
  return deliver(call, blocks, &from, &to);
}

static int broadcast(Call *call, _Bool blocks) {
  Described data = described(call, WHOLE);
  const int root = INTEGER;
  const Collective it = collective(call, BROADCAST, root, COMMUNICATOR);
  const Side from = it.rank == root ? side_of(call, &data, 0, EVERY_PEER, 0) : (Side){0};
  const Side to = side_of(call, &data, 0, EVERY_PEER, 0);
  drop_buffer(&data.buffer);
  return move(call, it, 1, blocks, from, to);
}

/* In place, the side with one part lies within the side with all. */
static int distribute(Call *call, Map map, Layout sent, Layout received, _Bool blocks) {
  Described sides[2] = {described(call, sent), described(call, received)};
  const _Bool is_rooted = map == GATHER || map == SCATTER;
  const int root = is_rooted ? INTEGER : 0, many = map != SCATTER, one = !many;
  const Collective it = collective(call, map, root, COMMUNICATOR);
  int peers[2] = {it.ranks, it.ranks};
  if (map == NEIGHBOURS)
    count_neighbours(it.communicator, peers + 1, peers);
  Side found[2] = {0};
  if (!is_rooted || it.rank == root)
    found[many] = side_of(call, &sides[many], peers[many], EVERY_PEER, map == NEIGHBOURS);
  found[one] = sides[one].buffer.data != IN_PLACE
                   ? side_of(call, &sides[one], peers[one], EVERY_PEER, map == NEIGHBOURS)
                   : side_of(call, &sides[many], it.ranks, map == ALL_TO_ALL ? EVERY_PEER : it.rank, 0);
  if (map == NEIGHBOURS && sent == WHOLE)
    repeat_for(call, &found[0], peers[0]);
  for (int side = 0; side < 2; side++) {
    if (map == NEIGHBOURS)
      leave_out_edges(call, it.communicator, &found[side]);
    drop_buffer(&sides[side].buffer);
  }
  return move(call, it, sent < UNEVEN && received < UNEVEN, blocks, found[0], found[1]);
}

/* Takes the runs that are not floats out of a side. */
static Buffer split_off_integers(const Call *call, Side *side) {
  Buffer floats = empty_like(call, &side->buffer), integers = empty_like(call, &side->buffer);
  for (const Run *run = side->buffer.runs.all; run != side->buffer.runs.all + side->buffer.runs.count; run++)
    add_run(run->sort > BYTES ? &floats.runs : &integers.runs, *run);
  drop_buffer(&side->buffer);
  side->buffer = floats;
  return integers;
}

static void follow_reduction(const Call *call, Step step, size_t count, Side *from, Side *to) {
  Collective *const it = &step.collective;
  const Handle operation = step.operation;
  const size_t size = from->buffer.runs.size;
  it->sort = sort_of_all(&from->buffer);
  step.period = size / it->sort / count;
  const _Bool selects =
      operation == MINIMUM || operation == MAXIMUM || operation == MINIMUM_AND_PLACE || operation == MAXIMUM_AND_PLACE;
  const _Bool has_weights = it->map < SCAN && (selects || (operation == PRODUCT && step.period == 1));
  if ((it->sort != SINGLES && it->sort != DOUBLES) || (operation != SUM && !has_weights))
    return expect(
        call, !keeps_derivatives(&from->buffer) && !keeps_derivatives(&to->buffer),
        "its operation has no rule for this call and datatype; gather the values, and combine them in a loop");
  char *const values = has_weights ? pack(&from->buffer, allocated(size)) : NULL;
  step.values = taped(call, values, size);
  for (int peer = 0; peer < from->peers; peer++)
    from->sizes[peer] *= size / count;
  follow(call, step, from, to);
  free(values);
}

static int reduce(Call *call, Map map, _Bool has_counts, _Bool blocks) {
  Side from = {buffer(call), 0, NULL}, to = {buffer(call), 0, NULL};
  Call counter = *call;
  call->next++;
  const Handle type = DATATYPE, operation = handle(call, MPI_Op_f2c);
  const int root = map == REDUCE ? INTEGER : 0;
  const Collective it = collective(call, map, root, COMMUNICATOR);
  const int *const counts = has_counts ? array(&counter, it.ranks * sizeof(int)) : NULL;
  const int own = counts ? counts[it.rank] : integer(&counter);
  int total = own;
  if (map == REDUCE_AND_SCATTER) {
    from.sizes = allocated((from.peers = it.ranks) * sizeof(int)), total = 0;
    for (int peer = 0; peer < it.ranks; peer++)
      total += from.sizes[peer] = counts ? counts[peer] : own;
  }
  if (from.buffer.data == IN_PLACE)
    drop_buffer(&from.buffer), from.buffer = empty_like(call, &to.buffer);
  add_to(call, &from.buffer, 0, total, type);
  const _Bool receives = map == REDUCE ? it.rank == root : map != EXCLUSIVE_SCAN || it.rank;
  Side whole = {empty_like(call, &to.buffer), 0, NULL};
  for (Side *side = &to; side && receives; side = side == &to ? &whole : NULL)
    add_to(call, &side->buffer, 0, own, type);
  cover_buffer(call, &from.buffer, 0);
  cover_buffer(call, &to.buffer, 1);
  Buffer given = split_off_integers(call, &from), taken = split_off_integers(call, &to);
  overwrite(call, &given, &taken);
  if (from.buffer.runs.size)
    follow_reduction(call, (Step){it, .operation = operation}, total, &from, &to);
  drop_buffer(&given), drop_buffer(&taken), drop_side(&to);
  return deliver(call, blocks, &from, &whole);
}

#define COLLECTIVE(name, function, ...)                                                                                \
  RULE(name) { return function(__VA_ARGS__, 1); }                                                                      \
  RULE(i##name) { return function(__VA_ARGS__, 0); }

COLLECTIVE(bcast, broadcast, call)
COLLECTIVE(gather, distribute, call, GATHER, WHOLE, EVEN)
COLLECTIVE(gatherv, distribute, call, GATHER, WHOLE, UNEVEN)
COLLECTIVE(scatter, distribute, call, SCATTER, EVEN, WHOLE)
COLLECTIVE(scatterv, distribute, call, SCATTER, UNEVEN, WHOLE)
COLLECTIVE(allgather, distribute, call, ALL_GATHER, WHOLE, EVEN)
COLLECTIVE(allgatherv, distribute, call, ALL_GATHER, WHOLE, UNEVEN)
COLLECTIVE(alltoall, distribute, call, ALL_TO_ALL, EVEN, EVEN)
COLLECTIVE(alltoallv, distribute, call, ALL_TO_ALL, UNEVEN, UNEVEN)
COLLECTIVE(alltoallw, distribute, call, ALL_TO_ALL, TYPED, TYPED)
COLLECTIVE(neighbor_allgather, distribute, call, NEIGHBOURS, WHOLE, EVEN)
COLLECTIVE(neighbor_allgatherv, distribute, call, NEIGHBOURS, WHOLE, UNEVEN)
COLLECTIVE(neighbor_alltoall, distribute, call, NEIGHBOURS, EVEN, EVEN)
COLLECTIVE(neighbor_alltoallv, distribute, call, NEIGHBOURS, UNEVEN, UNEVEN)
COLLECTIVE(neighbor_alltoallw, distribute, call, NEIGHBOURS, TYPED, TYPED)
COLLECTIVE(reduce, reduce, call, REDUCE, 0)
COLLECTIVE(allreduce, reduce, call, ALL_REDUCE, 0)
COLLECTIVE(reduce_scatter, reduce, call, REDUCE_AND_SCATTER, 1)
COLLECTIVE(reduce_scatter_block, reduce, call, REDUCE_AND_SCATTER, 0)
COLLECTIVE(scan, reduce, call, SCAN, 0)
COLLECTIVE(exscan, reduce, call, EXCLUSIVE_SCAN, 0)

/* Both libraries pack a message as its bytes alone. The call is local, so a step that runs again makes it too. */
static int copy(Call *call, Side typed, Side packed, int *position, _Bool packs) {
  const int start = *position, size = typed.buffer.runs.size;
  const Side *const from = packs ? &typed : &packed, *const to = packs ? &packed : &typed;
  add_to(call, &packed.buffer, start, size, BYTE);
  announce(call, position, sizeof *position);
  cover_buffer(call, &from->buffer, 0);
  cover_buffer(call, &to->buffer, 1);
  follow(call, (Step){.collective.map = COPY}, from, to);
  const int error = call->primal(call->arguments);
  expect(call, error || *position == start + size, "this library packs more than the bytes; use a derived datatype");
  drop_side(&typed), drop_side(&packed);
  return error;
}

static Side whole_side(Call *call) {
  Described data = described(call, WHOLE);
  const Side side = side_of(call, &data, 0, EVERY_PEER, 0);
  drop_buffer(&data.buffer);
  return side;
}

RULE(pack) {
  const Side typed = whole_side(call), packed = {buffer(call), 0, NULL};
  return copy(call, typed, packed, call->next[1].pointer, 1);
}

RULE(unpack) {
  const Side packed = {buffer(call), 0, NULL};
  int *const position = call->next[1].pointer;
  call->next += 2;
  return copy(call, whole_side(call), packed, position, 0);
}
