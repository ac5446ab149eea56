! A custom derivative and an inactive procedure. Both differ from what the bodies would give.
include "check.inc"

module subject
contains
  subroutine step(x, y)
    real(8) :: x, y
    y = anint(x)
  end subroutine

  subroutine step_tangent(x, dx, y, dy)
    real(8) :: x, dx, y, dy
    y = anint(x)
    dy = 10 * dx
  end subroutine

  real(8) function frozen(x)
    real(8) :: x
    frozen = x
  end function

  subroutine f(x, y)
    real(8) :: x, y
    call step(x, y)
    y = y + x * frozen(x)
  end subroutine
end module

program main
  use enzyme
  use check
  use subject
  real(8) :: x = 3, dx = 1, y, dy
  call enzyme_register_derivative(step, step_tangent)
  call enzyme_inactive(frozen)
  call enzyme_fwddiff(f, x, dx, y, dy)
  call expect("the tangent", [dy], [13d0], 0d0)
end program
