! A steady solve within each step of a checkpointed loop, on a module's allocatable arrays.
module model
  use enzyme
  implicit none
  real(8), allocatable :: u(:), old(:)
contains
  subroutine simulate(rate, total)
    real(8), intent(in) :: rate
    real(8), intent(out) :: total
    real(8), allocatable :: next(:)
    character(20) :: label
    integer :: t, i
    u = [(0.3d0 * i, i = 1, 6)]
    do t = 1, 12
      call enzyme_checkpoint_within(100000)
      old = u
      do
        call enzyme_steady_state(1d-12)
        next = old + rate * sin(cshift(u, 1) - u)
        if (maxval(abs(next - u)) < 1d-14) exit
        call move_alloc(next, u)
      end do
      write (label, '(i4)') t
      if (t == 7) print *, trim(label), u(1)
    end do
    total = u(1) * u(4)
  end subroutine
end module

program main
  use model
  implicit none
  real(8) :: rate, rate_bar, total, total_bar, above, below
  rate = 0.1d0
  call simulate(rate + 1d-6, above)
  call simulate(rate - 1d-6, below)
  rate_bar = 0
  total_bar = 1
  call enzyme_autodiff(simulate, rate, rate_bar, total, total_bar)
  if (.not. abs(rate_bar - (above - below) / 2d-6) < 1d-6) error stop 'reverse'
  rate_bar = 1
  call enzyme_fwddiff(simulate, rate, rate_bar, total, total_bar)
  if (.not. abs(total_bar - (above - below) / 2d-6) < 1d-6) error stop 'forward'
end program
