! Module variables, `common`, `save`, `optional`, `value`, host variables and I/O.
include "check.inc"

module subject
  real(8) :: work(12)
  real(8), allocatable :: store(:)
contains
  real(8) function scaled(v, by)
    real(8), value :: v
    real(8), optional :: by
    real(8) :: shared
    common /block/ shared
    if (present(by)) v = v * by
    scaled = v * shared
  end function

  real(8) function twice(g, v)
    real(8), external :: g
    real(8) :: v
    twice = g(g(v))
  end function

  subroutine f(x, y)
    real(8) :: x(12), y, shared, two
    real(8), save :: last
    character(40) :: text
    common /block/ shared
    work = sin(x)
    store = work(3:9) * x(1)
    shared = x(2)
    last = x(3)**2
    write (text, '(2f10.4)') 2d0, x(4)
    read (text, *) two
    print *, "at", x(1), work
    y = scaled(x(4)) + scaled(x(5), x(6)) + two * last * sum(store) + inner(x(7)) + twice(inner, x(8))
    deallocate (store)
  contains
    real(8) function inner(v)
      real(8) :: v
      inner = cos(v) * x(12)
    end function
  end subroutine
end module

include "main.inc"
