! expect-error: undefined_external.f90:7
! expect-error: its body is not visible
program main
  external :: elsewhere
  real(8) :: x = 1, x_bar = 0

  call enzyme_autodiff(elsewhere, x, x_bar)
end program
