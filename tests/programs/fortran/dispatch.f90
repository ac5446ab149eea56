! Polymorphic scalars: bindings that are chosen at run time, and allocation, assignment and moves that change the type.
include "check.inc"

module subject
  type, abstract :: law
  contains
    procedure(response), deferred :: stress
  end type
  abstract interface
    real(8) function response(self, strain)
      import :: law
      class(law), intent(in) :: self
      real(8), intent(in) :: strain
    end function
  end interface
  type, extends(law) :: cubic
    real(8) :: stiffness
  contains
    procedure :: stress => cubic_stress
  end type
  type, extends(law) :: series
    integer :: first = 2
    real(8), allocatable :: terms(:)
  contains
    procedure :: stress => series_stress
  end type
  type :: part
    class(law), allocatable :: material
  end type
contains
  real(8) function series_stress(self, strain)
    class(series), intent(in) :: self
    real(8), intent(in) :: strain
    series_stress = sum(self%terms(self%first:)) * sin(strain)
  end function

  subroutine choose(x, material)
    real(8), intent(in) :: x(:)
    class(law), allocatable, intent(out) :: material
    if (x(1) > 0) then
      allocate (series :: material)
    else
      allocate (material, source=cubic(x(2)))
    end if
    select type (material)
    type is (series)
      material%terms = x**2
    end select
  end subroutine

  real(8) function cubic_stress(self, strain)
    class(cubic), intent(in) :: self
    real(8), intent(in) :: strain
    cubic_stress = self%stiffness * strain**3
  end function

  real(8) function total(material, strains)
    class(law), intent(in) :: material
    real(8), intent(in) :: strains(:)
    integer :: i
    total = 0
    do i = 1, size(strains)
      total = total + material%stress(strains(i))
    end do
  end function

  subroutine f(x, y)
    real(8) :: x(12), y
    class(law), allocatable :: material, other
    type(part) :: one, two
    allocate (material, source=cubic(x(1)))
    y = total(material, x(2:))
    call choose(x(3:6), other)
    material = other
    call choose(x(5:), other)
    y = y + total(material, x(:4)) * other%stress(x(9))
    call move_alloc(material, one%material)
    two = one
    deallocate (one%material)
    y = y + two%material%stress(y)
  end subroutine
end module

include "main.inc"
