// A virtual call tries both classes on the caller's object. That is no cast.
// flags: -fno-strict-aliasing
#include "check.h"

extern int enzyme_dup;
double __enzyme_fwddiff(void *, ...);

struct Term {
  virtual double energy() = 0;
};

struct Spring : Term {
  double ends[4] = {};
  double energy() override { return ends[0] * ends[3]; }
};

struct Counted : Term {
  double weight = 1;
  int power = 2, calls = 1;
  double energy() override { return weight * weight * power * ++calls; }
};

static double energy_of(Term **term) { return (*term)->energy(); }

int main() {
  Spring spring, pull;
  Counted counted, direction;
  spring.ends[3] = 5;
  pull.ends[0] = 1;
  Term *terms[] = {&spring, &counted}, *shadows[] = {&pull, &direction};
  CHECK(__enzyme_fwddiff((void *)energy_of, enzyme_dup, terms, shadows) == 5);
  CHECK(__enzyme_fwddiff((void *)energy_of, enzyme_dup, terms + 1, shadows + 1) == 2 * 2 * 2);
}
