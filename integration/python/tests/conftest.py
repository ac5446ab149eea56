import enzyme_cc
import pytest

C = """
#include <complex.h>
#include <math.h>
#include <string.h>

static int runs;
int count_runs(void) { return runs; }

double rosenbrock(double *x, int n) {
  double sum = 0;
  runs++;
  for (int i = 0; i + 1 < n; i++)
    sum += 100 * pow(x[i + 1] - x[i] * x[i], 2) + pow(1 - x[i], 2);
  return sum;
}

void step(const double *x, double scale, double *y, int n) {
  for (int i = 0; i < n; i++)
    y[i] = scale * sin(x[i]) * x[(i + 1) % n];
}

float weighted(const float *x, const short *weights, unsigned char n) {
  float sum = 0;
  while (n--)
    sum += weights[n] * x[n] * x[n];
  return sum;
}

double complex cube(double complex z) { return z * z * z; }

double scrambled(double x) {
  unsigned long bits;
  memcpy(&bits, &x, sizeof x);
  bits = bits * 3 / 3 + bits % 7;
  memcpy(&x, &bits, sizeof x);
  return x;
}
"""

FORTRAN = """
module algebra
contains
  subroutine product(a, x, y, rows, columns)
    integer :: rows, columns
    real(8) :: a(rows, columns), x(columns), y(rows)
    do i = 1, rows
      y(i) = tanh(sum(a(i, :) * x))
    end do
  end subroutine

  real(8) function cubes(x)
    real(8), intent(in) :: x(:)
    cubes = sum(x**3)
  end function
end module
"""


@pytest.fixture(scope="session")
def c():
    return enzyme_cc.compile(C)


@pytest.fixture(scope="session")
def fortran():
    return enzyme_cc.compile(FORTRAN)


@pytest.fixture(scope="session")
def product(fortran):
    return fortran.product.declare({"a": ("rows", "columns")}, outputs={"y": "rows"})
