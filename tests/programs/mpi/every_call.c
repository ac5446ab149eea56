// Each call that moves numbers, with each kind of datatype, on ranks with uneven shares.
// ranks: 3
#include "ranks.h"
#include <string.h>

enum { RANKS = 3, ROOM = 96, KINDS = 11, REDUCIBLE = 2 };

// An element is `unit` of `type`.
static MPI_Datatype type;
static MPI_Comm ring, line, arrows;
static int which, unit, counts[4], starts[4], mine[4], spaced[4], across[4];
static MPI_Aint bytes[4];
static int narrow_bytes[4];
static MPI_Datatype types[4];

#define OWN counts[rank]
#define AHEAD(buffer, count) buffer, count, type, NEXT, 0x7fff, WORLD
#define BEHIND(buffer) buffer, 3 * unit, type, PREVIOUS, MPI_ANY_TAG, WORLD
#define IGNORE MPI_STATUS_IGNORE
#define UNTIL(call) for (done = 0; !done; call)
#define EXCHANGE(start, ...) MPI_Irecv(BEHIND(b), r), MPI_Barrier(WORLD), start(AHEAD(a, OWN), r + 1); __VA_ARGS__
#define PERSISTENT(make)                                                                                               \
  MPI_Recv_init(BEHIND(b), r), make(AHEAD(a, OWN), r + 1);                                                             \
  for (int round = 0; round < 2; round++)                                                                              \
    MPI_Start(r), MPI_Barrier(WORLD), MPI_Startall(1, r + 1), MPI_Waitall(2, r, MPI_STATUSES_IGNORE), a[0] *= b[0];    \
  MPI_Request_free(r), MPI_Request_free(r + 1)
#define BLOCKING(send) MPI_Irecv(BEHIND(b), r), MPI_Barrier(WORLD), send(AHEAD(a, OWN)), MPI_Wait(r, IGNORE)
#define PROBED(probe, receive)                                                                                         \
  MPI_Isend(AHEAD(a, OWN), r + 1);                                                                                     \
  probe;                                                                                                               \
  MPI_Get_count(&status, type, &count);                                                                                \
  CHECK(count == counts[PREVIOUS]);                                                                                    \
  receive, MPI_Wait(r + 1, IGNORE)
#define ANY MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD

#define CASE(...)                                                                                                      \
  if (which == number++) {                                                                                             \
    __VA_ARGS__;                                                                                                       \
  }
#define TWINS(name, twin, ...) CASE(MPI_##name(__VA_ARGS__)) CASE(MPI_I##twin(__VA_ARGS__, r), MPI_Wait(r, IGNORE))

