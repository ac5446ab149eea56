! Reads that leave variables alone, internal procedures that are passed on, assumed ranks, and rarer intrinsics.
include "check.inc"

module subject
  use check, only: n
  implicit none
contains
  recursive real(8) function halves(g, a, b, depth) result(total)
    real(8), external :: g
    real(8) :: a, b
    integer :: depth
    if (depth == 0) then
      total = (b - a) * g((a + b) / 2)
    else
      total = halves(g, a, (a + b) / 2, depth - 1) + halves(g, (a + b) / 2, b, depth - 1)
    end if
  end function

  real(8) function last_of(a)
    real(8) :: a(..)
    integer :: bounds(rank(a))
    bounds = ubound(a)
    last_of = 0
    select rank (a)
    rank (1)
      last_of = a(bounds(1))
    end select
  end function

  subroutine f(x, y)
    real(8) :: x(n), y, p(3), rate, drag
    complex(8) :: z, w
    character(40) :: text
    namelist /settings/ rate, drag
    p = x(1:3)**2
    z = cmplx(x(1), x(2), 8)
    w = z
    text = '5.0,,7.0,(1.0,2.0),,'
    read (text, *) p, z, w
    rate = x(3)
    drag = x(4)
    text = '&settings rate=2.0 /'
    read (text, nml=settings)
    y = sum(p) * rate * drag + aimag(z * w) + halves(curve, 0d0, 1d0, 2) + last_of(x(1:2)) * last_of(x(:4))
    y = y + sum(bessel_jn(0, 2, x(1))) + sum(bessel_yn(1, 2, abs(x(2)))) + erfc_scaled(x(3)) + erfc_scaled(9 + x(4))
    y = y + scale(x(1), 2) * fraction(1.1d0 * x(2)) + set_exponent(1.1d0 * x(3), 1) * nearest(x(4), 1d0)
  contains
    real(8) function curve(t)
      real(8) :: t
      curve = sin(x(1) * t + x(2))
    end function
  end subroutine
end module

include "main.inc"
