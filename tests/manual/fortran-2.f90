module smoothing
contains
  subroutine smooth(x)
    real(8) :: x(:)
    x = x * sum(x)
  end subroutine
end module

program main
  use smoothing
  include "1"
  real(8) :: x(2) = [2, 3], x_bar(2) = [1, 0]
  call smooth__enzyme_autodiff(smooth, x, x_bar)
  if (any(x_bar /= [7, 2])) error stop
end program
