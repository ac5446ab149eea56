! Checks `f(x, y)` of the module `subject`.
program main
  use enzyme
  use check
  use subject, only: f
  implicit none
  real(8) :: x(n), dx(n), gradient(n), y, dy
  x = point
  gradient = 0
  dy = 1
  call enzyme_autodiff(f, x, gradient, y, dy)
  x = point
  dx = point
  call enzyme_fwddiff(f, x, dx, y, dy)
  call expect_differences(f, gradient, dy)
end program
