// A driven double pendulum in MuJoCo, whose tip drags over the floor: where it is after 50 calls of `mj_step`, by its
// first state and its control. The model and its data are made before the request.
#include "check.h"
#include <mujoco/mujoco.h>
#include <stdlib.h>
#include <string.h>

enum { JOINTS = 2, INPUTS = 2 * JOINTS + 1, STEPS = 50 };

static const char MODEL[] = "<mujoco><option timestep='0.004' tolerance='1e-14'/><worldbody>"
                            "<geom type='plane' size='2 2 0.1'/>"
                            "<body pos='0 0 0.62'><joint name='upper' axis='0 1 0' damping='0.05'/>"
                            "<geom type='capsule' fromto='0 0 0 0 0 -0.3' size='0.03'/>"
                            "<body pos='0 0 -0.3'><joint axis='0 1 0'/>"
                            "<geom type='sphere' pos='0 0 -0.3' size='0.05' friction='0.3'/>"
                            "</body></body></worldbody>"
                            "<actuator><motor joint='upper' gear='2'/></actuator></mujoco>";

static mjModel *model;
static mjData *data;

static double reach(const double *input) {
  mj_resetData(model, data);
  mju_copy(data->qpos, input, JOINTS);
  mju_copy(data->qvel, input + JOINTS, JOINTS);
  data->ctrl[0] = input[2 * JOINTS];
  for (int step = 0; step < STEPS; step++)
    mj_step(model, data);
  return data->qpos[0] + 0.5 * data->qpos[1] + 0.1 * data->qvel[1];
}

static void gradient(const double *input, double *by_input) {
  __enzyme_autodiff((void *)reach, enzyme_dup, input, by_input);
}

int main(void) {
  static mjVFS files;
  char problem[200];
  mj_defaultVFS(&files);
  mj_makeEmptyFileVFS(&files, "model.xml", sizeof MODEL);
  memcpy(files.filedata[0], MODEL, sizeof MODEL);
  if (!(model = mj_loadXML("model.xml", &files, problem, sizeof problem)))
    return fprintf(stderr, "%s\n", problem), EXIT_FAILURE;
  data = mj_makeData(model);

  const char *const names[INPUTS] = {"upper", "lower", "upper rate", "lower rate", "control"};
  double input[INPUTS] = {0.45, 0.2, -1.5, 0.4, -0.3};
  return check(&(Problem){reach, gradient, INPUTS, names, .step = 1e-6, .tolerance = 1e-5}, input);
}
