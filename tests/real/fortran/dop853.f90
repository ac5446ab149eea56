! Van der Pol's oscillator by an extension of the solver's class, by its damping and its start.
module driver
  use dop853_module, only: dop853_class
  implicit none
  real(8), parameter :: start(3) = [1.5d0, 2d0, 0.3d0], step = 1d-5, tolerance = 1d-5
  type, extends(dop853_class) :: oscillator
    real(8) :: damping
  end type
contains
  subroutine rates(me, t, y, dy)
    class(dop853_class), intent(inout) :: me
    real(8), intent(in) :: t, y(:)
    real(8), intent(out) :: dy(:)
    select type (me)
    class is (oscillator)
      dy = [y(2), me%damping * (1 - y(1)**2) * y(2) - y(1)]
    end select
  end subroutine

  subroutine objective(x, y)
    real(8) :: x(3), y, t, state(2)
    type(oscillator) :: solver
    logical :: is_ready
    integer :: status
    call solver%initialize(fcn=rates, n=2, status_ok=is_ready)
    solver%damping = x(1)
    t = 0
    state = x(2:)
    call solver%integrate(t, state, 20d0, [1d-12], [1d-12], iout=0, idid=status)
    y = state(1)
  end subroutine
end module
