! Tide gauges, and how far a simulation is from their records.
module observations
  use dynamics
  use grid
  implicit none
  private
  public :: survey, make_survey, misfit, hump

  ! There is a gauge in every so many cells, along each axis.
  integer, parameter :: gap = 4

  type :: survey
    type(basin) :: sea
    integer :: steps_between
    real(8), allocatable :: readings(:, :, :)
  end type

contains

  ! A mound of water, two metres high, at these fractions of the basin's sides.
  function hump(sea, x, y) result(height)
    type(basin), intent(in) :: sea
    real(8), intent(in) :: x, y
    real(8) :: height(sea%nx, sea%ny)
    integer :: i, j
    do concurrent (i=1:sea%nx, j=1:sea%ny)
      height(i, j) = 2 * exp(-60 * ((real(i, 8) / sea%nx - x)**2 + (real(j, 8) / sea%ny - y)**2))
    end do
  end function

  ! Records what the gauges see after the water is let go from this height.
  function make_survey(sea, height, times, steps_between) result(self)
    type(basin), intent(in) :: sea
    real(8), intent(in) :: height(:, :)
    integer, intent(in) :: times, steps_between
    type(survey) :: self
    type(flow) :: water
    integer :: time
    self%sea = sea
    self%steps_between = steps_between
    allocate (self%readings(sea%nx / gap, sea%ny / gap, times))
    call at_rest(height, water)
    do time = 1, times
      call advance(sea, water, sea%stable_step(), steps_between)
      self%readings(:, :, time) = water%height(gap::gap, gap::gap)
    end do
  end function

  ! Half the sum of the squared errors, and a penalty on roughness for what the gauges cannot see.
  subroutine misfit(data, height, cost)
    type(survey), intent(in) :: data
    real(8), intent(in) :: height(data%sea%nx, data%sea%ny)
    real(8), intent(out) :: cost
    type(flow) :: water
    real(8) :: dt
    integer :: time
    cost = 0.05d0 * (sum((height(2:, :) - height(:data%sea%nx - 1, :))**2) &
                     + sum((height(:, 2:) - height(:, :data%sea%ny - 1))**2))
    dt = data%sea%stable_step()
    call at_rest(height, water)
    do time = 1, size(data%readings, 3)
      call advance(data%sea, water, dt, data%steps_between)
      cost = cost + sum((water%height(gap::gap, gap::gap) - data%readings(:, :, time))**2) / 2
    end do
  end subroutine
end module
