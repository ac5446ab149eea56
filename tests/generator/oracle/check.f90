! Compares both modes with central differences of the plain function. Where two steps disagree, it tries other inputs.
program check
  use enzyme
  use generated, only: f
  implicit none
  real(8), dimension(8) :: start, direction, seeds, m, shadow, values, slopes, coarse
  integer :: attempt, i, n

  direction = [(cos(2.3d0 * i), i = 1, 8)]
  seeds = [(sin(1.1d0 * i), i = 1, 8)]
  do attempt = 1, 20
    start = [(sin(0.7d0 * i * i + attempt), i = 1, 8)]
    n = 4 - mod(attempt, 4)
    slopes = (moved(1d-6) - moved(-1d-6)) / 2d-6
    coarse = (moved(2d-5) - moved(-2d-5)) / 4d-5
    values = moved(0d0)
    if (all(abs(slopes - coarse) < 1d-6 .and. abs(moved(1d-6) + moved(-1d-6) - 2 * values) < 1d-9)) exit
  end do
  if (attempt > 20) stop 'no tame inputs'

  m = start
  shadow = direction
  call enzyme_fwddiff(f, m(:4), shadow(:4), m(5:), shadow(5:), enzyme_const, n)
  call expect('forward values', m, values, 1d-9)
  call expect('tangents', shadow, slopes, 1d-5)
  slopes = shadow
  m = start
  shadow = seeds
  call enzyme_autodiff(f, m(:4), shadow(:4), m(5:), shadow(5:), enzyme_const, n)
  call expect('reverse values', m, values, 1d-9)
  call expect('gradient', [sum(shadow * direction)], [sum(seeds * slopes)], 1d-9)
contains
  function moved(by)
    real(8) :: by, moved(8)
    moved = start + by * direction
    call f(moved(:4), moved(5:), n)
  end function

  subroutine expect(what, found, wanted, tolerance)
    character(*) :: what
    real(8) :: found(:), wanted(:), tolerance
    if (all(abs(found - wanted) <= tolerance * max(1d0, abs(wanted)))) return
    print *, 'WRONG ', what, found, ' should be ', wanted
    stop 1
  end subroutine
end program
