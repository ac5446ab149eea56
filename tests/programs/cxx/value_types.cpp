// Library types that hold active values: std::complex, std::deque and shared pointers.
#include <complex>
#include <deque>
#include <memory>
#include <vector>
#include "../gradient_check.h"

static double complex_recurrence(double *x, int n) {
  std::vector<std::complex<double>> z;
  for (int i = 0; i < n; i += 2) z.emplace_back(x[i], x[i + 1]);
  std::complex<double> w = 1;
  for (const auto &c : z) w = w * c / (std::conj(c) + 2.0) + std::polar(std::norm(c), x[0]);
  return std::abs(w) + std::arg(w);
}
CHECK_GRADIENT(complex_recurrence)

static double delay_line(double *x, int n) {
  std::deque<double> line(x, x + n);
  for (int i = 0; i < 20 * n; i++) line.push_back(0.5 * std::sin(line.front() + line.back()) + x[i % n]), line.pop_front();
  return line[2] * line.back();
}
CHECK_GRADIENT(delay_line)

static double shared_pointers(double *x, int n) {
  std::vector<std::shared_ptr<double>> cells;
  for (int i = 0; i < n; i++) cells.push_back(i % 2 ? cells.back() : std::make_shared<double>(x[i]));
  for (int i = 0; i < n; i++) *cells[i] *= x[n - 1 - i];
  return *cells[0] * *cells[5];
}
CHECK_GRADIENT(shared_pointers)

int main() { return 0; }
