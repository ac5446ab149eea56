! Products of real and complex matrices.
include "check.inc"

module subject
contains
  subroutine f(x, y)
    real(8) :: x(12), y, a(3, 4), b(3, 3)
    complex(8) :: z(6), m(2, 3)
    a = reshape(x, [3, 4])
    b = matmul(a, transpose(a))
    b = matmul(b, a(:, 2:4))
    y = sum(sin(b)) + sum(matmul(a, x(1:4))**2) + sum(matmul(x(10:12), a)**2) + sum(matmul(transpose(a), a))
    z = cmplx(x(1:6), x(7:12), 8)
    m = reshape(z, [2, 3])
    y = y + abs(sum(matmul(m, z(1:3)))) + aimag(dot_product(z, z**2)) + real(product(z))
    y = y + real(exp(z(1)) / z(2) * conjg(sqrt(z(3))) + log(z(4)) * sin(z(5)) + z(6)**3)
  end subroutine
end module

include "main.inc"
