// An inactive function is not differentiated, so its `longjmp` cannot be retraced.
// expect-abort: jump_from_an_inactive_function.c:14
// expect-abort: has jumped to a `setjmp` within the derivative [E208]
#include <setjmp.h>

double __enzyme_autodiff(void *, ...);

static jmp_buf retry;

static void give_up(void) { longjmp(retry, 1); }
void *__enzyme_inactivefn_give_up = (void *)give_up;

static double guarded(double x) {
  if (!setjmp(retry))
    give_up();
  return x * x;
}

int main(void) { return __enzyme_autodiff((void *)guarded, 4.0) != 8; }
