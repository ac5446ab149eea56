// Four bodies in Chipmunk2D: a box slides into a ball, which a spring ties to another, while a third ball drops.
// Where they end after 120 steps, by the box's first speed and the ground's friction.
#include "check.h"
#include <chipmunk/chipmunk.h>

enum { SPEED, FRICTION, INPUTS };
enum { BODIES = 4, STEPS = 120 };

static double spread(const double *input) {
  cpSpace *space = cpSpaceNew();
  cpSpaceSetGravity(space, cpv(0, -10));
  cpSpaceSetCollisionSlop(space, 0.01);
  cpShape *ground = cpSpaceAddShape(space, cpSegmentShapeNew(cpSpaceGetStaticBody(space), cpv(-20, 0), cpv(20, 0), 0));
  cpShapeSetFriction(ground, input[FRICTION]);
  cpShapeSetElasticity(ground, 0.5);

  const cpVect start[BODIES] = {{0, 0.52}, {1.9, 0.55}, {4, 0.7}, {5.6, 2}};
  cpBody *body[BODIES];
  cpShape *shape[BODIES];
  for (int i = 0; i < BODIES; i++) {
    const double moment = i == 0 ? cpMomentForBox(2, 1.6, 1) : cpMomentForCircle(1, 0, 0.5, cpvzero);
    body[i] = cpSpaceAddBody(space, cpBodyNew(i == 0 ? 2 : 1, moment));
    cpBodySetPosition(body[i], start[i]);
    shape[i] = i == 0 ? cpBoxShapeNew(body[i], 1.6, 1, 0) : cpCircleShapeNew(body[i], 0.5, cpvzero);
    cpShapeSetFriction(shape[i], 0.7);
    cpShapeSetElasticity(shape[i], 0.4);
    cpSpaceAddShape(space, shape[i]);
  }
  cpBodySetVelocity(body[0], cpv(input[SPEED], 0));
  cpConstraint *spring = cpDampedSpringNew(body[1], body[2], cpvzero, cpvzero, 2, 30, 0.5);
  cpSpaceAddConstraint(space, spring);

  for (int step = 0; step < STEPS; step++)
    cpSpaceStep(space, 1.0 / 60);
  double sum = 0;
  for (int i = 0; i < BODIES; i++)
    sum += cpvlengthsq(cpBodyGetPosition(body[i]));

  cpSpaceFree(space);
  cpConstraintFree(spring);
  for (int i = 0; i < BODIES; i++) {
    cpShapeFree(shape[i]);
    cpBodyFree(body[i]);
  }
  cpShapeFree(ground);
  return sum;
}

static void gradient(const double *input, double *by_input) {
  __enzyme_autodiff((void *)spread, enzyme_dup, input, by_input);
}

int main(void) {
  const char *const names[INPUTS] = {"speed", "friction"};
  double input[INPUTS] = {5, 0.4};
  return check(&(Problem){spread, gradient, INPUTS, names, .step = 1e-6, .tolerance = 1e-6}, input);
}
