// The spread of a star cluster after leapfrog steps under softened gravity, by the stars' initial states and masses.
#include "harness.h"

typedef struct {
  double x, y, z;
} Vector;

typedef struct {
  Vector position, velocity;
  double mass;
} Body;

static const double softening = 0.05, dt = 0.002;

static void add_scaled(Vector *sum, double scale, Vector v) {
  sum->x += scale * v.x;
  sum->y += scale * v.y;
  sum->z += scale * v.z;
}

static double squared_norm(Vector v) { return v.x * v.x + v.y * v.y + v.z * v.z; }

static void drift(Body *bodies, int n, double duration) {
  for (int i = 0; i < n; i++)
    add_scaled(&bodies[i].position, duration, bodies[i].velocity);
}

static void kick(Body *bodies, int n, double duration) {
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++) {
      Body *a = &bodies[i], *b = &bodies[j];
      Vector apart = {b->position.x - a->position.x, b->position.y - a->position.y, b->position.z - a->position.z};
      double squared = squared_norm(apart) + softening * softening;
      double pull = duration / (squared * sqrt(squared));
      add_scaled(&a->velocity, pull * b->mass, apart);
      add_scaled(&b->velocity, -pull * a->mass, apart);
    }
}

static double final_spread(const Body *initial, int n, int steps) {
  Body *bodies = malloc(n * sizeof(Body));
  memcpy(bodies, initial, n * sizeof(Body));
  for (int t = 0; t < steps; t++) {
    drift(bodies, n, dt / 2);
    kick(bodies, n, dt);
    drift(bodies, n, dt / 2);
  }

  double spread = 0;
  for (int i = 0; i < n; i++)
    spread += bodies[i].mass * squared_norm(bodies[i].position);
  free(bodies);
  return spread;
}

// Sizes are not constants, as if they had been read with the data.
int body_count = 128, step_count = 120;

static Vector random_vector(double limit) {
  Vector v;
  v.x = uniform(-limit, limit);
  v.y = uniform(-limit, limit);
  v.z = uniform(-limit, limit);
  return v;
}

static double *setup(size_t *count) {
  Body *bodies = malloc(body_count * sizeof(Body));
  for (int i = 0; i < body_count; i++) {
    bodies[i].position = random_vector(1);
    bodies[i].velocity = random_vector(0.3);
    bodies[i].mass = uniform(0.5, 1.5) / body_count;
  }
  *count = body_count * sizeof(Body) / sizeof(double);
  return (double *)bodies;
}

static double primal(const double *x) { return final_spread((const Body *)x, body_count, step_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)final_spread, enzyme_dup, x, dx, body_count, step_count);
}
