// What a library or an inactive function overwrites loses its derivative, and what it leaves alone keeps it.
#include "check.h"
#include <complex>
#include <cstring>
#include <sstream>
#include <sys/resource.h>
#include <vector>

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
extern int enzyme_const;

static double scanned(double x, const char *text, const char *format) {
  double first = x, second = x * x;
  float third = x;
  int count = 0;
  sscanf(text, format, &first, &count, &second, &third);
  return first + second + 100 * third + count;
}

static double streamed(double x, const char *text) {
  std::istringstream in(text);
  std::complex<double> z(x, x);
  double number = x * x;
  in >> z >> number;
  return z.real() + z.imag() + number;
}

static double found(double x) {
  char record[32] = "name=";
  memcpy(record + 5, &x, sizeof x);
  double copy;
  memcpy(&copy, static_cast<char *>(memchr(record, '=', sizeof record)) + 1, sizeof copy);
  return x * copy;
}

__attribute__((enzyme_inactive)) static void reset(std::vector<double> &values) {
  for (double &value : values)
    value = 0;
}

__attribute__((enzyme_inactive_noblock)) static void freeze(double *to, const double *from) { memcpy(to, from, 16); }

static double refilled(double x) {
  std::vector<double> values(2, x);
  double frozen[2] = {x, x};
  freeze(frozen, values.data());
  const double before = values[0];
  reset(values);
  return before + 10 * values[1] + 100 * frozen[1];
}

extern "C" __attribute__((enzyme_inactive)) int getloadavg(double *, int) noexcept;

static double refilled_unseen(double x) {
  double loads[3] = {-x, -x, -x};
  getloadavg(loads, 2);
  return loads[0] + 10 * loads[1] + 100 * loads[2];
}

#define IN_BOTH_MODES(want, f, x, ...)                                                            \
  CHECK_CLOSE(__enzyme_autodiff((void *)f, x, ##__VA_ARGS__), want, 1e-6);                        \
  CHECK_CLOSE(__enzyme_fwddiff((void *)f, x, 1.0, ##__VA_ARGS__), want, 1e-6)

int main() {
  const char *format = "%lf%n %*[]%] %lg %f";
  IN_BOTH_MODES(107, scanned, 3.0, enzyme_const, "none", enzyme_const, format);
  IN_BOTH_MODES(106, scanned, 3.0, enzyme_const, "3", enzyme_const, format);
  IN_BOTH_MODES(100, scanned, 3.0, enzyme_const, "3 %] 9", enzyme_const, format);
  IN_BOTH_MODES(0, scanned, 3.0, enzyme_const, "3 ] 9 3", enzyme_const, format);
  IN_BOTH_MODES(8, streamed, 3.0, enzyme_const, "");
  IN_BOTH_MODES(6, streamed, 3.0, enzyme_const, "(3,3)");
  IN_BOTH_MODES(0, streamed, 3.0, enzyme_const, "(3,3) 9");
  IN_BOTH_MODES(6, found, 3.0);
  IN_BOTH_MODES(1, refilled, 0.0);
  IN_BOTH_MODES(-100, refilled_unseen, 3.0);
}
