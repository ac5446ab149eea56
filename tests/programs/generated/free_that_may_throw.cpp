// Shrunk from the generated program with seed 2058.
// flags: -fsanitize=address
extern "C" void *malloc(unsigned long);
extern "C" void free(void *);
extern "C" void *memcpy(void *, const void *, unsigned long);
extern "C" int printf(const char *, ...);
extern "C" double sin(double);
typedef double real;

struct Failure {};
int failing;
struct Owner1 { real *data = new real[4](); ~Owner1() { delete[] data; } };
__attribute__((noinline)) real checked1(real u) { return failing ? throw Failure() : sin(u); }
struct Link2 { struct Link2 *next; int key; real w; };

real f1(real *x, real *y, const real *c, real a, int n) {
  Owner1 owner;
  struct Link2 *head2 = 0;
  for (int i2 = 0; i2 < 1; i2++) {
    struct Link2 *link2 = (struct Link2 *)malloc(sizeof *link2);
    link2->next = head2, link2->key = i2, link2->w = (real)0.5;
    head2 = link2;
  }
  while (head2) {
    struct Link2 *next2 = head2->next;
    a += 0.25 * head2->w;
    free(head2);
    head2 = next2;
  }
  return checked1(a * (real)0.5 + (real)0.5);
}

#include "shrunk.h"
double inputs[] = {1.138, 0.598, 0.321, 1.148, 1.104, 1.407, 0.988, -0.493, -1.185}, constants[] = {1.352, 1.002, -1.234, -0.847};
int count = 2, effects;

double __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  double result = __enzyme_fwddiff((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-9, 1.138, 0.598, 0.321, 1.148, 1.104, 1.407, 0.988, -0.493)
  EXPECT("forward: shadow", shadow, 1e-9, 0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25)
  EXPECT("forward: result", &result, 1e-9, 0.7496625253117406)
  EXPECT("forward: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  failing = 1;
  try {
    check_forward();
    wrong = printf("WRONG forward: no exception\n");
  } catch (Failure &) {
  }
  failing = 0;
  check_forward();
  return wrong != 0;
}
