// Buffers that hold more than floats of one kind, memory that MPI remembers, and the largest tag.
// ranks: 3
#include "ranks.h"
#include <stddef.h>
#include <string.h>

typedef struct {
  int id;
  float mass;
  double place;
  char name[3];
} Particle;

static MPI_Datatype record;
static int count, largest_tag;

static void particles(const double *x, double *y) {
  Particle own[2] = {{rank, x[0], x[1] * x[2], "ab"}, {7, x[3], x[4], "cd"}}, theirs[2], all[6];
  MPI_Status status = {.MPI_ERROR = 12345};
  MPI_Sendrecv(own, 2 * count, record, NEXT, largest_tag, theirs, 2 * count, record, MPI_ANY_SOURCE, largest_tag, WORLD, &status);
  CHECK(theirs[0].id == PREVIOUS && theirs[1].name[1] == 'd' && status.MPI_SOURCE == PREVIOUS);
  CHECK(status.MPI_ERROR == 12345 || status.MPI_ERROR == MPI_SUCCESS);
  theirs[0].place *= x[5] * theirs[0].mass + theirs[1].mass * theirs[1].place;
  MPI_Allgather(theirs, 2 * count, record, all, 2 * count, record, WORLD);
  MPI_Bcast(own, count, record, 1, WORLD);
  *y = own[0].mass * own[0].place;
  for (int i = 0; i < 6; i++)
    *y += all[i].mass * sin(all[i].place + all[i].id + rank);
}

static void from_the_bottom(const double *x, double *y) {
  double one = x[0] * x[1], *others = malloc(2 * sizeof *others);
  int number = rank;
  others[0] = x[2], others[1] = x[3] * x[3];
  MPI_Aint addresses[3];
  MPI_Datatype scattered;
  MPI_Get_address(&one, addresses), MPI_Get_address(others, addresses + 1), MPI_Get_address(&number, addresses + 2);
  MPI_Type_create_struct(3, (int[]){1, 2, 1}, addresses, (MPI_Datatype[]){MPI_DOUBLE, MPI_DOUBLE, MPI_INT}, &scattered);
  MPI_Type_commit(&scattered);
  const double before = one * others[1];
  MPI_Bcast(MPI_BOTTOM, 1, scattered, 2, WORLD);
  MPI_Type_free(&scattered);
  *y = before + number * one * others[0] * sin(others[1] + x[4]);
  free(others);
}

static void nearest(const double *x, double *y) {
  struct {
    double distance;
    int rank;
  } own = {x[0] * x[1], rank}, best;
  double unused;
  MPI_Request request;
  MPI_Irecv(&unused, 1, MPI_DOUBLE, PREVIOUS, 5, WORLD, &request);
  MPI_Cancel(&request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Allreduce(&own, &best, 1, MPI_DOUBLE_INT, MPI_MINLOC, WORLD);
  *y = best.distance * x[2 + best.rank];
}

int main(void) {
  start_ranks(MPI_THREAD_SINGLE);
  int *bound, is_set;
  MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &bound, &is_set);
  largest_tag = *bound;
  const MPI_Aint offsets[] = {offsetof(Particle, id), offsetof(Particle, mass), offsetof(Particle, place), offsetof(Particle, name)};
  MPI_Type_create_struct(4, (int[]){1, 1, 1, 3}, offsets, (MPI_Datatype[]){MPI_INT, MPI_FLOAT, MPI_DOUBLE, MPI_CHAR}, &record);
  MPI_Type_commit(&record);
  for (count = 1; count <= (int)sizeof(Particle); count += sizeof(Particle) - 1, record = MPI_BYTE)
    CHECK_RANKS(particles, 1e-3, 1e-3);
  CHECK_RANKS(from_the_bottom, 1e-6, 1e-6);
  CHECK_RANKS(nearest, 1e-6, 1e-6);
  MPI_Finalize();
}
