! MPI's Fortran names, on a module's allocatable array too.
! ranks: 2
include "../fortran/check.inc"

module subject
  use mpi
  real(8), allocatable :: theirs(:)
contains
  ! With (a, b) on one rank and (c, d) on the other, the total is a c^2 + b d^2 + c a^2 + d b^2, plus the greater of a and c.
  subroutine f(x, total, rank)
    real(8) :: x(2), total, squares(2), most
    integer :: rank, error, index, requests(2), status(MPI_STATUS_SIZE)
    squares = x**2
    call MPI_Irecv(theirs, 2, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(squares, 2, MPI_REAL8, 1 - rank, 7, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitany(1, requests, index, status, error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    if (index /= 1 .or. status(MPI_SOURCE) /= 1 - rank) error stop "the status is wrong"
    total = sum(x * theirs)
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Allreduce(x, most, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, error)
    total = total + most
  end subroutine
end module

program main
  use enzyme
  use check
  use subject
  real(8) :: x(2), shadow(2) = 0, total, seed
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  allocate (theirs(2))
  x = merge([1, 2], [3, 5], rank == 0)
  seed = 1 - rank
  call enzyme_autodiff(f, x, shadow, total, seed, enzyme_const, rank)
  call expect("the gradient", shadow, merge([15d0, 45d0], [8d0, 24d0], rank == 0), 1d-12)
  shadow = 1
  call enzyme_fwddiff(f, x, shadow, total, seed, enzyme_const, rank)
  call expect("the value and its tangent", [total, seed], [85d0, 92d0], 1d-12)
  call MPI_Finalize(error)
end program
