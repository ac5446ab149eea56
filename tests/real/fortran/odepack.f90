! A chain of twenty reactions with diffusion by DLSODE, with a Jacobian from differences, by its rates.
module driver
  use M_odepack, only: dlsode
  implicit none
  integer, parameter :: n = 20
  real(8), parameter :: start(3) = [2d0, 0.7d0, 1.1d0], step = 1d-3, tolerance = 1d-3
  real(8) :: k(3)
contains
  subroutine rates(count, t, y, dy)
    integer :: count
    real(8) :: t, y(n), dy(n)
    dy = k(1) * (eoshift(y, -1, k(3)) - 2 * y + eoshift(y, 1)) - k(2) * y**2
  end subroutine

  subroutine objective(x, y)
    real(8) :: x(3), y, amounts(n), t, end, work(22 + 9 * n + n**2)
    integer :: integers(20 + n), state
    k = x
    amounts = 0
    t = 0
    end = 10
    state = 1
    call dlsode(rates, [n], amounts, t, end, 1, [1d-8], [1d-10], 1, state, 0, work, size(work), integers, size(integers), &
                rates, 22)
    y = sum(amounts)
  end subroutine
end module
