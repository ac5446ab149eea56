// The gradients of llm.c's forward functions for CUDA, against its own backward functions. See docs/testing.md.
// levels: -O3
// needs-cublas: Create_v2 Sgemm_v2 SgemmStridedBatched Sgeam Sdot_v2
// races: in its backward softmax, the lanes of a warp store the same value
#include "../cuda/check.cuh"

#define TESTING
#include "train_gpt2_fp32.cu"

constexpr int B = 1, T = 8, C = 32, HEADS = 2, WIDE = 128;

struct Array : OnDevice<float> {
  // Without a seed, it holds zeros.
  explicit Array(size_t count, double seed = 0)
      : OnDevice(seed ? sample<float>(count, seed) : std::vector<float>(count)) {}
  operator float *() const { return data; }
};

void agree(const char *what, const Array &ours, const Array &theirs) {
  const std::vector<float> got = ours.read(), wanted = theirs.read();
  double worst = 0, largest = 0;
  for (size_t i = 0; i < got.size(); i++) {
    expect(what, i, got[i], wanted[i], 1e-4);
    worst = fmax(worst, fabs(got[i] - wanted[i])), largest = fmax(largest, fabs(wanted[i]));
  }
  expect("whether there is a gradient", 0, largest > 0.01, 1, 0);
  printf("%s: %.1e of %.1e\n", what, worst, largest);
}

#define PAIR(array) array.data, d_##array.data

void gelu() {
  const Array x(T * C, 1.7), d_x(T * C), y(T * C), d_y(T * C, 0.6), theirs(T * C);
  gelu_backward(theirs, x, d_y, T * C);
  __enzyme_autodiff_void((void *)gelu_forward, PAIR(y), PAIR(x), T * C);
  agree("GELU", d_x, theirs);
}

void layernorm() {
  const Array x(T * C, 1.7), d_x(T * C), y(T * C), d_y(T * C, 0.6), seeds(T * C, 0.6), mean(T), d_mean(T), rstd(T),
      d_rstd(T);
  const Array weight(C, 2.7), d_weight(C), bias(C, 3.7), d_bias(C), for_x(T * C), for_weight(C), for_bias(C);
  __enzyme_autodiff_void((void *)layernorm_forward, PAIR(y), PAIR(mean), PAIR(rstd), PAIR(x), PAIR(weight), PAIR(bias),
                         B, T, C);
  layernorm_backward(for_x, for_weight, for_bias, seeds, x, weight, mean, rstd, B, T, C);
  agree("layernorm's input", d_x, for_x), agree("layernorm's weight", d_weight, for_weight),
      agree("layernorm's bias", d_bias, for_bias);
}

void attention() {
  constexpr int ALL = 3 * T * C, SCORES = HEADS * T * T;
  const Array x(ALL, 1.7), d_x(ALL), y(T * C), d_y(T * C, 0.6), seeds(T * C, 0.6), parts(ALL), d_parts(ALL),
      scores(SCORES), d_scores(SCORES);
  const Array theirs(ALL), for_parts(ALL), for_products(SCORES), for_scores(SCORES), scratch(T * C);
  __enzyme_autodiff_void((void *)attention_forward, PAIR(y), PAIR(parts), PAIR(scores), PAIR(x), B, T, C, HEADS);
  attention_backward(theirs, for_parts, for_products, for_scores, scratch, seeds, parts, scores, B, T, C, HEADS);
  agree("attention with its softmax", d_x, theirs);
}

void matmul() {
  const Array x(WIDE * C, 1.7), d_x(WIDE * C), weight(WIDE * C, 2.7), d_weight(WIDE * C), y(WIDE * WIDE),
      d_y(WIDE * WIDE, 0.6);
  const Array for_x(WIDE * C), for_weight(WIDE * C);
  matmul_backward(for_x, for_weight, nullptr, d_y, x, weight, B, WIDE, C, WIDE);
  __enzyme_autodiff_void((void *)matmul_forward, PAIR(y), PAIR(x), PAIR(weight), enzyme_const, (float *)nullptr, B,
                         WIDE, C, WIDE);
  agree("matmul's input", d_x, for_x), agree("matmul's weight", d_weight, for_weight);
}

int main() {
  succeed(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 28));
  cublasCreate(&cublas_handle);
  gelu(), layernorm(), attention(), matmul();
}