// Returns how many cases there are up to the reductions, or in all.
static int communicate(double *a, double *b, int with_reductions) {
  MPI_Request r[2];
  MPI_Status status, statuses[2];
  MPI_Message message;
  int number = 0, done, count, index, indices[2];
  char packed[ROOM * 8];
  CASE(BLOCKING(MPI_Send))
  CASE(BLOCKING(MPI_Ssend))
  CASE(BLOCKING(MPI_Bsend))
  CASE(BLOCKING(MPI_Rsend))
  CASE(MPI_Sendrecv(a, OWN, type, NEXT, 1, BEHIND(b), IGNORE))
  CASE(MPI_Sendrecv_replace(a, 2 * unit, type, NEXT, 1, ANY, IGNORE))
  CASE(EXCHANGE(MPI_Isend, MPI_Waitall(2, r, statuses)))
  CASE(EXCHANGE(MPI_Issend, MPI_Waitany(2, r, &index, IGNORE), MPI_Waitany(2, r, &index, &status)))
  CASE(EXCHANGE(MPI_Ibsend, UNTIL(MPI_Testall(2, r, &done, statuses))))
  CASE(EXCHANGE(MPI_Irsend, MPI_Request_free(r + 1); UNTIL(MPI_Test(r, &done, &status)); MPI_Barrier(WORLD)))
  CASE(EXCHANGE(MPI_Isend, for (count = 0; count != MPI_UNDEFINED;) MPI_Waitsome(2, r, &count, indices, statuses)))
  CASE(EXCHANGE(MPI_Isend, for (count = 0; count != MPI_UNDEFINED;) MPI_Testsome(2, r, &count, indices, statuses)))
  CASE(EXCHANGE(MPI_Isend, for (int i = 0; i < 2; i++) UNTIL(MPI_Testany(2, r, &index, &done, &status))))
  CASE(PERSISTENT(MPI_Send_init))
  CASE(PERSISTENT(MPI_Ssend_init))
  CASE(PERSISTENT(MPI_Bsend_init))
  CASE(PERSISTENT(MPI_Rsend_init))
  CASE(PROBED(MPI_Probe(ANY, &status), MPI_Recv(BEHIND(b), IGNORE)))
  CASE(PROBED(UNTIL(MPI_Iprobe(ANY, &done, &status)), MPI_Recv(BEHIND(b), IGNORE)))
  CASE(PROBED(MPI_Mprobe(ANY, &message, &status), MPI_Mrecv(b, count, type, &message, IGNORE)))
  CASE(PROBED(UNTIL(MPI_Improbe(ANY, &done, &message, &status)),
              (MPI_Imrecv(b, count, type, &message, r), MPI_Wait(r, IGNORE))))
  CASE(count = index = 0, MPI_Pack(a, OWN, type, packed, sizeof packed, &count, WORLD),
       MPI_Sendrecv(packed, count, MPI_PACKED, NEXT, 1, packed + 200, 200, MPI_PACKED, PREVIOUS, 1, WORLD, IGNORE),
       MPI_Unpack(packed + 200, 200, &index, b, counts[PREVIOUS], type, WORLD))
  TWINS(Bcast, bcast, a, 2 * unit, type, 1, WORLD)
  TWINS(Gather, gather, a, unit, type, b, unit, type, 1, WORLD)
  TWINS(Gatherv, gatherv, a, OWN, type, b, counts, starts, type, 2, WORLD)
  TWINS(Gatherv, gatherv, rank ? a : MPI_IN_PLACE, OWN, type, a, counts, starts, type, 0, WORLD)
  TWINS(Scatter, scatter, a, unit, type, b, unit, type, 1, WORLD)
  TWINS(Scatterv, scatterv, a, counts, starts, type, b, OWN, type, 2, WORLD)
  TWINS(Scatterv, scatterv, a, counts, starts, type, rank ? b : MPI_IN_PLACE, OWN, type, 0, WORLD)
  TWINS(Allgather, allgather, a, unit, type, b, unit, type, WORLD)
  TWINS(Allgatherv, allgatherv, a, OWN, type, b, counts, starts, type, WORLD)
  TWINS(Allgatherv, allgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, a, counts, starts, type, WORLD)
  TWINS(Alltoall, alltoall, a, unit, type, b, unit, type, WORLD)
  TWINS(Alltoallv, alltoallv, a, mine, spaced, type, b, counts, starts, type, WORLD)
  TWINS(Alltoallw, alltoallw, a, mine, narrow_bytes, types, b, counts, narrow_bytes, types, WORLD)
  TWINS(Neighbor_allgather, neighbor_allgather, a, unit, type, b, unit, type, line)
  TWINS(Neighbor_allgatherv, neighbor_allgatherv, a, OWN, type, b, across, spaced, type, ring)
  TWINS(Neighbor_alltoall, neighbor_alltoall, a, unit, type, b, unit, type, arrows)
  TWINS(Neighbor_alltoallv, neighbor_alltoallv, a, mine, spaced, type, b, across, spaced, type, line)
  TWINS(Neighbor_alltoallw, neighbor_alltoallw, a, mine, bytes, types, b, across, bytes, types, ring)
  if (!with_reductions)
    return number;
  const MPI_Op operations[] = {MPI_SUM, MPI_MIN, MPI_MAX, MPI_PROD};
  for (int i = 0; i < (type == MPI_DOUBLE ? 4 : 1); i++) {
    TWINS(Reduce, reduce, a, b, 3, type, operations[i], 1, WORLD)
    TWINS(Allreduce, allreduce, MPI_IN_PLACE, a, 3, type, operations[i], WORLD)
    TWINS(Reduce_scatter, reduce_scatter, a, b, counts, type, operations[i], WORLD)
    TWINS(Reduce_scatter_block, reduce_scatter_block, a, b, 2, type, operations[i], WORLD)
  }
  TWINS(Scan, scan, a, b, 3, type, MPI_SUM, WORLD)
  TWINS(Exscan, exscan, a, b, 3, type, MPI_SUM, WORLD)
  return number;
}

