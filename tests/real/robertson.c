// Robertson's stiff reactions by SUNDIALS CVODE, with BDF and the dense solver: the yield, by the three rates.
//
// At this tolerance, the derivatives of the step sizes would swamp the gradient. A small move of a rate changes the
// steps, so the differences are wide.
#include "check.h"
#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <stdlib.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunmatrix/sunmatrix_dense.h>

enum { SPECIES = 3, RATES = 3 };

static int reactions(sunrealtype time, N_Vector state, N_Vector slope, void *rates) {
  const double *k = rates, *y = N_VGetArrayPointer(state);
  double *dy = N_VGetArrayPointer(slope);
  dy[0] = -k[0] * y[0] + k[2] * y[1] * y[2];
  dy[2] = k[1] * y[1] * y[1];
  dy[1] = -dy[0] - dy[2];
  return 0;
}

static int jacobian(sunrealtype time, N_Vector state, N_Vector slope, SUNMatrix matrix, void *rates, N_Vector spare1,
                    N_Vector spare2, N_Vector spare3) {
  const double *k = rates, *y = N_VGetArrayPointer(state);
  const double first[SPECIES] = {-k[0], k[2] * y[2], k[2] * y[1]}, last[SPECIES] = {0, 2 * k[1] * y[1], 0};
  for (int j = 0; j < SPECIES; j++) {
    SM_ELEMENT_D(matrix, 0, j) = first[j];
    SM_ELEMENT_D(matrix, 1, j) = -first[j] - last[j];
    SM_ELEMENT_D(matrix, 2, j) = last[j];
  }
  return 0;
}

static void require(int flag) {
  if (flag < 0)
    abort();
}

static double yield(const double *rates) {
  SUNContext context;
  require(SUNContext_Create(0, &context));
  N_Vector state = N_VNew_Serial(SPECIES, context);
  double *y = N_VGetArrayPointer(state);
  y[0] = 1;
  y[1] = y[2] = 0;
  SUNMatrix matrix = SUNDenseMatrix(SPECIES, SPECIES, context);
  SUNLinearSolver solver = SUNLinSol_Dense(state, matrix, context);

  void *cvode = CVodeCreate(CV_BDF, context);
  require(CVodeInit(cvode, reactions, 0, state));
  require(CVodeSetUserData(cvode, (void *)rates));
  require(CVodeSStolerances(cvode, 1e-9, 1e-13));
  require(CVodeSetLinearSolver(cvode, solver, matrix));
  require(CVodeSetJacFn(cvode, jacobian));
  require(CVodeSetMaxNumSteps(cvode, 10000));
  sunrealtype reached;
  require(CVode(cvode, 40, state, &reached, CV_NORMAL));
  const double result = y[2];

  CVodeFree(&cvode);
  SUNLinSolFree(solver);
  SUNMatDestroy(matrix);
  N_VDestroy(state);
  SUNContext_Free(&context);
  return result;
}

static void gradient(const double *rates, double *by_rates) {
  __enzyme_autodiff((void *)yield, enzyme_dup, rates, by_rates);
}

int main(void) {
  const char *const names[RATES] = {"k1", "k2", "k3"};
  double rates[RATES] = {0.04, 3e7, 1e4};
  return check(&(Problem){yield, gradient, RATES, names, .step = 3e-3, .tolerance = 1e-4}, rates);
}
