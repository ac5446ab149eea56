! The module `mpi_f08`: typed handles, a status as a record, keywords, and no `ierror`.
! ranks: 2
! levels: -O0 -O1
include "../fortran/check.inc"

module subject
  use mpi_f08
contains
  ! With a on one rank and b on the other, the total is a b^2 + b a^2.
  subroutine f(x, total, world)
    real(8) :: x, total, square, theirs
    type(MPI_Comm) :: world
    type(MPI_Request) :: request
    type(MPI_Status) :: status
    integer :: rank
    call MPI_Comm_rank(world, rank)
    square = x**2
    call MPI_Irecv(theirs, 1, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, MPI_ANY_TAG, world, request)
    call MPI_Send(square, 1, MPI_REAL8, 1 - rank, tag=7, comm=world)
    call MPI_Wait(request, status)
    if (status%MPI_SOURCE /= 1 - rank .or. status%MPI_TAG /= 7) error stop "the status is wrong"
    if (request /= MPI_REQUEST_NULL .or. world == MPI_COMM_NULL) error stop "a handle is wrong"
    total = x * theirs
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, world)
  end subroutine
end module

program main
  use enzyme
  use check
  use subject
  real(8) :: x, shadow = 0, total, seed
  type(MPI_Comm) :: world
  integer :: rank, error
  call MPI_Init()
  call MPI_Comm_dup(MPI_COMM_WORLD, world)
  call MPI_Comm_rank(world, rank, error)
  x = 2 + rank
  seed = 1 - rank
  call enzyme_autodiff(f, x, shadow, total, seed, enzyme_const, world)
  call expect("the gradient", [shadow], [merge(21d0, 16d0, rank == 0)], 1d-12)
  call MPI_Finalize()
end program
