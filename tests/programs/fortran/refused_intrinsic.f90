! expect-error: refused_intrinsic.f90:6
! expect-error: `reduce
subroutine f(x, y)
  real(8) :: x(3), y
  y = x(1)
  y = y * reduce(real(x, 10), larger)
contains
  pure real(10) function larger(a, b)
    real(10), intent(in) :: a, b
    larger = max(a, b)
  end function
end subroutine

program main
  use enzyme
  external :: f
  real(8) :: x(3) = 1, dx(3) = 0, y, dy = 1
  call enzyme_autodiff(f, x, dx, y, dy)
end program
