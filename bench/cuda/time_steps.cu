// A request on the host, for steps of diffusion with a field of rates. By hand, each step keeps its own array.
// levels: -O3
#include "harness.cuh"

__global__ void advance(const float *now, const float *rates, float *next, int n) {
  const int i = global_index();
  if (i < n)
    next[i] = now[i] + 0.1f * rates[i] * (now[(i + 1) % n] - now[i]);
}

__global__ void retreat(const float *now, float *d_now, const float *rates, float *d_rates, float *d_next, int n) {
  const int i = global_index();
  if (i < n) {
    const float seed = d_next[i];
    d_next[i] = 0;
    d_rates[i] += 0.1f * seed * (now[(i + 1) % n] - now[i]);
    atomicAdd(d_now + i, seed * (1 - 0.1f * rates[i])), atomicAdd(d_now + (i + 1) % n, 0.1f * seed * rates[i]);
  }
}

constexpr int STEPS = 20, BLOCK = 256;

void simulate(float *now, float *next, const float *rates, int n) {
  for (int step = 0; step < STEPS; step++) {
    advance<<<(n + BLOCK - 1) / BLOCK, BLOCK>>>(now, rates, next, n);
    std::swap(now, next);
  }
}

struct Fields {
  int n;
  float *now, *d_now, *next, *d_next, *rates, *d_rates, *history;

  explicit Fields(int n) : n(n) {
    std::vector<float> values(n);
    int phase = 0;
    for (float **field : {&now, &d_now, &next, &d_next, &rates, &d_rates}) {
      std::generate(values.begin(), values.end(), [&] { return sinf(phase++ % 1009); });
      cudaMalloc(field, n * sizeof(float));
      cudaMemcpy(*field, values.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    }
    cudaMalloc(&history, sizeof(float) * n * STEPS);
  }
  ~Fields() {
    for (float *field : {now, d_now, next, d_next, rates, d_rates, history})
      cudaFree(field);
  }

  void primal() { simulate(now, next, rates, n); }
  void gradient() { __enzyme_autodiff_void((void *)simulate, now, d_now, next, d_next, rates, d_rates, n); }

  void by_hand() {
    const int blocks = (n + BLOCK - 1) / BLOCK;
    const auto state = [&](int step) { return step == STEPS ? now : history + size_t(step) * n; };
    cudaMemcpy(history, now, n * sizeof(float), cudaMemcpyDeviceToDevice);
    for (int step = 0; step < STEPS; step++)
      advance<<<blocks, BLOCK>>>(state(step), rates, state(step + 1), n);
    for (int step = STEPS - 1; step >= 0; step--)
      retreat<<<blocks, BLOCK>>>(state(step), step % 2 ? d_next : d_now, rates, d_rates, step % 2 ? d_now : d_next, n);
  }

  std::vector<float> after(void (Fields::*work)()) {
    (this->*work)();
    std::vector<float> slopes(2 * n);
    const bool has_failed = cudaGetLastError() ||
                            cudaMemcpy(&slopes[0], d_now, n * sizeof(float), cudaMemcpyDeviceToHost) ||
                            cudaMemcpy(&slopes[n], d_rates, n * sizeof(float), cudaMemcpyDeviceToHost);
    return has_failed ? std::vector<float>() : slopes;
  }
};

int main(int argc, char **argv) {
  for (int n : is_timed(argc, argv) ? std::vector<int>{10'000, 10'000'000} : std::vector<int>{20}) {
    if (!agree(Fields(n).after(&Fields::by_hand), Fields(n).after(&Fields::gradient)))
      return 1;
    Fields it(n);
    if (is_timed(argc, argv))
      report([&] { it.primal(); }, [&] { it.by_hand(); }, [&] { it.gradient(); });
  }
}
