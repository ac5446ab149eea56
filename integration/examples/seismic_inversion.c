/* Full-waveform inversion: finds the speed of sound in a block of rock, from the waves that reach its rim.
 *
 *     enzyme-cc -O3 -fopenmp seismic_inversion.c -lm && ./a.out rock.ppm
 *
 * The picture shows the true rock, the estimate after five steps of gradient descent, and the final estimate. */
#include <enzyme/enzyme.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 112, CELLS = SIDE * SIDE, SPONGE = 14, STEPS = 420, SHOTS = 8, SENSORS = 64, DESCENTS = 20 };

/* The speed is in cells for each step of time. */
static const double USUAL_SPEED = 0.45, FREQUENCY = 0.035;

typedef double Traces[STEPS][SENSORS];

static double damping[CELLS];
static int sensors[SENSORS];

/* Fires a shot beside one sensor, and records the pressure at all of them. */
static void shoot(const double *speed, int shot, Traces traces) {
  double fields[2][CELLS] = {0}, *now = fields[0], *other = fields[1];
  for (int t = 0; t < STEPS; t++) {
    __enzyme_checkpoint_within(16 << 20);
#pragma omp parallel for
    for (int row = 1; row < SIDE - 1; row++)
      for (int column = 1; column < SIDE - 1; column++) {
        const int i = row * SIDE + column;
        const double curvature = now[i - 1] + now[i + 1] + now[i - SIDE] + now[i + SIDE] - 4 * now[i];
        other[i] = now[i] + damping[i] * (now[i] - other[i]) + speed[i] * speed[i] * curvature;
      }
    const double phase = pow(M_PI * (FREQUENCY * t - 1.2), 2);
    other[sensors[shot * SENSORS / SHOTS]] += (1 - 2 * phase) * exp(-phase);
    for (int sensor = 0; sensor < SENSORS; sensor++)
      traces[t][sensor] = other[sensors[sensor]];
    double *const old = now;
    now = other, other = old;
  }
}

static double misfit(const double *speed, int shot, Traces observed) {
  Traces traces;
  shoot(speed, shot, traces);
  double sum = 0;
  for (int t = 0; t < STEPS; t++)
    for (int sensor = 0; sensor < SENSORS; sensor++)
      sum += pow(traces[t][sensor] - observed[t][sensor], 2);
  return sum;
}

static double radius(int cell) { return hypot(cell % SIDE - SIDE / 2, cell / SIDE - SIDE / 2); }

/* The sensors stand in a ring, within which the rock is unknown. Beyond it, a sponge swallows the waves. */
static int is_unknown(int cell) { return radius(cell) < SIDE / 2 - SPONGE - 4; }

static void set_up_survey(void) {
  for (int cell = 0; cell < CELLS; cell++)
    damping[cell] = exp(-0.002 * pow(fmax(0, radius(cell) - (SIDE / 2 - SPONGE)), 2));
  for (int sensor = 0; sensor < SENSORS; sensor++) {
    const double angle = 2 * M_PI * sensor / SENSORS, ring = SIDE / 2 - SPONGE;
    sensors[sensor] = (SIDE / 2 + lround(ring * sin(angle))) * SIDE + SIDE / 2 + lround(ring * cos(angle));
  }
}

/* Folded layers, which a fault has shifted, around a pocket of gas. */
static double true_speed(int cell) {
  const double x = cell % SIDE - SIDE / 2, y = cell / SIDE - SIDE / 2;
  const double depth = y + 5 * cos(x / 12) + (x + 0.4 * y > 10 ? 7 : 0);
  const double contrast = hypot(x + 12, 1.6 * (y - 4)) < 11 ? -0.08 : 0.04 * tanh(4 * sin(depth / 3.5));
  return USUAL_SPEED * (1 + (is_unknown(cell) ? contrast : 0));
}

/* Gradient descent, with the step length of Barzilai and Borwein. */
static void descend(double *speed, Traces *observed) {
  static double last_slope[CELLS], length;
  double slope[CELLS] = {0}, along = 0, change = 0, steepest = 0;
  for (int shot = 0; shot < SHOTS; shot++)
    __enzyme_autodiff_void(misfit, enzyme_dup, speed, slope, shot, enzyme_const, observed[shot]);
  for (int cell = 0; cell < CELLS; cell++) {
    slope[cell] *= is_unknown(cell);
    along += last_slope[cell] * (last_slope[cell] - slope[cell]);
    change += pow(last_slope[cell] - slope[cell], 2);
    steepest = fmax(steepest, fabs(slope[cell]));
  }
  length = length ? length * fabs(along) / change : 0.01 * USUAL_SPEED / steepest;
  for (int cell = 0; cell < CELLS; cell++)
    speed[cell] -= length * slope[cell];
  memcpy(last_slope, slope, sizeof slope);
}

static double distance(const double *a, const double *b) {
  double sum = 0;
  for (int cell = 0; cell < CELLS; cell++)
    sum += pow(a[cell] - b[cell], 2);
  return sqrt(sum);
}

/* Fast rock is red, slow rock is blue, and the sensors are black. */
static int draw(const char *path, const double *const *panels, int count) {
  FILE *const file = fopen(path, "wb");
  if (!file)
    return 0;
  fprintf(file, "P6 %d %d 255\n", count * SIDE, SIDE);
  for (int pixel = 0; pixel < count * CELLS; pixel++) {
    const int cell = pixel / (count * SIDE) * SIDE + pixel % SIDE;
    const double tint = tanh(16 * (panels[pixel / SIDE % count][cell] / USUAL_SPEED - 1));
    int light = 255;
    for (int sensor = 0; sensor < SENSORS; sensor++)
      light *= sensors[sensor] != cell;
    fprintf(file, "%c%c%c", (int)(light * fmin(1, 1 + tint)), (int)(light * (1 - 0.8 * fabs(tint))),
            (int)(light * fmin(1, 1 - tint)));
  }
  return fclose(file) == 0;
}

int main(int count, char **arguments) {
  static double truth[CELLS], early[CELLS], speed[CELLS];
  static Traces observed[SHOTS];
  set_up_survey();
  for (int cell = 0; cell < CELLS; cell++)
    truth[cell] = true_speed(cell), speed[cell] = USUAL_SPEED;
  for (int shot = 0; shot < SHOTS; shot++)
    shoot(truth, shot, observed[shot]);

  const double first_error = distance(speed, truth);
  for (int step = 1; step <= DESCENTS; step++) {
    descend(speed, observed);
    if (step == 5)
      memcpy(early, speed, sizeof speed);
    if (step % 5 == 0)
      printf("After %2d steps, %.0f%% of the error is left.\n", step, 100 * distance(speed, truth) / first_error);
  }
  if (count > 1 && !draw(arguments[1], (const double *[]){truth, early, speed}, 3)) {
    perror(arguments[1]);
    return 1;
  }
}
