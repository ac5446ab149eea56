! A pendulum by a class of variable steps, by its frequency and its start.
module driver
  use rklib_module, only: rk_class, rktp86_class
  implicit none
  real(8), parameter :: start(3) = [1.5d0, 2d0, 0.3d0], step = 1d-5, tolerance = 1d-5
contains
  subroutine objective(x, y)
    real(8) :: x(3), y, state(2)
    type(rktp86_class) :: solver
    call solver%initialize(n=2, f=rates, rtol=[1d-12], atol=[1d-12])
    call solver%integrate(0d0, x(2:), 0.1d0, 20d0, state)
    y = state(1)
  contains
    subroutine rates(me, t, angle, change)
      class(rk_class), intent(inout) :: me
      real(8), intent(in) :: t, angle(:)
      real(8), intent(out) :: change(:)
      change = [angle(2), -x(1) * sin(angle(1))]
    end subroutine
  end subroutine
end module
