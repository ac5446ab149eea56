/* MPI's constants and functions, for Open MPI and for the libraries that share MPICH's binary interface. A handle is
 * a pointer in the first and an `int` in the second, and is passed in a word in both. The running program finds out
 * which library it has. */

#pragma once

#include <stddef.h>
#include <stdint.h>

typedef intptr_t Handle;

#define WEAK extern __attribute__((weak))
WEAK char ompi_mpi_op_sum[], ompi_mpi_op_min[], ompi_mpi_op_max[], ompi_mpi_comm_null[], ompi_mpi_comm_world[];
WEAK char ompi_mpi_byte[], ompi_mpi_double[], mpi_fortran_in_place_[], *MPIR_F_MPI_IN_PLACE;
WEAK int *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
WEAK Handle MPI_Comm_f2c(int), MPI_Type_f2c(int), MPI_Op_f2c(int), MPI_Request_f2c(int);
WEAK int MPI_Request_c2f(Handle), MPI_Comm_c2f(Handle);

#define IS_OPEN_MPI (ompi_mpi_op_sum != NULL)
#define EITHER(open_mpi, mpich) (IS_OPEN_MPI ? (Handle)(open_mpi) : (Handle)(mpich))

#define SUM EITHER(ompi_mpi_op_sum, 0x58000003)
#define MINIMUM EITHER(ompi_mpi_op_min, 0x58000002)
#define MAXIMUM EITHER(ompi_mpi_op_max, 0x58000001)
#define NO_COMMUNICATOR EITHER(ompi_mpi_comm_null, 0x04000000)
#define WORLD EITHER(ompi_mpi_comm_world, 0x44000000)
#define BYTE EITHER(ompi_mpi_byte, 0x4c00010d)
#define OF_DOUBLES EITHER(ompi_mpi_double, 0x4c00080b)
#define IN_PLACE ((void *)EITHER(1, -1))
#define NO_STATUS ((void *)EITHER(0, 1))
#define NOBODY EITHER(-2, -1)
#define LARGEST_TAG_KEY EITHER(0, 0x64400001)
#define HANDLE_SIZE EITHER(sizeof(void *), sizeof(int))
#define STATUS_SIZE EITHER(24, 20)
#define SOURCE(status) ((status)->fields[EITHER(0, 2)])
#define TAG(status) ((status)->fields[EITHER(1, 3)])

enum { ANY_TAG = -1, UNDEFINED = -32766, LONGEST_NAME = 128 };

/* A Fortran status has the same bytes. */
typedef struct {
  _Alignas(8) int fields[6];
} Status;

typedef int Send(const void *, int, Handle, int, int, Handle),
    StartSend(const void *, int, Handle, int, int, Handle, void *);
Send MPI_Send, MPI_Ssend, MPI_Bsend;
StartSend MPI_Isend, MPI_Issend;
int MPI_Recv(void *, int, Handle, int, int, Handle, Status *), MPI_Irecv(void *, int, Handle, int, int, Handle, void *);
int MPI_Mprobe(int, int, Handle, void *, Status *), MPI_Mrecv(void *, int, Handle, void *, Status *);
int MPI_Wait(void *, Status *), MPI_Test(void *, int *, Status *), MPI_Waitany(int, void *, int *, Status *);
int MPI_Get_count(Status *, Handle, int *), MPI_Status_set_elements(Status *, Handle, int);
int MPI_Comm_rank(Handle, int *), MPI_Comm_size(Handle, int *), MPI_Comm_test_inter(Handle, int *),
    MPI_Comm_free(void *);
int MPI_Comm_get_attr(Handle, int, void *, int *), MPI_Type_get_name(Handle, char *, int *),
    MPI_Type_size(Handle, int *);
int MPI_Type_get_extent(Handle, intptr_t *, intptr_t *);
int MPI_Bcast(void *, int, Handle, int, Handle), MPI_Reduce(const void *, void *, int, Handle, Handle, int, Handle);
typedef int Combine(const void *, void *, int, Handle, Handle, Handle);
Combine MPI_Allreduce, MPI_Reduce_scatter_block;
typedef int Rooted(const void *, int, Handle, void *, int, Handle, int, Handle);
Rooted MPI_Gather, MPI_Scatter;
typedef int Exchange(const void *, int, Handle, void *, int, Handle, Handle);
Exchange MPI_Allgather, MPI_Alltoall;
