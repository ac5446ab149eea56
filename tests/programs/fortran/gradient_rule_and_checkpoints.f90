! A custom gradient, which differs from what the body would give, within a loop that is reversed from snapshots.
include "check.inc"

module subject
contains
  subroutine step(x, y)
    real(8) :: x, y
    y = anint(x)
  end subroutine

  subroutine step_forward(x, dx, y, dy)
    real(8) :: x, dx, y, dy
    y = anint(x)
  end subroutine

  subroutine step_reverse(x, dx, y, dy)
    real(8) :: x, dx, y, dy
    dx = dx + 10 * dy
    dy = 0
  end subroutine

  subroutine f(x, y)
    use enzyme
    real(8) :: x(2), y, rounded
    integer :: i
    call step(x(2), rounded)
    do i = 1, 50
      call enzyme_checkpoint(4)
      x(1) = x(1) * 1.01d0
    end do
    y = x(1) * rounded
  end subroutine
end module

program main
  use enzyme
  use check
  use subject
  real(8) :: x(2) = [3d0, 2.2d0], dx(2) = 0, y, dy = 1
  call enzyme_register_gradient(step, step_forward, step_reverse)
  call enzyme_autodiff(f, x, dx, y, dy)
  call expect("the gradient", dx, [2, 30] * 1.01d0**50, 1d-12)
end program
