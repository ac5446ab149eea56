! Final procedures, defined assignment, polymorphic arrays and components, `class(*)` and `intent(out)`.
include "check.inc"

module subject
  use check, only: n
  implicit none
  real(8) :: released = 0
  type counted
    real(8) :: value = 0
  contains
    final :: release
  end type
  type doubling
    real(8) :: value = 0
  contains
    procedure :: double_into
    generic :: assignment(=) => double_into
  end type
  type holder
    type(doubling) :: inner
    real(8), allocatable :: more(:)
  end type
  type shape
    real(8) :: side = 1
  contains
    procedure :: area
  end type
  type, extends(shape) :: box
    real(8), allocatable :: height
    type(counted) :: count
  contains
    procedure :: area => area_of_box
  end type
  type node
    class(shape), allocatable :: item
    class(*), allocatable :: note
    type(node), allocatable :: next
  end type
contains
  subroutine release(self)
    type(counted), intent(inout) :: self
    released = released + self%value**2
  end subroutine

  subroutine double_into(to, from)
    class(doubling), intent(inout) :: to
    class(doubling), intent(in) :: from
    to%value = to%value + 2 * from%value
  end subroutine

  real(8) function area(self)
    class(shape), intent(in) :: self
    area = self%side**2
  end function

  real(8) function area_of_box(self)
    class(box), intent(in) :: self
    area_of_box = self%side * self%height
  end function

  subroutine reset(self)
    class(shape), intent(out) :: self
  end subroutine

  subroutine f(x, y)
    real(8) :: x(n), y
    type(holder) :: one, other
    class(shape), allocatable :: all(:), copies(:)
    type(node) :: list, again
    type(box) :: tall
    released = 0
    one%inner%value = x(1)
    one%more = x(2:3)
    other%inner%value = x(4)
    other = one
    y = other%inner%value * other%more(2)

    tall%side = x(1)
    tall%height = x(2)
    tall%count%value = x(3)
    allocate (all(2), source=tall)
    all(2)%side = x(4)
    copies = all
    deallocate (all)
    y = y + copies(1)%area() * copies(2)%area()

    allocate (list%next)
    list%item = shape(x(3))
    list%next%item = tall
    list%note = x(2) * x(4)
    again = list
    select type (note => again%note)
    type is (real(8))
      y = y + note * again%item%area() + again%next%item%area()
    end select
    call reset(tall)
    y = y + tall%side * released
  end subroutine
end module

include "main.inc"
