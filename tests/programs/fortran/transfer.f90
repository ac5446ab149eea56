! Reals are packed into buffers of integers and characters, and unpacked again.
include "check.inc"

module subject
contains
  subroutine f(x, y)
    real(8) :: x(12), y, back(12), pair(2)
    integer(4) :: words(24)
    character(16) :: text
    words = transfer(sin(x), words)
    back = transfer(words, back)
    text = transfer(x(3:4) * x(1), text)
    pair = transfer(text, pair)
    y = sum(back * x) + pair(1) * pair(2) + transfer(transfer(x(5)**2, 0_8), y)
  end subroutine
end module

include "main.inc"
