! Assumed shapes, allocatables, objects, text and procedures need no interface of the user's. The sweeps may be apart.
include "check.inc"

module subject
  type spring
    real(8) :: stiffness
  end type
contains
  subroutine squares(x, y)
    real(8) :: x(:, :), y
    y = sum(x(:, 2)**2)
  end subroutine

  subroutine first_two(x, y)
    real(8) :: x(2), y
    y = x(1) * x(2)
  end subroutine

  subroutine from_zero(x, y)
    real(8), allocatable :: x(:)
    real(8) :: y
    y = x(0) * x(1)
  end subroutine

  subroutine force(self, law, name, y)
    class(spring) :: self
    real(8), external :: law
    character(*) :: name
    real(8) :: y
    y = law(self%stiffness) * len(name)
  end subroutine

  real(8) function cube(x)
    real(8) :: x
    cube = x**3
  end function
end module

program main
  use enzyme
  use check
  use subject
  real(8) :: x(2, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3]), bar(2, 3) = 0, y, seed
  real(8), allocatable :: own(:), own_bar(:)
  type(spring) :: coil = spring(2), coil_bar = spring(0)
  integer(8) :: tape
  seed = 1
  call enzyme_autodiff(squares, x(:, 2:), bar(:, 2:), y, seed)
  call expect("a section", pack(bar, .true.), [0d0, 0d0, 0d0, 0d0, 10d0, 12d0], 1d-12)
  seed = 1
  call enzyme_autodiff(first_two, x(1, :), bar(1, :), y, seed)
  call expect("a row", bar(1, :), [3d0, 1d0, 10d0], 1d-12)
  allocate (own(0:1), own_bar(0:1))
  own = [3, 5]
  own_bar = 0
  seed = 1
  call enzyme_autodiff(from_zero, own, own_bar, y, seed)
  call expect("an allocatable", own_bar, [5d0, 3d0], 1d-12)
  seed = 1
  call enzyme_autodiff(force, coil, coil_bar, enzyme_const, cube, enzyme_const, "hooke", y, seed)
  call expect("an object", [coil_bar%stiffness], [60d0], 1d-12)
  seed = 1
  tape = enzyme_augmentfwd(first_two, own, own_bar, y, seed)
  call enzyme_reverse(first_two, own, own_bar, y, seed, tape)
  call expect("two sweeps", own_bar, [10d0, 6d0], 1d-12)
end program
