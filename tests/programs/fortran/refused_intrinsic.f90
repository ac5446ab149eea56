! expect-error: refused_intrinsic.f90:6
! expect-error: `fraction`
subroutine f(x, y)
  real(8) :: x(3), y
  y = x(1)
  y = y * fraction(x(2))
end subroutine

program main
  use enzyme
  external :: f
  real(8) :: x(3) = 1, dx(3) = 0, y, dy = 1
  call enzyme_autodiff(f, x, dx, y, dy)
end program
