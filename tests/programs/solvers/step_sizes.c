// Where CVODE chooses a step, its power is a constant. IDA's namesake is differentiated, since the rest of IDA is absent.
#include "check.h"
#include <math.h>

double __enzyme_autodiff(void *, ...);

double SUNRpowerR(double base, double exponent) { return base <= 0 ? 0 : pow(base, exponent); }

static double cvPrepareNextStep(double error) { return SUNRpowerR(error, 0.25); }

double CVode(double y) { return y * cvPrepareNextStep(y) + SUNRpowerR(y, 0.5); }

double IDACompleteStep(double error) { return SUNRpowerR(error, 0.25); }

int main(void) {
  CHECK_CLOSE(__enzyme_autodiff((void *)CVode, 16.0), 2 + 0.125, 1e-14);
  CHECK_CLOSE(__enzyme_autodiff((void *)IDACompleteStep, 16.0), 1.0 / 32, 1e-14);
}
