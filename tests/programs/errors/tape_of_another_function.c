// expect-abort: tape_of_another_function.c:11:3: error: this tape has been freed, or comes from a request for another
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

static void square(double *x) { *x *= *x; }
static void cube(double *x) { *x *= *x * *x; }

int main(void) {
  double x = 2, dx = 1;
  void *tape = __enzyme_augmentfwd(square, &x, &dx);
  __enzyme_reverse(cube, &x, &dx, tape);
}
