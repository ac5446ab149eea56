// expect-error: views_that_escape.c:15:
// expect-error: a view cannot be followed from here
// expect-error: this access does not fit the type of the view's callbacks
// expect-error: the view's callback does not fit this access
// expect-error: the callbacks of this view are not known when compiling
// expect-error: this pointer is a view at one time, and not at another
#include <enzyme/enzyme.h>

static double load(long offset) { return offset; }
static void store(long offset) {}
void elsewhere(double *);
double *kept;

void passed(void) {
  elsewhere(__enzyme_todense(load, store));
}
void stored(void) { kept = __enzyme_todense(load, store); }
float narrowed(void) { return *(float *)__enzyme_todense(load, store); }
void misfit(void) { *(double *)__enzyme_todense(load, store) = 1; }
double unknown(double (*callback)(long)) { return *(double *)__enzyme_todense(callback, store); }
double mixed(int which) { return *(which ? kept : (double *)__enzyme_todense(load, store)); }
