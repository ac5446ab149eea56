! Within VODE's stepper a power is the ratio of two steps, and a constant. A namesake without its siblings is differentiated.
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

subroutine svstep(y)
  real(8) :: y
  y = y**0.25d0
end subroutine

program steps
  use enzyme
  implicit none
  external :: dvstep, svstep
  real(8) :: y(2) = 16, slopes(2) = 1
  call enzyme_autodiff(dvstep, y(1), slopes(1))
  call enzyme_autodiff(svstep, y(2), slopes(2))
  if (any(abs(slopes - [3d0, 1d0 / 32]) > 1d-14)) error stop 'wrong slopes'
end program
