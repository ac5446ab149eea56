// expect-abort: a pointer is stored where the caller's memory also holds an active value
void __enzyme_autodiff(void *, ...);

struct Link { double *to; };
struct Number { double value; };
static volatile int opaque;

static void f(void *storage, double *x) {
  ((struct Link *)storage)->to = x;
  const double value = *((struct Link *)storage)[opaque].to;
  ((struct Number *)storage)->value = value * value;
}

int main(void) {
  double storage, seed = 1, x = 3, dx = 0;
  __enzyme_autodiff(f, &storage, &seed, &x, &dx);
}
