! Robertson's stiff kinetics by DVODE, with a Jacobian from differences, by its three rates.
module driver
  use dvode_module, only: dvode_t
  implicit none
  real(8), parameter :: start(3) = 1, step = 1d-3, tolerance = 1d-3
  real(8) :: k(3)
contains
  subroutine rates(me, n, t, y, dy)
    class(dvode_t), intent(inout) :: me
    integer :: n
    real(8) :: t, y(n), dy(n)
    dy(1) = -0.04d0 * k(1) * y(1) + 1d4 * k(2) * y(2) * y(3)
    dy(3) = 3d7 * k(3) * y(2)**2
    dy(2) = -dy(1) - dy(3)
  end subroutine

  subroutine objective(x, y)
    real(8) :: x(3), y, amounts(3), t, work(67)
    integer :: integers(33), state
    type(dvode_t) :: solver
    k = x
    amounts = [1, 0, 0]
    t = 0
    state = 1
    call solver%initialize(f=rates)
    call solver%solve(3, amounts, t, 40d0, 1, [1d-8], [1d-12], 1, state, 0, work, 67, integers, 33, 22)
    y = amounts(1)
  end subroutine
end module
