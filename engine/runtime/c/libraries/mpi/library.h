/* MPI's constants and functions, for Open MPI and for the libraries that share MPICH's binary interface. A handle is
 * a pointer in the first and an `int` in the second, and is passed in a word in both. The running program finds out
 * which library it has. */

#pragma once

#include <stddef.h>
#include <stdint.h>

typedef intptr_t Handle;

#define WEAK extern __attribute__((weak))
WEAK char ompi_mpi_op_sum[], ompi_mpi_op_prod[], ompi_mpi_op_min[], ompi_mpi_op_max[], ompi_mpi_op_minloc[],
    ompi_mpi_op_maxloc[], ompi_mpi_comm_null[], ompi_mpi_comm_world[], ompi_mpi_info_null[], ompi_request_null[];
WEAK char ompi_mpi_byte[], ompi_mpi_float[], ompi_mpi_double[];
WEAK char mpi_fortran_in_place_[], mpi_fortran_bottom_[], *MPIR_F_MPI_IN_PLACE, *MPIR_F_MPI_BOTTOM;
WEAK int *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE, *const MPI_UNWEIGHTED;
WEAK Handle MPI_Comm_f2c(int), MPI_Type_f2c(int), MPI_Op_f2c(int), MPI_Request_f2c(int), MPI_Message_f2c(int);
WEAK int MPI_Request_c2f(Handle), MPI_Comm_c2f(Handle), MPI_Message_c2f(Handle);

#define IS_OPEN_MPI (ompi_mpi_op_sum != NULL)
#define EITHER(open_mpi, mpich) (IS_OPEN_MPI ? (Handle)(open_mpi) : (Handle)(mpich))

#define MAXIMUM EITHER(ompi_mpi_op_max, 0x58000001)
#define MINIMUM EITHER(ompi_mpi_op_min, 0x58000002)
#define SUM EITHER(ompi_mpi_op_sum, 0x58000003)
#define PRODUCT EITHER(ompi_mpi_op_prod, 0x58000004)
#define MINIMUM_AND_PLACE EITHER(ompi_mpi_op_minloc, 0x5800000b)
#define MAXIMUM_AND_PLACE EITHER(ompi_mpi_op_maxloc, 0x5800000c)
#define NO_COMMUNICATOR EITHER(ompi_mpi_comm_null, 0x04000000)
#define NO_INFO EITHER(ompi_mpi_info_null, 0x1c000000)
#define NO_REQUEST EITHER(ompi_request_null, 0x2c000000)
#define WORLD EITHER(ompi_mpi_comm_world, 0x44000000)
#define BYTE EITHER(ompi_mpi_byte, 0x4c00010d)
#define OF_SINGLES EITHER(ompi_mpi_float, 0x4c00040a)
#define OF_DOUBLES EITHER(ompi_mpi_double, 0x4c00080b)
#define IN_PLACE ((void *)EITHER(1, -1))
#define UNWEIGHTED ((int *)EITHER(2, MPI_UNWEIGHTED))
#define NO_STATUS ((void *)EITHER(0, 1))
#define NOBODY EITHER(-2, -1)
#define ANY_SOURCE EITHER(-1, -2)
#define CARTESIAN EITHER(1, 2)
#define C_ORDER EITHER(0, 56)
#define FIRST_COMBINER EITHER(0, 1)
#define FIRST_DISTRIBUTION EITHER(0, 121)
#define LARGEST_TAG_KEY EITHER(0, 0x64400001)
#define HANDLE_SIZE EITHER(sizeof(void *), sizeof(int))
#define STATUS_SIZE EITHER(24, 20)
#define SOURCE(status) ((status)->fields[EITHER(0, 2)])
#define TAG(status) ((status)->fields[EITHER(1, 3)])

enum { ANY_TAG = -1, UNDEFINED = -32766, DISTRIBUTED_GRAPH = 3, LONGEST_NAME = 128 };

