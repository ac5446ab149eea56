! flags: -fopenmp
! levels: -O0 -O2
include "../fortran/check.inc"

module subject
contains
  subroutine f(x, y)
    real(8) :: x(12), y, bins(3), last, row(3), squares(12), copied, scale
    real(8), allocatable :: scratch(:)
    integer :: i
    bins = 0; row = x(1:3); scale = 1
    allocate (scratch(3))
    !$omp parallel do reduction(+:bins) lastprivate(last) firstprivate(row) private(scratch)
    do i = 1, 12
      scratch = row * x(i)
      last = sum(scratch)
      bins(1 + mod(i, 3)) = bins(1 + mod(i, 3)) + last
    end do
    !$omp parallel private(copied)
    !$omp workshare
    squares = x * x
    !$omp end workshare
    !$omp single
    copied = squares(2)
    !$omp end single copyprivate(copied)
    !$omp do schedule(static, 2)
    do i = 1, 12
      !$omp atomic
      scale = scale * (1 + copied * squares(i) / 9)
    end do
    !$omp end parallel
    y = product(bins) * last + scale
  end subroutine
end module

include "../fortran/main.inc"
