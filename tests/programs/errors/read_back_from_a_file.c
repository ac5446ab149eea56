// Active bytes go to a file and come back.
// expect-abort: read_back_from_a_file.c:12
#include <stdio.h>

double __enzyme_autodiff(void *, ...);

static double restarted(double x) {
  double state = x * x, restored;
  FILE *file = tmpfile();
  fwrite(&state, sizeof state, 1, file);
  rewind(file);
  if (fread(&restored, sizeof restored, 1, file) != 1) return 0;
  return restored * x;
}

int main(void) { return __enzyme_autodiff((void *)restarted, 2.0) < 0; }
