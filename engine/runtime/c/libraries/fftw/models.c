/* Models of `fftw_execute` and of FFTW's allocators.
 *
 * `fftw_execute` does not name its arrays, so a request remembers the arrays of the plans that it makes. If it
 * executes any other plan, the program stops. */

#include "base/guards.h"
#include "base/names.h"
#include "base/real.h"
#include "libraries/fftw/library.h"

#include <stddef.h>

enum { MOST_PLANS = 32 };

static _Thread_local struct {
  size_t count;
  struct {
    void *plan;
    Real *in, *out;
  } all[MOST_PLANS];
} made;

void OF_FFT(forget_plans)(void) { made.count = 0; }

void OF_FFT(note_plan)(void *plan, Real *in, Real *out) {
  size_t index = 0;
  while (index < made.count && made.all[index].plan != plan)
    index++;
  made.count += index == made.count && index < MOST_PLANS;
  index %= MOST_PLANS;
  made.all[index].plan = plan, made.all[index].in = in, made.all[index].out = out;
}

NOINLINE void OF_FFT(execute_on)(void *plan, Real *in, Real *out) {
  __asm__ volatile("" : : "r"(in), "r"(out) : "memory");
  FFTW(execute)(plan);
}

void OF_FFT(execute)(void *plan, const char *message) {
  size_t index = 0;
  while (index < made.count && made.all[index].plan != plan)
    index++;
  PUBLIC(fail_if)(index == made.count, message);
  OF_FFT(execute_on)(plan, made.all[index % MOST_PLANS].in, made.all[index % MOST_PLANS].out);
}

#define MODEL_OF(name) JOIN(MODEL(), FFTW(name))

void *MODEL_OF(alloc_real)(size_t count) { return FFTW(malloc)(count * sizeof(Real)); }
void *MODEL_OF(alloc_complex)(size_t count) { return FFTW(malloc)(2 * count * sizeof(Real)); }
