/* The derivatives of collective calls. Each is a linear map from one shadow to another, and its transpose is a
 * collective call too. */

#include "libraries/mpi/collectives.h"

#include "base/context.h"
#include "base/names.h"
#include "libraries/hooks.h"
#include "libraries/mpi/messages.h"
#include "libraries/mpi/shadows.h"
#include "tape/steps.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static const enum Map transposes[] = {REDUCE,          BROADCAST,  SCATTER,    GATHER,
                                      SUM_AND_SCATTER, ALL_GATHER, ALL_REDUCE, ALL_TO_ALL};

Collective collective(const Call *call, enum Map map, int root, Handle communicator) {
  Collective it = {map, .root = root, .communicator = communicator};
  int is_between_groups;
  MPI_Comm_test_inter(communicator, &is_between_groups);
  expect(call, !is_between_groups, "it is collective, on an intercommunicator");
  MPI_Comm_rank(communicator, &it.rank);
  MPI_Comm_size(communicator, &it.ranks);
  return it;
}

static void transform(const Collective *it, enum Map map, char *from, char *to) {
  const int count = it->unit.count;
  const Handle type = it->unit.type, communicator = it->communicator;
  switch (map) {
  case BROADCAST:
    MPI_Bcast(it->rank == it->root ? memcpy(to, from, bytes_of(it->unit)) : to, count, type, it->root, communicator);
    return;
  case REDUCE:
    MPI_Reduce(from, to, count, type, SUM, it->root, communicator);
    return;
  case GATHER:
  case SCATTER:
    (map == GATHER ? MPI_Gather : MPI_Scatter)(from, count, type, to, count, type, it->root, communicator);
    return;
  case ALL_GATHER:
  case ALL_TO_ALL:
    (map == ALL_GATHER ? MPI_Allgather : MPI_Alltoall)(from, count, type, to, count, type, communicator);
    return;
  case ALL_REDUCE:
  case SUM_AND_SCATTER:
    (map == ALL_REDUCE ? MPI_Allreduce : MPI_Reduce_scatter_block)(from, to, count, type, SUM, communicator);
  }
}

static char *of_winners(const Collective *it, char *numbers) {
  for (int index = 0; it->wins && index < it->unit.count; index++)
    if (!it->wins[index])
      set(numbers, it->unit.size, index, 0);
  return numbers;
}

static void PUBLIC(reverse_collective)(UNUSED Context *context, void *record) {
  const Collective *it = record;
  char *to = access_shadow(it->to, TAKE, zeroed(bytes_of(it->to))), *from = zeroed(bytes_of(it->from));
  transform(it, transposes[it->map], to, from);
  free(access_shadow(it->from, ADD, of_winners(it, from)));
  free(to);
}

int delivered(const Call *call, const Collective *it, int error) {
  transcribe_buffer(call, it->to);
  return error;
}

void follow(const Call *call, const Collective *it) {
  if (call->context->loop)
    post_of(call)->office.communicator = it->communicator;
  cover_buffer(call, it->from, 0);
  cover_buffer(call, it->to, 1);
  if (!bytes_of(it->unit))
    return write_integers(call, it->to);
  if (call->is_reverse) {
    Collective kept = *it;
    kept.from = pinned(call, it->from, 0);
    kept.to = pinned(call, it->to, 1);
    memcpy(PUBLIC(add_step)(call->context, sizeof kept, PUBLIC(reverse_collective)), &kept, sizeof kept);
    return;
  }
  char *from = read_tangents(call, it->from, zeroed(bytes_of(it->from))), *to = zeroed(bytes_of(it->to));
  transform(it, it->map, of_winners(it, from), to);
  free(write_tangents(call, it->to, to));
  free(from);
  free(it->wins);
}

/* Of the ranks that hold the extreme value, the lowest wins. */
static _Bool *find_winners(const Call *call, const Collective *it, Handle operation) {
  const Buffer own = it->from;
  _Bool *wins = call->is_reverse ? PUBLIC(add_step)(call->context, own.count, NULL) : zeroed(own.count);
  char *numbers = zeroed(bytes_of(own));
  ONCE(MPI_Allreduce(own.data, numbers, own.count, own.type, operation, it->communicator));
  for (int index = 0; index < own.count; index++)
    set(numbers, own.size, index,
        get(numbers, own.size, index) == get(own.data, own.size, index) ? it->rank : it->ranks);
  ONCE(MPI_Allreduce(IN_PLACE, numbers, own.count, own.type, MINIMUM, it->communicator));
  transcribe(call, numbers, bytes_of(own));
  for (int index = 0; index < own.count; index++)
    wins[index] = get(numbers, own.size, index) == it->rank;
  free(numbers);
  return wins;
}

int reduce(Call *call, enum Map map) {
  Buffer from = memory(call);
  const Buffer to = buffer(call);
  const Handle operation = handle(call, MPI_Op_f2c);
  const int root = map == REDUCE ? INTEGER : 0;
  Collective it = collective(call, map, root, COMMUNICATOR);
  from.count = to.count, from.type = to.type;
  it.unit = it.from = typed(call, from.data == IN_PLACE ? to : from);
  if (map == ALL_REDUCE || it.rank == root)
    it.to = typed(call, to);
  if (bytes_of(it.unit) && (operation == MINIMUM || operation == MAXIMUM)) {
    it.wins = find_winners(call, &it, operation);
  } else if (it.unit.size && operation != SUM) {
    expect(call, !keeps_derivatives(it.from) && !keeps_derivatives(it.to),
           "its operation is not a sum, a minimum or a maximum");
    it.unit.size = 0;
  }
  follow(call, &it);
  return delivered(call, &it, ONCE(map == REDUCE ? MPI_Reduce(from.data, to.data, to.count, to.type, operation, root, it.communicator)
                       : MPI_Allreduce(from.data, to.data, to.count, to.type, operation, it.communicator)));
}

int distribute(Call *call, enum Map map) {
  const Buffer from = buffer(call), to = buffer(call);
  const _Bool is_rooted = map == GATHER || map == SCATTER;
  const int root = is_rooted ? INTEGER : 0;
  Collective it = collective(call, map, root, COMMUNICATOR);
  /* One side has a unit for each rank. In place, the other is within that. */
  const Buffer given = map == SCATTER ? to : from;
  const Buffer each = !is_rooted || it.rank == root ? typed(call, map == SCATTER ? from : to) : (Buffer){0};
  it.unit = given.data == IN_PLACE ? part_of(each, map == ALL_TO_ALL ? 0 : it.rank) : typed(call, given);
  const Buffer all = resized(each, each.count * it.ranks);
  const Buffer own = map == ALL_TO_ALL ? resized(it.unit, all.count) : it.unit;
  expect(call, !each.count || each.size == own.size, "its two datatypes differ");
  it.from = map == SCATTER ? all : own;
  it.to = map == SCATTER ? own : all;
  follow(call, &it);
  if (is_rooted)
    return delivered(call, &it, ONCE((map == GATHER ? MPI_Gather : MPI_Scatter)(from.data, from.count, from.type, to.data, to.count, to.type,
                                                      root, it.communicator)));
  return delivered(call, &it, ONCE((map == ALL_GATHER ? MPI_Allgather : MPI_Alltoall)(from.data, from.count, from.type, to.data, to.count,
                                                            to.type, it.communicator)));
}
