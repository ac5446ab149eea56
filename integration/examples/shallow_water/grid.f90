! A rectangular basin on a staggered grid, and the water in it.
module grid
  implicit none
  private
  public :: basin, flow, make_basin, at_rest

  type :: basin
    integer :: nx, ny
    real(8) :: spacing, gravity, rotation, drag
    real(8), allocatable :: depth(:, :)
  contains
    procedure :: stable_step
  end type

  ! The height is at the cells' centres. Each velocity is on the faces that it crosses, and is zero at the walls.
  type :: flow
    real(8), allocatable :: height(:, :), u(:, :), v(:, :)
  end type

contains

  ! The bed rises towards the east, and has a ridge.
  function make_basin(nx, ny) result(self)
    integer, intent(in) :: nx, ny
    type(basin) :: self
    integer :: i, j
    self%nx = nx
    self%ny = ny
    self%spacing = 1000
    self%gravity = 9.81d0
    self%rotation = 1d-4
    self%drag = 1d-5
    allocate (self%depth(nx, ny))
    do concurrent (i=1:nx, j=1:ny)
      self%depth(i, j) = 100 - 30d0 * i / nx - 20 * exp(-(8d0 * j / ny - 4)**2)
    end do
  end function

  ! In this time the fastest wave crosses less than half a cell.
  pure real(8) function stable_step(self)
    class(basin), intent(in) :: self
    stable_step = 0.4d0 * self%spacing / sqrt(self%gravity * maxval(self%depth))
  end function

  subroutine at_rest(height, water)
    real(8), intent(in) :: height(:, :)
    type(flow), intent(out) :: water
    water%height = height
    allocate (water%u(0:size(height, 1), size(height, 2)), source=0d0)
    allocate (water%v(size(height, 1), 0:size(height, 2)), source=0d0)
  end subroutine
end module
