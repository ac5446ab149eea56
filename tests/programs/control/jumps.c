// `longjmp` within the function, through callbacks and nested handlers, and out of the request.
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include "check.h"

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

typedef struct {
  jmp_buf handler;
  double state, step;
} Solver;

static _Noreturn __attribute__((noinline)) void reject(Solver *solver, int code) { longjmp(solver->handler, code); }

static double advance(Solver *solver, double rate) {
  const double change = solver->step * rate * sin(solver->state);
  if (fabs(change) > 0.1) {
    solver->step *= 0.05 / fabs(change);
    reject(solver, 0);
  }
  return solver->state += change;
}

static int compare(const void *left, const void *right) {
  Solver *solver = *(Solver *const *)left;
  solver->state *= 1 + solver->step;
  reject(solver, 7);
}

static double (*volatile stepper)(Solver *, double) = advance;

// Catches the jump from `qsort`'s callback, and hands it on to the handler that was there before.
static void sort_within_a_handler(Solver *solver) {
  jmp_buf outer;
  memcpy(outer, solver->handler, sizeof outer);
  if (setjmp(solver->handler) == 7) {
    solver->state = cos(solver->state);
    memcpy(solver->handler, outer, sizeof outer);
    reject(solver, 2);
  }
  qsort((Solver *[]){solver, solver}, 2, sizeof solver, compare);
}

static double solve(double rate) {
  Solver *const solver = malloc(sizeof *solver);
  volatile double penalty = 0;
  solver->state = solver->step = 1;
  switch (setjmp(solver->handler)) {
  case 1:
    penalty += rate * solver->step;
  case 0:
    for (int t = 0; t < 5; t++)
      stepper(solver, rate);
    sort_within_a_handler(solver);
  }
  const double end = solver->state * rate + penalty;
  free(solver);
  return end;
}

static jmp_buf outside;

static double keeps_its_mask(double x) {
  sigjmp_buf inside;
  sigset_t mask;
  if (x < 0)
    longjmp(outside, 3);
  if (!sigsetjmp(inside, 1)) {
    sigfillset(&mask);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    siglongjmp(inside, 1);
  }
  return x * x;
}

int main(void) {
  double rate = 0.9;
  const double want = CENTRAL_DIFFERENCE(solve(rate), rate);
  CHECK_CLOSE(__enzyme_autodiff((void *)solve, rate), want, 1e-7);
  CHECK_CLOSE(__enzyme_fwddiff((void *)solve, rate, 1.0), want, 1e-7);

  sigset_t mask;
  CHECK_CLOSE(__enzyme_autodiff((void *)keeps_its_mask, 3.0), 6, 0);
  sigprocmask(SIG_BLOCK, NULL, &mask);
  CHECK(!sigismember(&mask, SIGUSR1));
  if (setjmp(outside) != 3)
    return __enzyme_autodiff((void *)keeps_its_mask, -1.0), 1;
  CHECK_CLOSE(__enzyme_autodiff((void *)keeps_its_mask, 4.0), 8, 0);
}
