/* A mass on a spring, with friction, that bounces off a soft wall. */

enum { STEPS_PER_SAMPLE = 50 };

/* The parameters are the spring's stiffness, the friction, and the place of the wall. */
void simulate(const double *parameters, double *places, int samples) {
  const double step = 0.002;
  double place = 1, speed = 0;
  for (int sample = 0; sample < samples; sample++) {
    places[sample] = place;
    for (int i = 0; i < STEPS_PER_SAMPLE; i++) {
      double force = -parameters[0] * place - parameters[1] * speed;
      if (place < parameters[2])
        force += 60 * (parameters[2] - place);
      speed += step * force;
      place += step * speed;
    }
  }
}
