! A tensor-product spline in an object with a final procedure, by the table's parameters and the points.
module driver
  use bspline_module, only: bspline_2d
  implicit none
  real(8), parameter :: start(3) = [3d0, 2d0, 0.9d0], step = 1d-6, tolerance = 1d-6
contains
  subroutine objective(x, y)
    real(8) :: x(3), y, grid(40), table(40, 40), value
    type(bspline_2d) :: surface
    integer :: i, status
    grid = [(i / 39d0, i = 0, 39)]
    table = sin(x(1) * spread(grid, 1, 40)) * exp(x(2) * spread(grid, 2, 40))
    call surface%initialize(grid, grid, table, 4, 4, status)
    y = 0
    do i = 1, 1000
      call surface%evaluate(x(3) * sin(1d0 * i)**2, x(3) * cos(2d0 * i)**2, 0, 0, value, status)
      y = y + value**2
    end do
  end subroutine
end module
