! Compares both modes with central differences.
module check
  use enzyme
  implicit none
  private
  public :: expect, expect_differences, point, n
  integer, parameter :: n = 12
  real(8), parameter :: point(n) = &
    [0.7d0, -1.3d0, 0.4d0, 1.9d0, -0.2d0, 1.1d0, 0.9d0, -0.6d0, 1.5d0, 0.3d0, -1.7d0, 1.25d0]
contains
  subroutine expect(what, got, want, tolerance)
    character(*), intent(in) :: what
    real(8), intent(in) :: got(:), want(:), tolerance
    if (all(abs(got - want) <= tolerance * (1 + abs(want)))) return
    print *, what, " is", got, " and should be", want
    error stop 1
  end subroutine

  ! `tangent` is the derivative along `point`.
  subroutine expect_differences(f, gradient, tangent)
    interface
      subroutine f(x, y)
        real(8) :: x(12), y
      end subroutine
    end interface
    real(8), intent(in) :: gradient(n), tangent
    real(8) :: x(n), above, below, want(n)
    integer :: i
    do i = 1, n
      x = point
      x(i) = point(i) + 1d-6
      call f(x, above)
      x = point
      x(i) = point(i) - 1d-6
      call f(x, below)
      want(i) = (above - below) / 2d-6
    end do
    call expect("the gradient", gradient, want, 1d-5)
    call expect("the tangent", [tangent], [dot_product(gradient, point)], 1d-11)
  end subroutine
end module
