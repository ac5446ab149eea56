! flags: -lopenblas
include "../fortran/check.inc"

module subject
contains
  subroutine f(x, y)
    real(8) :: x(12), y, a(3, 3), b(3)
    real(8), external :: ddot
    integer :: pivots(3), info
    a = reshape([4, 0, 0, 0, 0, 5, 0, 6, 0], [3, 3])
    call dgemm("N", "T", 3, 3, 4, 0.5d0, x, 3, x, 3, 1d0, a, 3)
    b = x(1:3)
    call dgesv(3, 1, a, 3, pivots, b, 3, info)
    y = ddot(3, b, 1, x, 4) + info
  end subroutine
end module

include "../fortran/main.inc"
