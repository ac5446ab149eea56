// Checks the derivatives of a device function `f(x, y)` against differences of a formula that the host computes.
//
// It serves numbers that are too coarse for differences, and code whose assembly the runner cannot run as it is.
#include "check.cuh"

template <class Real, auto f> __global__ void tangent_of(const Real *x, const Real *dx, Real *y, Real *dy) {
  __enzyme_fwddiff_void((void *)f, x, dx, y, dy);
}

template <class Real, auto f> __global__ void gradient_of(const Real *x, Real *dx, Real *y, Real *dy) {
  __enzyme_autodiff_void((void *)f, x, dx, y, dy);
}

template <class To, class From> std::vector<To> converted(const std::vector<From> &numbers) {
  return {numbers.begin(), numbers.end()};
}

// `formula(x, i)` is the output `i`.
template <auto f, class Real, class Formula>
void check_formula(size_t inputs, size_t outputs, dim3 block, double tolerance, Formula formula) {
  const auto start = sample<Real>(inputs, 1.7), direction = sample<Real>(inputs, 2.9), seeds = sample<Real>(outputs, 0.6);
  const std::vector<Real> zeros(inputs + outputs, Real(0.0));
  const OnDevice<Real> x(start), dx(direction), y(zeros), dy(zeros), x_bar(zeros), y_bar(seeds);
  tangent_of<Real, f><<<1, block>>>(x.data, dx.data, y.data, dy.data);
  gradient_of<Real, f><<<1, block>>>(x.data, x_bar.data, y.data, y_bar.data);

  std::vector<double> point = converted<double>(start), tangents(outputs), adjoints(inputs);
  for (size_t input = 0; input < inputs; input++)
    for (size_t output = 0; output < outputs; output++) {
      const auto at = [&](double step) { return point[input] = double(start[input]) + step, formula(point.data(), output); };
      const double slope = (at(1e-6) - at(-1e-6)) / 2e-6;
      point[input] = start[input];
      tangents[output] += slope * double(direction[input]), adjoints[input] += slope * double(seeds[output]);
    }
  const auto values = y.read(), found_tangents = dy.read(), found_adjoints = x_bar.read();
  for (size_t output = 0; output < outputs; output++) {
    expect("value", output, values[output], formula(point.data(), output), tolerance);
    expect("tangent", output, found_tangents[output], tangents[output], tolerance);
  }
  for (size_t input = 0; input < inputs; input++)
    expect("gradient", input, found_adjoints[input], adjoints[input], tolerance);
}
