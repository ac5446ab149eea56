// The squared output of some layers of causal self-attention, by their weights.
#include "harness.h"

static void project(double *out, const double *in, const double *weights, int tokens, int width) {
  for (int t = 0; t < tokens; t++)
    for (int o = 0; o < width; o++) {
      double sum = 0;
      for (int i = 0; i < width; i++)
        sum += in[t * width + i] * weights[o * width + i];
      out[t * width + o] = sum;
    }
}

static void attend(double *out, double *scores, const double *q, const double *k, const double *v, int tokens,
                   int width) {
  for (int t = 0; t < tokens; t++) {
    double greatest = -INFINITY, total = 0;
    for (int s = 0; s <= t; s++) {
      double score = 0;
      for (int i = 0; i < width; i++)
        score += q[t * width + i] * k[s * width + i];
      scores[s] = score / sqrt(width);
      if (scores[s] > greatest)
        greatest = scores[s];
    }
    for (int s = 0; s <= t; s++)
      total += scores[s] = exp(scores[s] - greatest);
    for (int s = 0; s <= t; s++)
      for (int i = 0; i < width; i++)
        out[t * width + i] += scores[s] / total * v[s * width + i];
  }
}

static double loss(const double *weights, const double *input, int tokens, int width, int layers) {
  int size = tokens * width;
  double *state = malloc(size * sizeof *state), *qkv = malloc(3 * size * sizeof *qkv);
  double *scores = malloc(tokens * sizeof *scores), sum = 0;
  memcpy(state, input, size * sizeof *state);
  for (int layer = 0; layer < layers; layer++) {
    for (int part = 0; part < 3; part++)
      project(qkv + part * size, state, weights + (3 * layer + part) * width * width, tokens, width);
    attend(state, scores, qkv, qkv + size, qkv + 2 * size, tokens, width);
  }
  for (int i = 0; i < size; i++)
    sum += state[i] * state[i];
  free(state), free(qkv), free(scores);
  return sum;
}

int token_count = 160, model_width = 64, layer_count = 3;
static double *embeddings;

static double *setup(size_t *count) {
  embeddings = uniform_array(token_count * model_width, -1, 1);
  return uniform_array(*count = 3 * layer_count * model_width * model_width, -0.2, 0.2);
}

static double primal(const double *x) { return loss(x, embeddings, token_count, model_width, layer_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)loss, enzyme_dup, x, dx, enzyme_const, embeddings, token_count, model_width, layer_count);
}
