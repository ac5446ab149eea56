// The loss of a GPT-2 of four layers, by llm.c: by all its weights, three of which are compared with differences.
#define TESTING // Leaves out llm.c's main function.
#include "train_gpt2.c"

#include "check.h"
#include <sys/resource.h>
#include <sys/wait.h>

enum { BATCH = 2, TOKENS = 32, WORDS = 512, LAYERS = 4, HEADS = 4, CHANNELS = 128, INPUTS = 3 };

static GPT2 model, shadow;
static int text[BATCH * TOKENS + 1];

static float *weight(ParameterTensors *of, int index) {
  return index == 0 ? &of->ln1w[3] : index == 1 ? &of->ln2w[CHANNELS + 5] : &of->lnfw[7];
}

static float loss_of(GPT2 *it) {
  gpt2_forward(it, text, text + 1, BATCH, TOKENS);
  return it->mean_loss;
}

static double loss(const double *x) {
  for (int i = 0; i < INPUTS; i++)
    *weight(&model.params, i) = x[i];
  loss_of(&model);
  double sum = 0;
  for (int i = 0; i < BATCH * TOKENS; i++)
    sum += model.acts.losses[i];
  return sum / (BATCH * TOKENS);
}

static void gradient(const double *x, double *dx) {
  if (!shadow.params_memory) {
    shadow.params_memory = malloc_and_point_parameters(&shadow.params, model.param_sizes);
    shadow.acts_memory = malloc_and_point_activations(&shadow.acts, model.act_sizes);
    memset(shadow.acts_memory, 0, model.num_activations * sizeof(float));
    shadow.inputs = shadow.targets = calloc(BATCH * TOKENS, sizeof(int));
  }
  memset(shadow.params_memory, 0, model.num_parameters * sizeof(float));
  __enzyme_autodiff((void *)loss_of, enzyme_dup, &model, &shadow);
  for (int i = 0; i < INPUTS; i++)
    dx[i] = *weight(&shadow.params, i);
}

static void by_hand(const double *x, double *dx) {
  loss_of(&model);
  gpt2_zero_grad(&model);
  gpt2_backward(&model);
}

static long peak_megabytes(void (*run)(const double *, double *), const double *x) {
  double dx[INPUTS];
  if (!fork())
    run(x, dx), _exit(0);
  struct rusage usage;
  wait4(-1, NULL, 0, &usage);
  return usage.ru_maxrss >> 10;
}

int main(void) {
  model.config = (GPT2Config){TOKENS, WORDS, WORDS, LAYERS, HEADS, CHANNELS};
  fill_in_parameter_sizes(model.param_sizes, model.config);
  for (int i = 0; i < NUM_PARAMETER_TENSORS; i++)
    model.num_parameters += model.param_sizes[i];
  model.params_memory = malloc_and_point_parameters(&model.params, model.param_sizes);
  for (size_t i = 0; i < model.num_parameters; i++)
    model.params_memory[i] = 0.6 * (drand48() - 0.5);
  for (int i = 0; i <= BATCH * TOKENS; i++)
    text[i] = lrand48() % WORDS;

  const char *const names[INPUTS] = {"layer 1", "layer 2", "last norm"};
  double x[INPUTS] = {1, 1, 1};
  loss(x);
  printf("  peak memory / that with its own backward pass: %ld MB / %ld MB\n", peak_megabytes(gradient, x),
         peak_megabytes(by_hand, x));
  const Problem problem = {loss, gradient, INPUTS, names, .step = 2e-2, .tolerance = 1e-2};
  compare(&problem, x, "its own forward and backward passes", by_hand);
  return check(&problem, x);
}
