#include <math.h>

double slope(double x);

int main(void) { return !(fabs(slope(2) - (4 * sin(2) + 4 * cos(2) + 4)) < 1e-12); }
