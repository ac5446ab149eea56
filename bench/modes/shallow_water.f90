! The gradient of the shallow-water example against its primal: 200 steps on 128 by 96 cells.
include "../../integration/examples/shallow_water/grid.f90"
include "../../integration/examples/shallow_water/dynamics.f90"
include "../../integration/examples/shallow_water/observations.f90"
include "../../integration/examples/shallow_water/adjoint.f90"

program comparison
  use adjoint
  use grid
  use observations
  implicit none
  type(basin) :: sea
  type(survey) :: data
  real(8), allocatable :: height(:, :), gradient(:, :)
  real(8) :: cost, times(3), fastest(2) = huge(1d0)
  integer :: round

  sea = make_basin(128, 96)
  data = make_survey(sea, hump(sea, 0.25d0, 0.625d0), times=20, steps_between=10)
  height = hump(sea, 0.6d0, 0.4d0)
  allocate (gradient, mold=height)
  do round = 1, 20
    times(1) = now_ms()
    call misfit(data, height, cost)
    times(2) = now_ms()
    if (cost <= 0) error stop "wrong misfit"
    call misfit_gradient(data, height, cost, gradient)
    times(3) = now_ms()
    fastest = min(fastest, times(2:) - times(:2))
  end do
  print "(a, f12.4)", "baseline_ms", fastest(1), "measured_ms", fastest(2), "peak_mb", peak_mb()
  if (.not. gradient_error(data, height, gradient) < 1d-6) error stop "wrong derivative"

contains

  real(8) function now_ms()
    integer(8) :: ticks, rate
    call system_clock(ticks, rate)
    now_ms = 1d3 * ticks / rate
  end function

  real(8) function peak_mb()
    character(80) :: line
    integer :: status
    open (newunit=status, file="/proc/self/status", action="read")
    line = ""
    do while (line(:6) /= "VmHWM:")
      read (status, "(a)") line
    end do
    read (line(8:), *) peak_mb
    peak_mb = peak_mb / 1024
  end function
end program
