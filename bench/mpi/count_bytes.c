// Counts, through MPI's profiling interface, this rank's messages, and the bytes that all ranks send at levels 1 and 2
// of `MPI_Pcontrol`.
#include <mpi.h>
#include <stdio.h>

static int level;
static double bytes[3];
static long messages;

long sent_messages(void) { return messages; }

static void note(int count, MPI_Datatype type, int peer) {
  int size;
  PMPI_Type_size(type, &size);
  messages++;
  bytes[level] += peer == MPI_PROC_NULL ? 0 : count * size;
}

int MPI_Pcontrol(const int new_level, ...) { return level = new_level, MPI_SUCCESS; }

int MPI_Send(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks) {
  return note(count, type, peer), PMPI_Send(data, count, type, peer, tag, ranks);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks, MPI_Request *request) {
  return note(count, type, peer), PMPI_Isend(data, count, type, peer, tag, ranks, request);
}

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm ranks) {
  return note(count, type, 0), PMPI_Allreduce(from, to, count, type, operation, ranks);
}

int MPI_Finalize(void) {
  int rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Allreduce(MPI_IN_PLACE, bytes, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0 && bytes[1] > 0)
    printf("The primal sends %.0f bytes, and the gradient %.0f: %.2f times as many.\n", bytes[1], bytes[2],
           bytes[2] / bytes[1]);
  return PMPI_Finalize();
}
