// `__half` and `__nv_bfloat16`: alone, in pairs, and packed into 128 bits that are moved with cache hints.
// needs-nvidia: its headers and PTX
#include "../formula.cuh"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class Real> __device__ void alone(const Real *x, Real *y) {
  const Real own = x[threadIdx.x], next = __shfl_xor_sync(~0u, own, 1);
  y[threadIdx.x] = own > next ? __hfma(own, next, hexp(own)) : Real(sinf(own)) - __hmax(-own, next) / Real(4.f);
}

template <class Real, class Pair> __device__ void in_pairs(const Real *x, Real *y) {
  const Pair pair = __ldg(reinterpret_cast<const Pair *>(x) + threadIdx.x);
  reinterpret_cast<Pair *>(y)[threadIdx.x] = __hmul2(pair, __lowhigh2highlow(pair + pair * pair));
}

template <class Real> __device__ void packed(const Real *x, Real *y) {
  int4 bits = __ldcs(reinterpret_cast<const int4 *>(x) + threadIdx.x);
  Real in[8], out[8];
  memcpy(in, &bits, sizeof bits);
  for (int k = 0; k < 8; k++)
    out[k] = Real(tanhf(float(in[k]) * float(in[7 - k])));
  memcpy(&bits, out, sizeof bits);
  __stcs(reinterpret_cast<int4 *>(y) + threadIdx.x, bits);
}

template <class Real> __device__ void only_moved(const Real *x, Real *y) {
  __shared__ int4 tile[4];
  if (threadIdx.x < 4)
    tile[threadIdx.x] = *reinterpret_cast<const int4 *>(x + 8 * threadIdx.x);
  __syncthreads();
  y[threadIdx.x] = reinterpret_cast<Real *>(tile)[31 - threadIdx.x];
}

template <class Real, class Pair> void check_type(double tolerance) {
  check_formula<alone<Real>, Real>(32, 32, 32, tolerance, [](const double *x, int i) {
    return x[i] > x[i ^ 1] ? x[i] * x[i ^ 1] + exp(x[i]) : sin(x[i]) - fmax(-x[i], x[i ^ 1]) / 4;
  });
  check_formula<in_pairs<Real, Pair>, Real>(16, 16, 8, tolerance, [](const double *x, int i) { return x[i] * x[i ^ 1] * (1 + x[i ^ 1]); });
  check_formula<only_moved<Real>, Real>(32, 32, 32, tolerance, [](const double *x, int i) { return x[31 - i]; });
  check_formula<packed<Real>, Real>(32, 32, 4, tolerance, [](const double *x, int i) { return tanh(x[i] * x[i ^ 7]); });
}

int main() {
  check_type<__half, __half2>(4e-3);
  check_type<__nv_bfloat16, __nv_bfloat162>(3e-2);
}
