// Recovers the four rates of a Lotka-Volterra model from noisy counts of hares and lynxes.
// The gradient of the misfit, through every step of the ODE solver, is one call in `fit`.
#include <math.h>
#include <stdio.h>

void __enzyme_autodiff(void *, ...);
extern int enzyme_dup, enzyme_const;

enum { BIRTH, PREDATION, DEATH, FEEDING, RATES };
enum { COUNTS = 64, STEPS_PER_COUNT = 8, ITERATIONS = 270 };

typedef struct {
  double hares, lynxes;
} Population;

static Population growth(const double *rate, Population p) {
  return (Population){p.hares * (rate[BIRTH] - rate[PREDATION] * p.lynxes),
                      p.lynxes * (rate[FEEDING] * p.hares - rate[DEATH])};
}

static Population along(Population p, double time, Population slope) {
  return (Population){p.hares + time * slope.hares, p.lynxes + time * slope.lynxes};
}

// The classical Runge-Kutta method.
static void simulate(const double *rate, Population *history) {
  const double dt = 0.015;
  Population p = {1, 1};
  for (int count = 0; count < COUNTS; count++) {
    history[count] = p;
    for (int step = 0; step < STEPS_PER_COUNT; step++) {
      const Population k1 = growth(rate, p), k2 = growth(rate, along(p, dt / 2, k1));
      const Population k3 = growth(rate, along(p, dt / 2, k2)), k4 = growth(rate, along(p, dt, k3));
      p = along(along(along(along(p, dt / 6, k1), dt / 3, k2), dt / 3, k3), dt / 6, k4);
    }
  }
}

static double misfit(const double *rate, const Population *seen) {
  Population model[COUNTS];
  simulate(rate, model);
  double sum = 0;
  for (int i = 0; i < COUNTS; i++)
    sum += pow(log(model[i].hares / seen[i].hares), 2) + pow(log(model[i].lynxes / seen[i].lynxes), 2);
  return sum / COUNTS;
}

static void print_rates(const double *rate) {
  for (int i = 0; i < RATES; i++)
    printf(" %10.4f", rate[i]);
  printf("\n");
}

// Gradient descent with Adam.
static void fit(double *rate, const Population *seen) {
  double mean[RATES] = {0}, square[RATES] = {0};
  printf("%9s %10s %10s %10s %10s %10s\n", "iteration", "misfit", "birth", "predation", "death", "feeding");
  for (int iteration = 1; iteration <= ITERATIONS; iteration++) {
    double gradient[RATES] = {0};
    __enzyme_autodiff((void *)misfit, enzyme_dup, rate, gradient, enzyme_const, seen);
    for (int i = 0; i < RATES; i++) {
      mean[i] += 0.1 * (gradient[i] - mean[i]);
      square[i] += 0.01 * (gradient[i] * gradient[i] - square[i]);
      const double scale = sqrt(square[i] / (1 - pow(0.99, iteration))) + 1e-3;
      rate[i] -= 0.02 * mean[i] / (1 - pow(0.9, iteration)) / scale;
    }
    if (iteration == 1 || iteration % 30 == 0) {
      printf("%9d %10.6f", iteration, misfit(rate, seen));
      print_rates(rate);
    }
  }
}

static void plot(const double *rate, const Population *seen) {
  enum { ROWS = 14, ROWS_PER_HARE = 2 };
  Population model[COUNTS];
  simulate(rate, model);
  printf("\nHares over time: counted (o), fitted (.), both (*)\n");
  for (int row = ROWS; row >= ROWS_PER_HARE; row--) {
    printf("%4.1f |", (double)row / ROWS_PER_HARE);
    for (int i = 0; i < COUNTS; i++) {
      const int counted = lround(seen[i].hares * ROWS_PER_HARE) == row;
      const int fitted = lround(model[i].hares * ROWS_PER_HARE) == row;
      putchar(" .o*"[2 * counted + fitted]);
    }
    printf("\n");
  }
}

// Up to 5% either way, and the same on every machine.
static double noise(void) {
  static unsigned state = 1;
  state = state * 1664525 + 1013904223;
  return 0.95 + 0.1 * (state / 4294967296.0);
}

int main(void) {
  const double truth[RATES] = {1.5, 1.0, 3.0, 1.0};
  Population seen[COUNTS];
  simulate(truth, seen);
  for (int i = 0; i < COUNTS; i++) {
    seen[i].hares *= noise();
    seen[i].lynxes *= noise();
  }

  double rate[RATES] = {2.0, 1.5, 2.0, 0.6};
  fit(rate, seen);
  printf("%-20s", "    truth");
  print_rates(truth);
  plot(rate, seen);

  int recovered = 1;
  for (int i = 0; i < RATES; i++)
    recovered &= fabs(rate[i] / truth[i] - 1) < 0.02;
  puts(recovered ? "\nEvery rate is within 2% of the truth." : "\nThe fit failed.");
  return !recovered;
}
