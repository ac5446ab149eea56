! The misfit's gradient by the initial height, and a check of it.
module adjoint
  use enzyme
  use observations
  implicit none
  private
  public :: misfit_gradient, gradient_error

contains

  subroutine misfit_gradient(data, height, cost, gradient)
    type(survey), intent(in) :: data
    real(8), intent(in), contiguous :: height(:, :)
    real(8), intent(out) :: cost
    real(8), intent(out), contiguous :: gradient(:, :)
    real(8) :: seed
    gradient = 0
    seed = 1
    call enzyme_autodiff(misfit, enzyme_const, data, height, gradient, cost, seed)
  end subroutine

  ! How far, relatively, the slope along one direction is from a central difference.
  real(8) function gradient_error(data, height, gradient)
    type(survey), intent(in) :: data
    real(8), intent(in) :: height(:, :), gradient(:, :)
    real(8), parameter :: step = 1d-5
    real(8) :: direction(size(height, 1), size(height, 2)), above, below
    direction = hump(data%sea, 0.45d0, 0.5d0)
    direction(::3, ::2) = 0.5d0
    call misfit(data, height + step * direction, above)
    call misfit(data, height - step * direction, below)
    gradient_error = abs((above - below) / (2 * step) / sum(gradient * direction) - 1)
  end function
end module
