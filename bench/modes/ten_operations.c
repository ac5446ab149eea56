// The gradient of a function of ten operations, requested in a loop, against its closed form.
#include "comparison.h"

typedef struct {
  double x, y, z;
} Slopes;

static double potential(double x, double y, double z) { return (x * y + z) / (1 + x * x) + sqrt(y * z) * (x - z); }

static Slopes closed_form(double x, double y, double z) {
  const double scale = 1 / (1 + x * x), root = sqrt(y * z), by_product = (x - z) / (2 * root);
  return (Slopes){(y - 2 * x * (x * y + z) * scale) * scale + root, x * scale + by_product * z,
                  scale + by_product * y - root};
}

int point_count = 2000, sweep_count = 200;
static const double *points;
static Slopes *by_hand, *automatic;

static int setup(void) {
  points = uniform_array(3 * point_count, 0.5, 2);
  by_hand = calloc(point_count, sizeof(Slopes));
  automatic = calloc(point_count, sizeof(Slopes));
  return 20;
}

static void baseline(void) {
  for (int sweep = 0; sweep < sweep_count; sweep++)
    for (int i = 0; i < point_count; i++)
      by_hand[i] = closed_form(points[3 * i], points[3 * i + 1], points[3 * i + 2]);
}

static void measured(void) {
  for (int sweep = 0; sweep < sweep_count; sweep++)
    for (int i = 0; i < point_count; i++)
      automatic[i] = ENZYME_RETURNING(Slopes, __enzyme_autodiff, (void *)potential, points[3 * i], points[3 * i + 1],
                                      points[3 * i + 2]);
}

static double error(void) {
  const Slopes ours = automatic[point_count - 1], exact = by_hand[point_count - 1];
  return fabs(ours.x - exact.x) + fabs(ours.y - exact.y) + fabs(ours.z - exact.z);
}
