! A binding that is chosen at run time.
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
contains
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
    class(law), allocatable :: material
    allocate (material, source=cubic(x(1)))
    y = total(material, x(2:))
  end subroutine
end module

include "main.inc"
