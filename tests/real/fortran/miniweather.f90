! Twenty steps of miniWeather's rising thermal: the kinetic energy, by the bubble's heat and a wind.
module driver
  use miniweather
  implicit none
  real(8), parameter :: start(2) = [1d0, 0.5d0], step = 1d-3, tolerance = 1d-4
contains
  subroutine objective(x, y)
    real(8) :: x(2), y
    real(8), allocatable, dimension(:, :, :) :: now, work, fluxes, tendencies
    integer :: i
    if (.not. allocated(state)) call prepare
    now = state
    now(:, :, ID_RHOT) = x(1) * now(:, :, ID_RHOT)
    now(:, :, ID_UMOM) = x(2) + now(:, :, ID_UMOM)
    work = now
    allocate (fluxes, mold=flux)
    allocate (tendencies, mold=tend)
    do i = 1, 20
      call perform_timestep(now, work, fluxes, tendencies, dt)
    end do
    y = sum(now(:, :, ID_WMOM)**2)
  end subroutine

  subroutine prepare
    use enzyme
    call enzyme_inactive(prepare)
    call init(dt)
  end subroutine
end module
