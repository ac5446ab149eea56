// Copies of records that are too long for the engine to lay out byte by byte.
#include "check.h"
#include <string.h>

enum { LENGTH = 200000 };
typedef struct {
  long used;
  double values[LENGTH];
} Field;

extern int enzyme_const;
void __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

static double energy(const Field *fields, int count) {
  Field *copies = malloc(count * sizeof *copies), *last = malloc(sizeof *last);
  memcpy(copies, fields, count * sizeof *copies);
  *last = copies[count - 1];
  memset(copies + 1, 0, (count - 2) * sizeof *copies);
  double sum = 0;
  for (int i = 0; i < count; i++)
    for (long j = 0; j < copies[i].used; j++)
      sum += copies[i].values[j] * last->values[j];
  free(copies);
  free(last);
  return sum;
}

int main(int argc, char **argv) {
  const int count = argc + 2;
  Field *fields = calloc(count, sizeof *fields), *shadows = calloc(count, sizeof *shadows);
  for (int i = 0; i < count; i++) {
    fields[i].used = LENGTH;
    for (int j = 0; j < LENGTH; j++)
      fields[i].values[j] = 1 + i + j % 5;
  }
  __enzyme_autodiff((void *)energy, fields, shadows, enzyme_const, count);
  double length = 0;
  for (int j = 0; j < LENGTH; j++) {
    const double first = fields[0].values[j], last = fields[2].values[j];
    CHECK_CLOSE(shadows[0].values[j], last, 0);
    CHECK_CLOSE(shadows[1].values[j], 0, 0);
    CHECK_CLOSE(shadows[2].values[j], first + 2 * last, 0);
    length += last * last + (first + 2 * last) * (first + 2 * last);
  }
  CHECK(shadows[0].used == 0 && shadows[2].used == 0);
  CHECK_CLOSE(__enzyme_fwddiff((void *)energy, fields, shadows, enzyme_const, count), length, 0);
  return 0;
}
