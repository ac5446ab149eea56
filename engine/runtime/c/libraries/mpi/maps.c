#include "libraries/mpi/maps.h"

#include "libraries/hooks.h"
#include "libraries/mpi/images.h"

#include <stdlib.h>
#include <string.h>

/* The sizes of the parts in units, and then their starts. */
static int *parts_of(Shape shape, int unit) {
  int *const parts = allocated(2 * shape.peers * sizeof *parts);
  for (int peer = 0, start = 0; peer < shape.peers; start += parts[peer++]) {
    parts[peer] = (shape.sizes ? shape.sizes[peer] : (int)(shape.size / shape.peers)) / unit;
    parts[shape.peers + peer] = start;
  }
  return parts;
}

static Handle type_of(const Collective *it) { return it->sort == SINGLES ? OF_SINGLES : OF_DOUBLES; }

static void scan(const Collective *it, _Bool is_exclusive, Handle operation, _Bool backwards, const char *from,
                 char *to) {
  Handle communicator = backwards ? 0 : it->communicator;
  if (backwards)
    MPI_Comm_split(it->communicator, 0, it->ranks - it->rank, &communicator);
  const int count = it->from.size / it->sort;
  if (is_exclusive)
    MPI_Exscan(from, to, count, type_of(it), operation, communicator);
  else
    MPI_Scan(from, to, count, type_of(it), operation, communicator);
  for (int index = 0; is_exclusive && it->rank == (backwards ? it->ranks - 1 : 0) && index < count; index++)
    set(to, it->sort, index, operation == PRODUCT);
  if (backwards)
    MPI_Comm_free(&communicator);
}

void count_neighbours(Handle communicator, int *sources, int *destinations) {
  int topology, rank, is_weighted;
  MPI_Topo_test(communicator, &topology);
  MPI_Comm_rank(communicator, &rank);
  if (topology == DISTRIBUTED_GRAPH)
    return (void)MPI_Dist_graph_neighbors_count(communicator, sources, destinations, &is_weighted);
  if (topology == CARTESIAN)
    MPI_Cartdim_get(communicator, sources), *sources *= 2;
  else
    MPI_Graph_neighbors_count(communicator, rank, sources);
  *destinations = *sources;
}

/* Only a distributed graph may have an edge without its opposite. */
static Handle with_edges_reversed(const Collective *it) {
  int topology, sources = it->to.peers, destinations = it->from.peers;
  MPI_Topo_test(it->communicator, &topology);
  if (topology != DISTRIBUTED_GRAPH)
    return it->communicator;
  int *const ranks = allocated(2 * (sources + destinations) * sizeof *ranks), *const weights =
                                                                                  ranks + sources + destinations;
  MPI_Dist_graph_neighbors(it->communicator, sources, ranks, weights, destinations, ranks + sources, weights + sources);
  Handle reversed = 0;
  MPI_Dist_graph_create_adjacent(it->communicator, destinations, ranks + sources, UNWEIGHTED, sources, ranks,
                                 UNWEIGHTED, NO_INFO, 0, &reversed);
  free(ranks);
  return reversed;
}

void apply_map(const Collective *it, _Bool is_transposed, const char *from, char *to) {
  const Shape in = is_transposed ? it->to : it->from, out = is_transposed ? it->from : it->to;
  const Map map = is_transposed && it->map < ALL_REDUCE ? it->map ^ 1 : it->map;
  int *const sent = parts_of(in, map == REDUCE_AND_SCATTER ? it->sort : 1), *const received = parts_of(out, 1);
  const size_t whole = in.size ?: out.size;
  /* A rank may have no part in one end of a map that MPI takes whole. */
  char *const zeros = zeroed(in.size && out.size ? 0 : whole);
  from = in.size ? from : zeros, to = out.size || !in.size ? to : zeros;
  Handle communicator = map == NEIGHBOURS && is_transposed ? with_edges_reversed(it) : it->communicator;
  switch (map) {
  case BROADCAST:
    MPI_Bcast(it->rank == it->root ? memcpy(to, from, whole) : to, whole, BYTE, it->root, communicator);
    break;
  case REDUCE:
    MPI_Reduce(from, to, whole / it->sort, type_of(it), SUM, it->root, communicator);
    break;
  case GATHER:
    MPI_Gatherv(from, in.size, BYTE, to, received, received + out.peers, BYTE, it->root, communicator);
    break;
  case SCATTER:
    MPI_Scatterv(from, sent, sent + in.peers, BYTE, to, out.size, BYTE, it->root, communicator);
    break;
  case ALL_GATHER:
    MPI_Allgatherv(from, in.size, BYTE, to, received, received + out.peers, BYTE, communicator);
    break;
  case REDUCE_AND_SCATTER:
    MPI_Reduce_scatter(from, to, sent, type_of(it), SUM, communicator);
    break;
  case ALL_REDUCE:
    MPI_Allreduce(from, to, whole / it->sort, type_of(it), SUM, communicator);
    break;
  case ALL_TO_ALL:
    MPI_Alltoallv(from, sent, sent + in.peers, BYTE, to, received, received + out.peers, BYTE, communicator);
    break;
  case NEIGHBOURS:
    MPI_Neighbor_alltoallv(from, sent, sent + in.peers, BYTE, to, received, received + out.peers, BYTE, communicator);
    break;
  case SCAN:
  case EXCLUSIVE_SCAN:
    scan(it, map == EXCLUSIVE_SCAN, SUM, is_transposed, from, to);
    break;
  case COPY:
    memcpy(to, from, whole);
  }
  if (communicator != it->communicator)
    MPI_Comm_free(&communicator);
  free(sent), free(received), free(zeros);
}

/* Of the ranks that hold the extreme value, the lowest wins. */
static void keep_winners(const Collective *it, Handle operation, const char *values, size_t period, char *image) {
  const Sort sort = it->sort;
  const size_t count = it->from.size / sort;
  const _Bool is_minimum = operation == MINIMUM || operation == MINIMUM_AND_PLACE;
  char *const extremes = zeroed(it->from.size);
  double *const winners = allocated(count * sizeof *winners);
  MPI_Allreduce(values, extremes, count, type_of(it), is_minimum ? MINIMUM : MAXIMUM, it->communicator);
  for (size_t index = 0; index < count; index++)
    winners[index] = get(extremes, sort, index) == get(values, sort, index) ? it->rank : it->ranks;
  MPI_Allreduce(IN_PLACE, winners, count, OF_DOUBLES, MINIMUM, it->communicator);
  for (size_t index = 0; index < count; index++)
    if (winners[index - index % period] != it->rank)
      set(image, sort, index, 0);
  free(extremes), free(winners);
}

void weigh(const Collective *it, Handle operation, const char *values, size_t period, char *image) {
  if (operation != PRODUCT)
    return keep_winners(it, operation, values, period, image);
  for (int backwards = 0; backwards < 2; backwards++) {
    char *const others = zeroed(it->from.size);
    scan(it, 1, PRODUCT, backwards, values, others);
    for (size_t index = 0; index < it->from.size / it->sort; index++)
      set(image, it->sort, index, get(image, it->sort, index) * get(others, it->sort, index));
    free(others);
  }
}
