! The steady temperature of a rod whose ends are held at zero, and that also loses heat by radiation.
subroutine temperature(source, u, n)
  use enzyme
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: source(n)
  real(8), intent(out) :: u(n)
  real(8) :: t(0:n + 1), change, new
  integer :: i
  t = 0
  do
    call enzyme_steady_state(1d-10)
    change = 0
    do i = 1, n
      new = (t(i - 1) + t(i + 1) + (source(i) - t(i)**4) / (n + 1)**2) / 2
      change = max(change, abs(new - t(i)))
      t(i) = new
    end do
    if (change < 1d-12) exit
  end do
  u = t(1:n)
end subroutine
