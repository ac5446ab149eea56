! Kepler's equation by a solver whose class is chosen by name, by the eccentricity and the mean motion.
module driver
  use root_module, only: root_scalar
  implicit none
  real(8), parameter :: start(2) = [0.4d0, 0.013d0], step = 1d-5, tolerance = 1d-6
contains
  subroutine objective(x, y)
    real(8) :: x(2), y, anomaly, rest
    integer :: day, status
    y = 0
    do day = 1, 200
      call root_scalar('brent', residual, 0d0, 4d0, anomaly, rest, status, rtol=1d-15, atol=1d-15)
      y = y + cos(anomaly)
    end do
  contains
    real(8) function residual(angle)
      real(8), intent(in) :: angle
      residual = angle - x(1) * sin(angle) - x(2) * day
    end function
  end subroutine
end module
