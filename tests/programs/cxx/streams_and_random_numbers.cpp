// Streams, strings and random engines beside active data run exactly once.
#include <iomanip>
#include <iostream>
#include <random>
#include <sstream>
#include <string>
#include "../gradient_check.h"

static double noisy_walk(double *x, int n) {
  std::mt19937 engine(3);
  std::normal_distribution<double> noise(x[0], x[3]);
  std::uniform_real_distribution<double> uniform;
  double position = 0;
  for (int i = 0; i < n; i++) position += x[i] * std::sin(noise(engine) + position * uniform(engine));
  return position;
}
CHECK_GRADIENT(noisy_walk)

static double parsed_weights(double *x, int n) {
  std::istringstream input("1.5 2.5 -1 4 0.5 2 3 1");
  std::string label = "a label too long for the inline buffer";
  double total = 0, weight;
  for (int i = 0; i < n && input >> weight; i++) total += weight * x[i] * x[i], label += std::to_string(i);
  if (total > 1e6) std::cerr << label << ": " << total << std::endl;
  return total * label.size();
}
CHECK_GRADIENT(parsed_weights)

static double wide_and_copied_text(double *x, int n) {
  std::wistringstream input(L"1.5 2.5 -1 4 0.5 2 3 1");
  const std::string digits = "31415926";
  double total = 0, weight;
  char digit;
  for (int i = 0; i < n && input >> weight; i++) digits.copy(&digit, 1, i), total += weight * digit * x[i] * x[i];
  return 0.01 * total;
}
CHECK_GRADIENT(wide_and_copied_text)

static double logged_cube(double x, std::ostream &log) {
  double product = 1;
  for (int i = 0; i < 3; i++) log << std::setw(2) << (product *= x) << std::flush;
  return product;
}

int main() {
  std::ostringstream log;
  CHECK(__enzyme_autodiff((void *)logged_cube, 2.0, enzyme_const, static_cast<std::ostream *>(&log)) == 12);
  CHECK(__enzyme_fwddiff((void *)logged_cube, 2.0, 1.0, enzyme_const, static_cast<std::ostream *>(&log)) == 12);
  CHECK(log.str() == " 2 4 8 2 4 8");
  return 0;
}
