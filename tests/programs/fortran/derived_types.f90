! Allocatable components are copied deeply; procedures are bound to types.
include "check.inc"

module subject
  type :: field
    real(8), allocatable :: values(:)
    real(8) :: scale = 2
    integer :: uses = 0
  contains
    procedure :: energy
  end type
  type :: state
    type(field) :: fields(2)
  end type
contains
  real(8) function energy(self)
    class(field), intent(in) :: self
    energy = self%scale * sum(self%values**2)
  end function

  subroutine f(x, y)
    real(8) :: x(12), y
    type(state) :: now, before
    type(field), allocatable :: kept(:)
    now%fields(1)%values = x(1:5)
    now%fields(2) = field(x(6:11), x(12), 1)
    before = now
    now%fields(1)%values = sin(before%fields(2)%values)
    allocate (kept(2))
    kept = before%fields
    y = now%fields(1)%energy() * kept(1)%energy() + kept(2)%energy()
  end subroutine
end module

include "main.inc"