static void f(const double *x, double *y) {
  double a[ROOM], b[ROOM];
  for (int i = 0; i < ROOM; i++)
    a[i] = x[i % INPUTS] * (1 + 0.01 * i), b[i] = sin(x[(i + 1) % INPUTS]);
  communicate(a, b, 1);
  *y = 0;
  for (int i = 0; i < ROOM; i++)
    *y += cos(i + rank) * (a[i] * a[i] + b[i] * x[i % INPUTS]);
}

static MPI_Datatype datatype(int kind) {
  const int two[] = {2, 2}, ones[] = {1, 1}, places[] = {2, 0}, part[] = {2, 1}, corner[] = {0, 1};
  const int how[] = {MPI_DISTRIBUTE_CYCLIC}, usual[] = {MPI_DISTRIBUTE_DFLT_DARG};
  const MPI_Aint offsets[] = {24, 8};
  MPI_Datatype made, inner;
  switch (kind) {
  case 0: return MPI_DOUBLE;
  case 1: return MPI_C_DOUBLE_COMPLEX;
  case 2: return MPI_BYTE;
  case 3: MPI_Type_vector(2, 1, 2, MPI_DOUBLE, &made); break;
  case 4: MPI_Type_create_hvector(2, 1, 24, MPI_DOUBLE, &made); break;
  case 5: MPI_Type_indexed(2, ones, places, MPI_DOUBLE, &made); break;
  case 6: MPI_Type_create_hindexed_block(2, 1, offsets, MPI_DOUBLE, &made); break;
  case 7: MPI_Type_create_subarray(2, two, part, corner, MPI_ORDER_FORTRAN, MPI_DOUBLE, &made); break;
  case 8: MPI_Type_create_darray(2, 1, 1, (int[]){4}, how, usual, two, MPI_ORDER_C, MPI_DOUBLE, &made); break;
  case 9: MPI_Type_create_struct(2, (int[]){1, 8}, offsets, (MPI_Datatype[]){MPI_DOUBLE, MPI_UINT8_T}, &made); break;
  default: MPI_Type_contiguous(2, MPI_DOUBLE, &inner), MPI_Type_create_resized(inner, 0, 32, &made);
  }
  MPI_Type_commit(&made);
  return made;
}

int main(void) {
  static char attached[1 << 16];
  start_ranks(MPI_THREAD_SINGLE);
  MPI_Buffer_attach(attached, sizeof attached);
  MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &ring);
  MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &line);
  MPI_Dist_graph_create_adjacent(WORLD, rank, (int[]){0, 1}, MPI_UNWEIGHTED, 2 - rank, (int[]){2, 1}, MPI_UNWEIGHTED,
                                 MPI_INFO_NULL, 0, &arrows);
  for (int kind = 0; kind < KINDS; kind++) {
    type = datatype(kind), unit = type == MPI_BYTE ? 8 : 1;
    for (int peer = 0; peer < RANKS; peer++) {
      counts[peer] = (peer + 1) * unit, starts[peer] = (10 - 4 * peer) * unit, spaced[peer] = 4 * peer * unit;
      mine[peer] = (rank + 1) * unit, across[peer] = ((peer ? NEXT : PREVIOUS) + 1) * unit;
      bytes[peer] = narrow_bytes[peer] = 160 * peer, types[peer] = type;
    }
    which = -1;
    const int count = communicate(NULL, NULL, kind < REDUCIBLE);
    for (which = 0; which < count; which++) {
      if (getenv("VERBOSE"))
        fprintf(stderr, "datatype %d, case %d\n", kind, which);
      CHECK_RANKS(f, 1e-6, 1e-6);
    }
  }
  MPI_Finalize();
}
