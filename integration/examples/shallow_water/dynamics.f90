! The shallow-water equations, with rotation and drag, stepped forward and backward in turn.
module dynamics
  use grid
  implicit none
  private
  public :: advance

contains

  subroutine advance(sea, water, dt, steps)
    type(basin), intent(in) :: sea
    type(flow), intent(inout) :: water
    real(8), intent(in) :: dt
    integer, intent(in) :: steps
    real(8), allocatable :: east(:, :), north(:, :)
    integer :: step
    allocate (east(0:sea%nx, sea%ny), north(sea%nx, 0:sea%ny), source=0d0)
    do step = 1, steps
      call accelerate(sea, sea%nx, sea%ny, dt, water%height, water%u, water%v)
      call find_fluxes(sea%nx, sea%ny, sea%depth, water%height, water%u, water%v, east, north)
      call move_water(sea%nx, sea%ny, dt / sea%spacing, east, north, water%height)
    end do
  end subroutine

  subroutine accelerate(sea, nx, ny, dt, height, u, v)
    type(basin), intent(in) :: sea
    integer, intent(in) :: nx, ny
    real(8), intent(in) :: dt, height(nx, ny)
    real(8), intent(inout) :: u(0:nx, ny), v(nx, 0:ny)
    real(8) :: push, turn, kept
    integer :: i, j
    push = dt * sea%gravity / sea%spacing
    turn = dt * sea%rotation / 4
    kept = 1 - dt * sea%drag
    do j = 1, ny
      do i = 1, nx - 1
        u(i, j) = kept * u(i, j) - push * (height(i + 1, j) - height(i, j)) &
                  + turn * (v(i, j) + v(i + 1, j) + v(i, j - 1) + v(i + 1, j - 1))
      end do
    end do
    do j = 1, ny - 1
      do i = 1, nx
        v(i, j) = kept * v(i, j) - push * (height(i, j + 1) - height(i, j)) &
                  - turn * (u(i, j) + u(i, j + 1) + u(i - 1, j) + u(i - 1, j + 1))
      end do
    end do
  end subroutine

  ! A face carries the whole column of water, which makes the equations nonlinear.
  subroutine find_fluxes(nx, ny, depth, height, u, v, east, north)
    integer, intent(in) :: nx, ny
    real(8), intent(in) :: depth(nx, ny), height(nx, ny), u(0:nx, ny), v(nx, 0:ny)
    real(8), intent(inout) :: east(0:nx, ny), north(nx, 0:ny)
    integer :: i, j
    do j = 1, ny
      do i = 1, nx - 1
        east(i, j) = u(i, j) * (column(i, j) + column(i + 1, j)) / 2
      end do
    end do
    do j = 1, ny - 1
      do i = 1, nx
        north(i, j) = v(i, j) * (column(i, j) + column(i, j + 1)) / 2
      end do
    end do
  contains
    pure real(8) function column(i, j)
      integer, intent(in) :: i, j
      column = depth(i, j) + height(i, j)
    end function
  end subroutine

  subroutine move_water(nx, ny, rate, east, north, height)
    integer, intent(in) :: nx, ny
    real(8), intent(in) :: rate, east(0:nx, ny), north(nx, 0:ny)
    real(8), intent(inout) :: height(nx, ny)
    height = height - rate * (east(1:, :) - east(:nx - 1, :) + north(:, 1:) - north(:, :ny - 1))
  end subroutine
end module
