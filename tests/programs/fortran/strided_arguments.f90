! An argument and its shadow are sections with different strides.
include "check.inc"

program main
  use check
  implicit none
  interface
    subroutine cubes__enzyme_autodiff(f, x, dx)
      real(8), external :: f
      real(8) :: x(:), dx(:)
    end subroutine
    real(8) function cubes(x)
      real(8), intent(in) :: x(:)
    end function
  end interface
  real(8) :: x(n), dx(4)
  x = point
  dx = 1
  call cubes__enzyme_autodiff(cubes, x(12:1:-3), dx)
  call expect("the gradient", dx, 1 + 3 * point(12:1:-3)**2, 1d-14)
end program

real(8) function cubes(x)
  real(8), intent(in) :: x(:)
  cubes = sum(x**3)
end function
