! Finds where a wave started from the records of tide gauges, by gradient descent.
program main
  use adjoint
  use grid
  use observations
  implicit none
  integer, parameter :: nx = 48, ny = 32
  type(survey) :: data
  type(basin) :: sea
  real(8) :: truth(nx, ny), height(nx, ny), gradient(nx, ny), motion(nx, ny), cost, error
  integer :: iteration

  sea = make_basin(nx, ny)
  truth = hump(sea, 0.25d0, 0.625d0)
  data = make_survey(sea, truth, times=20, steps_between=5)

  height = hump(sea, 0.6d0, 0.4d0)
  call misfit_gradient(data, height, cost, gradient)
  error = gradient_error(data, height, gradient)
  print "(a, es8.1)", "the gradient differs from a central difference by", error
  if (.not. error < 1d-7) error stop "the gradient is wrong"

  motion = 0
  do iteration = 0, 100
    call misfit_gradient(data, height, cost, gradient)
    if (mod(iteration, 20) == 0) print "(a, i4, a, f10.5)", "iteration", iteration, ", misfit", cost
    motion = 0.8d0 * motion - 0.2d0 * gradient
    height = height + motion
  end do
  print "(a, 2i3, a, 2i3)", "the peak is in cell", maxloc(height), ", and was in", maxloc(truth)
  if (any(maxloc(height) /= maxloc(truth))) error stop "the descent has missed the peak"
end program
