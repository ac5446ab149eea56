! Compares the gradient of a driver's `objective` with central differences, and its time with the function's.
program check
  use enzyme
  use driver, only: objective, start, step, tolerance
  implicit none
  real(8), dimension(size(start)) :: x, slopes, differences
  real(8) :: y, seed, above, below, times(3), fastest(2), error
  integer :: i

  x = start
  fastest = huge(y)
  do i = 1, 20
    slopes = 0
    seed = 1
    call cpu_time(times(1))
    call objective(x, y)
    call cpu_time(times(2))
    call enzyme_autodiff(objective, x, slopes, y, seed)
    call cpu_time(times(3))
    fastest = min(fastest, times(2:) - times(:2))
  end do
  do i = 1, size(x)
    x(i) = start(i) * (1 + step)
    call objective(x, above)
    x(i) = start(i) * (1 - step)
    call objective(x, below)
    x(i) = start(i)
    differences(i) = (above - below) / (2 * step * x(i))
    print '(2es18.9)', slopes(i), differences(i)
  end do
  error = maxval(abs(slopes / differences - 1))
  ! The last two cells of the program's row in the table.
  print '(f0.1, " | ", es7.1)', fastest(2) / fastest(1), error
  if (.not. error <= tolerance) error stop 'MISMATCH'
end program
