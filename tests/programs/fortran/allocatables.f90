! Reallocation, sourced allocation, pointers, and sections that are copied in and out.
include "check.inc"

module subject
contains
  subroutine square(n, v)
    integer :: n
    real(8) :: v(n)
    v = v * v
  end subroutine

  function grown(v) result(w)
    real(8), intent(in) :: v(:)
    real(8), allocatable :: w(:)
    w = [v, sum(v)]
  end function

  subroutine f(x, y)
    real(8) :: x(12), y
    real(8), allocatable :: a(:), b(:)
    real(8), allocatable, target :: c(:)
    real(8), pointer :: p(:), q(:, :)
    integer :: i
    a = x(1:2)
    do i = 3, 5
      a = [a, x(i) * a(i - 1)]
    end do
    allocate (b, source=grown(a))
    call move_alloc(b, c)
    p => c(2::2)
    call square(3, p)
    call square(4, x(1:12:3))
    q(1:2, 1:3) => c
    x(2:12) = x(1:11)
    y = sum(q(1, :) * q(2, :)) + sum(sin(x))
    allocate (p(4))
    p = x(5:8)
    where (p > 0) p = log(p)
    y = y * p(2) + sum(p)
    deallocate (p)
  end subroutine
end module

include "main.inc"