/* Both count from `FIRST_COMBINER`. */
enum Combiner {
  NAMED,
  DUPLICATE,
  CONTIGUOUS,
  VECTOR,
  HVECTOR = 5,
  INDEXED,
  HINDEXED = 8,
  INDEXED_BLOCK,
  STRUCTURE = 11,
  SUBARRAY,
  DISTRIBUTED_ARRAY,
  FORTRAN_REAL,
  FORTRAN_COMPLEX,
  FORTRAN_INTEGER,
  RESIZED,
  HINDEXED_BLOCK,
};

/* Both count from `FIRST_DISTRIBUTION`. */
enum Distribution { IN_BLOCKS, CYCLIC, UNDISTRIBUTED };

/* A Fortran status has the same bytes. */
typedef struct {
  int fields[6];
} Status;

typedef int StartSend(const void *, int, Handle, int, int, Handle, void *);
StartSend MPI_Isend, MPI_Issend, MPI_Ibsend;
int MPI_Irecv(void *, int, Handle, int, int, Handle, void *), MPI_Imrecv(void *, int, Handle, void *, void *);
int MPI_Mprobe(int, int, Handle, void *, Status *), MPI_Improbe(int, int, Handle, int *, void *, Status *);
int MPI_Mrecv(void *, int, Handle, void *, Status *);
int MPI_Wait(void *, Status *), MPI_Test(void *, int *, Status *), MPI_Test_cancelled(const Status *, int *);
int MPI_Cancel(void *), MPI_Request_free(void *);
int MPI_Get_count(const Status *, Handle, int *), MPI_Status_set_elements(Status *, Handle, int);

int MPI_Comm_rank(Handle, int *), MPI_Comm_size(Handle, int *), MPI_Comm_test_inter(Handle, int *);
int MPI_Comm_split(Handle, int, int, void *), MPI_Comm_free(void *), MPI_Comm_get_attr(Handle, int, void *, int *);
int MPI_Topo_test(Handle, int *), MPI_Cartdim_get(Handle, int *), MPI_Cart_shift(Handle, int, int, int *, int *);
int MPI_Graph_neighbors_count(Handle, int, int *), MPI_Dist_graph_neighbors_count(Handle, int *, int *, int *);
int MPI_Dist_graph_neighbors(Handle, int, int *, int *, int, int *, int *);
int MPI_Dist_graph_create_adjacent(Handle, int, int *, int *, int, int *, int *, Handle, int, void *);

int MPI_Type_get_name(Handle, char *, int *), MPI_Type_size(Handle, int *), MPI_Type_free(void *);
int MPI_Type_get_extent(Handle, intptr_t *, intptr_t *), MPI_Type_get_envelope(Handle, int *, int *, int *, int *);
int MPI_Type_get_contents(Handle, int, int, int, int *, intptr_t *, void *);

int MPI_Bcast(void *, int, Handle, int, Handle), MPI_Reduce(const void *, void *, int, Handle, Handle, int, Handle);
typedef int Combine(const void *, void *, int, Handle, Handle, Handle);
Combine MPI_Allreduce, MPI_Scan, MPI_Exscan;
int MPI_Reduce_scatter(const void *, void *, int *, Handle, Handle, Handle);
int MPI_Gatherv(const void *, int, Handle, void *, int *, int *, Handle, int, Handle);
int MPI_Scatterv(const void *, int *, int *, Handle, void *, int, Handle, int, Handle);
int MPI_Allgatherv(const void *, int, Handle, void *, int *, int *, Handle, Handle);
typedef int Exchange(const void *, int *, int *, Handle, void *, int *, int *, Handle, Handle);
Exchange MPI_Alltoallv, MPI_Neighbor_alltoallv;
int MPI_Neighbor_alltoall(const void *, int, Handle, void *, int, Handle, Handle);

/* One of an array of C's handles. */
static inline Handle handle_in(const void *handles, size_t index) {
  return EITHER(((const Handle *)handles)[index], ((const int *)handles)[index]);
}
