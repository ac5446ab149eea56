// The instructions that libdevice computes with, and atomic sums. ThreadSanitizer watches this file.
#include "runner.h"

#include <atomic>
#include <bit>
#include <cmath>

template <class Real> static Real add_atomically(Real *sum, Real term) {
  std::atomic_ref<Real> cell(*sum);
  Real old = cell.load(std::memory_order_relaxed);
  while (!cell.compare_exchange_weak(old, old + term, std::memory_order_relaxed)) {
  }
  return old;
}

extern "C" {

float device_atomic_add_float(float *sum, float term) { return add_atomically(sum, term); }
double device_atomic_add_double(double *sum, double term) { return add_atomically(sum, term); }

// The names have lost their roundings, which make no difference to these tests.
#define INSTRUCTIONS(Real, suffix)                                                                                     \
  Real device_nvvm_add_##suffix(Real a, Real b) { return a + b; }                                                      \
  Real device_nvvm_sub_##suffix(Real a, Real b) { return a - b; }                                                      \
  Real device_nvvm_mul_##suffix(Real a, Real b) { return a * b; }                                                      \
  Real device_nvvm_div_##suffix(Real a, Real b) { return a / b; }                                                      \
  Real device_nvvm_fma_##suffix(Real a, Real b, Real c) { return std::fma(a, b, c); }                                  \
  Real device_nvvm_fmax_##suffix(Real a, Real b) { return std::fmax(a, b); }                                           \
  Real device_nvvm_fmin_##suffix(Real a, Real b) { return std::fmin(a, b); }                                           \
  Real device_nvvm_rcp_##suffix(Real a) { return 1 / a; }                                                              \
  Real device_nvvm_sqrt_##suffix(Real a) { return std::sqrt(a); }                                                      \
  Real device_nvvm_rsqrt_##suffix(Real a) { return 1 / std::sqrt(a); }                                                 \
  Real device_nvvm_ex2_##suffix(Real a) { return std::exp2(a); }                                                       \
  Real device_nvvm_lg2_##suffix(Real a) { return std::log2(a); }                                                       \
  Real device_nvvm_sin_##suffix(Real a) { return std::sin(a); }                                                        \
  Real device_nvvm_cos_##suffix(Real a) { return std::cos(a); }                                                        \
  Real device_nvvm_fabs_##suffix(Real a) { return std::fabs(a); }                                                      \
  Real device_nvvm_floor_##suffix(Real a) { return std::floor(a); }                                                    \
  Real device_nvvm_trunc_##suffix(Real a) { return std::trunc(a); }                                                    \
  Real device_nvvm_round_##suffix(Real a) { return std::rint(a); }                                                     \
  Real device_nvvm_saturate_##suffix(Real a) { return std::fmin(std::fmax(a, 0), 1); }                                 \
  int device_nvvm_##suffix##2i(Real a) { return std::lrint(a); }                                                       \
  long device_nvvm_##suffix##2ll(Real a) { return std::llrint(a); }
INSTRUCTIONS(float, f)
INSTRUCTIONS(double, d)

int device_nvvm_d2i_hi(double a) { return std::bit_cast<uint64_t>(a) >> 32; }
int device_nvvm_d2i_lo(double a) { return std::bit_cast<uint64_t>(a); }
double device_nvvm_lohi_i2d(uint32_t low, uint32_t high) { return std::bit_cast<double>(uint64_t{high} << 32 | low); }

uint16_t device_nvvm_cvt_bf16_f(float a) { return std::bit_cast<uint16_t>(__bf16(a)); }
float device_nvvm_cvt_f_bf16(uint16_t a) { return std::bit_cast<float>(uint32_t{a} << 16); }

// Such as the long multiplications that reduce a huge angle.
void device_other_assembly() { stop("the runner does not know this inline PTX"); }
}
