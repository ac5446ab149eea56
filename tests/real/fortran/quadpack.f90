! Adaptive integrals of an internal procedure, by its host's parameters and the upper limit.
module driver
  use quadpack_double, only: dqags
  implicit none
  real(8), parameter :: start(3) = [0.7d0, 9d0, 3d0], step = 1d-5, tolerance = 1d-6
contains
  subroutine objective(x, y)
    real(8) :: x(3), y, part, error, work(400)
    integer :: k, evaluations, status, last, integers(100)
    y = 0
    do k = 1, 20
      call dqags(integrand, 0d0, x(3), 1d-12, 1d-12, part, error, evaluations, status, 100, 400, last, integers, work)
      y = y + part
    end do
  contains
    real(8) function integrand(t)
      real(8), intent(in) :: t
      integrand = exp(-x(1) * t) * sin(x(2) * t + k)
    end function
  end subroutine
end module
