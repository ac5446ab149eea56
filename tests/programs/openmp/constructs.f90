! flags: -fopenmp
include "../fortran/check.inc"

module subject
contains
  subroutine f(x, y)
    real(8) :: x(12), y, field(12, 20), total, most, own, first, bins(2), product
    real(8), allocatable :: rows(:)
    integer :: i, j
    allocate (rows(20))
    total = 0; most = -9; bins = 0; product = 1; first = x(1) * x(2)
    !$omp parallel num_threads(3) private(own) firstprivate(first)
    !$omp do collapse(2)
    do j = 1, 20
      do i = 1, 12
        field(i, j) = sin(x(i) * j / 20) * first
      end do
    end do
    !$omp do reduction(+:total) reduction(max:most) schedule(dynamic, 2)
    do j = 1, 20
      own = sum(field(:, j) * x)
      rows(j) = own
      total = total + own**2
      most = max(most, own)
      !$omp atomic
      bins(1 + mod(j, 2)) = bins(1 + mod(j, 2)) + own
      !$omp critical
      product = product * (1 + own / 50)
      !$omp end critical
    end do
    !$omp single
    total = total * rows(3)
    !$omp end single
    !$omp sections
    !$omp section
    rows(1) = total * most
    !$omp section
    rows(2) = bins(1) * bins(2) * product
    !$omp end sections
    !$omp end parallel
    !$omp parallel do if (x(1) > 100)
    do j = 1, 20
      rows(j) = sin(rows(j) / 100)
    end do
    y = sum(rows)
  end subroutine
end module

include "../fortran/main.inc"
