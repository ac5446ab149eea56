! Reductions, whole and with `dim` and `mask`.
include "check.inc"

module subject
contains
  subroutine f(x, y)
    real(8) :: x(12), y, a(3, 4)
    integer :: d
    a = reshape(x, [3, 4])
    y = sum(a) * product(x(2:8:3)) + maxval(a) * minval(x, mask=x > 0) + norm2(x)
    y = y + sum(a, mask=a < 1)**2 + product(a, mask=a > 0) + dot_product(x(1:6), x(12:7:-1))
    do d = 1, 2
      y = y + sum(sin(sum(a, dim=d))) + sum(product(a, dim=d, mask=a > -1)**2) + sum(norm2(a, dim=d)**3)
      y = y + product(maxval(a, dim=d)) + sum(cos(minval(a, dim=d, mask=a > -1.5d0)))
    end do
    y = y + x(maxloc(x, dim=1))**2 + count(x > 0) * x(1) + modulo(5 * x(4), x(1)) * mod(x(9), x(3))
    y = y + reduce(x, blend) + reduce(x, by_value, mask=x > 0) + reduce(x, blend, mask=x > 99, identity=x(2))**2
    y = y + sum(sin(reduce(a, blend, dim=2)))
  end subroutine

  pure real(8) function blend(a, b)
    real(8), intent(in) :: a, b
    blend = sin(a) * b + a
  end function

  pure real(8) function by_value(a, b)
    real(8), value :: a, b
    by_value = blend(b, a)
  end function
end module

include "main.inc"
