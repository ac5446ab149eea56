! Within VODE's stepper a power is the ratio of two steps, and a constant.
subroutine dvset(h)
  real(8) :: h
  h = h / 2
end subroutine

subroutine dvjust(y)
  real(8) :: y
  y = 3 * y
end subroutine

subroutine dvstep(y)
  real(8) :: y, h
  h = y**0.25d0
  call dvset(h)
  call dvjust(y)
  y = h * y
end subroutine

program steps
  use enzyme
  implicit none
  external :: dvstep
  real(8) :: y = 16, slope = 1
  call enzyme_autodiff(dvstep, y, slope)
  if (abs(slope - 3) > 1d-14) error stop 'wrong slope'
end program
