! Intrinsics that move elements.
include "check.inc"

module subject
contains
  real(8) function weigh(v)
    real(8), intent(in) :: v(:, :)
    integer :: i, j
    weigh = sum([((sin(v(i, j) * (i + 2 * j)), i=1, size(v, 1)), j=1, size(v, 2))])
  end function

  subroutine f(x, y)
    real(8) :: x(12), y, a(3, 4)
    a = reshape(x, [3, 4], order=[2, 1])
    y = weigh(transpose(a)) + weigh(reshape(x(1:5), [2, 4], pad=x(9:10)))
    y = y + weigh(cshift(a, 1, dim=2)) + weigh(cshift(a, [1, -1, 2, 0]))
    y = y + weigh(eoshift(a, -1, dim=2)) + weigh(eoshift(a, 2, boundary=x(1:4)))
    y = y + weigh(spread(x(2:4), 1, 2)) + weigh(spread(pack(a, a > 0), 2, 2))
    y = y + weigh(unpack(x, a < 1, a * a)) + weigh(merge(a, -2 * a, a > 0))
    y = y + sum(cshift(x, 2) * eoshift(x, 1)) + sum(pack(x(1:4), x(1:4) > 0, x(5:10))**3)
  end subroutine
end module

include "main.inc"
