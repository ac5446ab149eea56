// Thrust's algorithms within a host request, on the caller's memory and on a vector of its own.
// levels: -O3
// needs-nvidia: Thrust
// long: it has 27 kernels
#include "../check.cuh"
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/transform_reduce.h>

struct Bend {
  double factor;
  __host__ __device__ double operator()(double x) const { return sin(factor * x); }
};

double energy(const double *x, double factor, int n) {
  thrust::device_vector<double> bent(x, x + n), products(n);
  thrust::transform(bent.begin(), bent.end(), bent.begin(), Bend{factor});
  thrust::transform(bent.begin(), bent.end() - 1, bent.begin() + 1, products.begin(), thrust::multiplies<double>());
  const double *raw = thrust::raw_pointer_cast(bent.data());
  return thrust::reduce(products.begin(), products.end()) *
         thrust::transform_reduce(thrust::device, raw, raw + n, Bend{2}, factor, thrust::plus<double>());
}

int main() {
  constexpr int n = 40;
  const auto x = sample<double>(n, 1);
  const auto formula = [&](int moved, double step) {
    const auto bent = [&](int i) { return sin((0.7 + step * (moved == n)) * (x[i] + step * (moved == i))); };
    double products = 0, sum = 0.7 + step * (moved == n);
    for (int i = 0; i < n; i++)
      products += i + 1 < n ? bent(i) * bent(i + 1) : 0, sum += sin(2 * bent(i));
    return products * sum;
  };
  std::vector<double> slopes(n + 1);
  slopes[n] = __enzyme_autodiff((void *)energy, x.data(), slopes.data(), 0.7, n);
  for (int i = 0; i <= n; i++)
    expect("gradient", i, slopes[i], (formula(i, 1e-6) - formula(i, -1e-6)) / 2e-6, 1e-7);
}
