// Structs as arguments and results of the request itself, in registers and in memory.
#include "check.h"

extern int enzyme_const, enzyme_out, enzyme_dup;
typedef struct { float x, y; } Float2;
typedef struct { float x, y, z; } Float3;
typedef struct { int count; float weight; } Weighted;
typedef struct { double value; long count; } Counted;
typedef struct { double x, y; } Double2;
typedef struct { double x, y, z; } Double3;
typedef struct { const double *items; long length; } Span;

double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
float __enzyme_fwddiff_float(void *, ...);
Float2 __enzyme_autodiff_float2(void *, ...), __enzyme_fwddiff_float2(void *, ...);
Float3 __enzyme_autodiff_float3(void *, ...);
Double2 __enzyme_autodiff_double2(void *, ...);
Double3 __enzyme_autodiff_double3(void *, ...), __enzyme_fwddiff_double3(void *, ...);

static float area(Float2 p) { return p.x * p.y; }
static float volume(Float3 p) { return p.x * p.y * p.z; }
static Float2 square(Float2 p) { return (Float2){p.x * p.x - p.y * p.y, 2 * p.x * p.y}; }
static double mixed(Weighted w, Counted c, double s) { return w.count * w.weight * c.value * c.count * s; }
static double big_volume(Double3 p) { p.x *= p.y; return p.x * p.z; }
static Double3 powers(double t) { return (Double3){t, t * t, t * t * t}; }
static Double2 two_powers(double t) { return (Double2){t * t, t * t * t}; }
static double ends(Span s) { return s.items[0] * s.items[s.length - 1]; }
static double crowded(Double2 a, Double2 b, Double2 c, double w, Double2 d, Double2 e) { return a.x * b.y * c.x * w * d.x * d.y * e.y; }

int main(void) {
  const Float2 p = {2, 3}, g2 = __enzyme_autodiff_float2((void *)area, p);
  CHECK(g2.x == 3 && g2.y == 2);
  const Float3 q = {2, 3, 5}, g3 = __enzyme_autodiff_float3((void *)volume, enzyme_out, q);
  CHECK(g3.x == 15 && g3.y == 10 && g3.z == 6);
  CHECK(__enzyme_fwddiff_float((void *)volume, enzyme_dup, q, (Float3){1, 0, 2}) == 27);
  const Float2 t2 = __enzyme_fwddiff_float2((void *)square, p, (Float2){1, 0});
  CHECK(t2.x == 4 && t2.y == 6);

  const Weighted w = {2, 3};
  const Counted c = {5, 7};
  CHECK(__enzyme_autodiff((void *)mixed, enzyme_const, w, enzyme_const, c, 1.0) == 210);
  CHECK(__enzyme_fwddiff((void *)mixed, enzyme_dup, w, (Weighted){0, 1}, enzyme_dup, c, (Counted){1, 0}, enzyme_const, 1.0) == 112);

  const Double3 r = {2, 3, 5}, gr = __enzyme_autodiff_double3((void *)big_volume, enzyme_out, r);
  CHECK(gr.x == 15 && gr.y == 10 && gr.z == 6 && r.x == 2);
  CHECK(__enzyme_fwddiff((void *)big_volume, enzyme_dup, r, (Double3){0, 1, 1}) == 16);
  Double3 seed = {1, 10, 100};
  CHECK(__enzyme_autodiff((void *)powers, &seed, 2.0) == 1241);
  const Double3 tangent = __enzyme_fwddiff_double3((void *)powers, 2.0, 1.0);
  CHECK(tangent.x == 1 && tangent.y == 4 && tangent.z == 12);
  CHECK(__enzyme_autodiff((void *)two_powers, 2.0) == 16);

  double items[3] = {2, 3, 5}, d_items[3] = {0};
  __enzyme_autodiff((void *)ends, enzyme_dup, (Span){items, 3}, (Span){d_items, 3});
  CHECK(d_items[0] == 5 && d_items[2] == 2);

  const Double2 u = {2, 3};
  const Double2 gd = __enzyme_autodiff_double2((void *)crowded, enzyme_const, u, enzyme_const, u, enzyme_const, u,
                                               enzyme_const, 1.0, enzyme_out, u, enzyme_const, u);
  CHECK(gd.x == 108 && gd.y == 72);
  CHECK(__enzyme_fwddiff((void *)crowded, u, u, u, u, u, u, 1.0, 1.0, u, u, u, u) == 7 * 216);
  return 0;
}
