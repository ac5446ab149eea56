// The Monte Carlo price of an Asian call under Heston's stochastic volatility, by the market's parameters (the Greeks).
#include "harness.h"

typedef struct {
  double spot, strike, rate, maturity;
  double variance, long_run_variance, reversion, variance_volatility, correlation;
} Market;

// Between -1 and 1, by xorshift.
static double next_uniform(uint64_t *state) {
  *state ^= *state << 13;
  *state ^= *state >> 7;
  *state ^= *state << 17;
  return (*state >> 11) * 0x1p-52 - 1;
}

// Two independent standard normals, by Marsaglia's polar method.
static void next_normals(uint64_t *state, double *first, double *second) {
  double u, v, squared;
  do {
    u = next_uniform(state);
    v = next_uniform(state);
    squared = u * u + v * v;
  } while (squared >= 1 || squared == 0);
  double scale = sqrt(-2 * log(squared) / squared);
  *first = u * scale;
  *second = v * scale;
}

static double price(const Market *market, int paths, int steps) {
  const double variance_floor = 1e-3;
  uint64_t state = 0x9e3779b97f4a7c15u;
  double dt = market->maturity / steps;
  double independence = sqrt(1 - market->correlation * market->correlation);
  double payoffs = 0;

  for (int path = 0; path < paths; path++) {
    double spot = market->spot, variance = market->variance, sum = 0;
    for (int t = 0; t < steps; t++) {
      double spot_shock, other_shock;
      next_normals(&state, &spot_shock, &other_shock);
      double variance_shock = market->correlation * spot_shock + independence * other_shock;
      double deviation = sqrt(variance * dt);
      spot *= exp((market->rate - 0.5 * variance) * dt + deviation * spot_shock);
      variance += market->reversion * (market->long_run_variance - variance) * dt +
                  market->variance_volatility * deviation * variance_shock;
      if (variance < variance_floor)
        variance = variance_floor;
      sum += spot;
    }
    double average = sum / steps;
    if (average > market->strike)
      payoffs += average - market->strike;
  }
  return exp(-market->rate * market->maturity) * payoffs / paths;
}

// Sizes are not constants, as if they had been read with the data.
int path_count = 4000, step_count = 52;

static double *setup(size_t *count) {
  Market *market = malloc(sizeof(Market));
  *market = (Market){.spot = 100,
                     .strike = 102,
                     .rate = 0.03,
                     .maturity = 1,
                     .variance = 0.04,
                     .long_run_variance = 0.05,
                     .reversion = 1.5,
                     .variance_volatility = 0.3,
                     .correlation = -0.6};
  *count = sizeof(Market) / sizeof(double);
  return (double *)market;
}

static double primal(const double *x) { return price((const Market *)x, path_count, step_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)price, enzyme_dup, x, dx, path_count, step_count);
}
