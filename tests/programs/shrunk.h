/* The harness of the generator's programs, and of those in `generated/` that were shrunk from them. */
extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return, enzyme_width, enzyme_nofree;
struct both { double value, derivative; };
extern int effects;
static int wrong;

static void check(const char *what, const double *got, const double *want, int size, double tolerance) {
  for (int i = 0; i < size; i++)
    if (!(__builtin_fabs(got[i] - want[i]) <= tolerance * __builtin_fmax(1, __builtin_fabs(want[i]))))
      wrong = __builtin_printf("WRONG %s[%d] = %.17g, want %.17g\n", what, i, got[i], want[i]);
}

/* The tolerance is relative, or absolute below 1. The wanted numbers follow it. */
#define EXPECT(what, got, tolerance, ...) { static const double want[] = {__VA_ARGS__}; check(what, got, want, sizeof want / sizeof *want, tolerance); }
