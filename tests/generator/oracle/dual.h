// Dual numbers that can stand for `double` anywhere: they are trivial, so they go through unions, `memcpy`
// and `...`. Their operations are in runtime.cpp, which is compiled once for all programs.
#pragma once

struct Dual {
  double value, tangent;
  Dual() = default;
  constexpr Dual(double value, double tangent = 0) : value(value), tangent(tangent) {}
  explicit operator int() const;
};

// Stands for `float`: to convert to it costs a rounding error.
struct Single : Dual {
  Single() = default;
  Single(Dual);
  Single(double value) : Single(Dual(value)) {}
};

typedef Dual real, wide;
typedef Single single;

// These stand for the integers and pointers that carry numbers by value.
typedef Dual real_bits;
typedef Single single_bits;
struct pair_bits { Single low, high; };
struct slot_bits { Dual number; void *address; };

// Each program defines this. It sets up the program's state, calls its function, and tears the state down.
real run(real *x, real *y, const real *c, real a, int n);

Dual operator+(Dual, Dual), operator-(Dual, Dual), operator*(Dual, Dual), operator/(Dual, Dual);
Dual operator-(Dual);
Dual &operator+=(Dual &, Dual), &operator-=(Dual &, Dual), &operator*=(Dual &, Dual), &operator/=(Dual &, Dual);
bool operator<(Dual, Dual), operator>(Dual, Dual), operator<=(Dual, Dual), operator>=(Dual, Dual);
bool operator==(Dual, Dual), operator!=(Dual, Dual);

Dual sin(Dual), cos(Dual), tanh(Dual), atan(Dual), exp(Dual), expm1(Dual), log(Dual), log1p(Dual);
Dual sqrt(Dual), cbrt(Dual), erf(Dual), asinh(Dual), fabs(Dual), abs(Dual), floor(Dual);
Dual pow(Dual, Dual), hypot(Dual, Dual), atan2(Dual, Dual), fmax(Dual, Dual), fmin(Dual, Dual);
Dual copysign(Dual, Dual), fma(Dual, Dual, Dual), ldexp(Dual, int);
Dual sinf(Dual), cosf(Dual), tanhf(Dual), fabsf(Dual), sinl(Dual);
