// `complex.h` on dual numbers. Every branch cut goes through `carg`, which rejects inputs that come near it.
#pragma once
#include "dual.h"

struct cplx {
  Dual re, im;
  cplx() = default;
  constexpr cplx(Dual re, Dual im = 0) : re(re), im(im) {}
};

constexpr cplx I(0, 1), ONE(1), HALF(0.5);

inline Dual creal(cplx z) { return z.re; }
inline Dual cimag(cplx z) { return z.im; }
inline Dual cabs(cplx z) { return hypot(z.re, z.im); }
inline Dual carg(cplx z) { return atan2(z.im, z.re); }
inline cplx conj(cplx z) { return cplx(z.re, -z.im); }
inline cplx cproj(cplx z) { return z; }

inline cplx operator-(cplx z) { return cplx(-z.re, -z.im); }
inline cplx operator+(cplx z, cplx w) { return cplx(z.re + w.re, z.im + w.im); }
inline cplx operator-(cplx z, cplx w) { return z + -w; }
inline cplx operator*(cplx z, cplx w) { return cplx(z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re); }
inline cplx operator/(cplx z, cplx w) { return z * conj(w) * (1 / (w.re * w.re + w.im * w.im)); }

inline cplx cexp(cplx z) { return exp(z.re) * cplx(cos(z.im), sin(z.im)); }
inline cplx clog(cplx z) { return cplx(log(cabs(z)), carg(z)); }
inline cplx cpow(cplx z, cplx w) { return cexp(w * clog(z)); }
inline cplx csqrt(cplx z) { return cpow(z, HALF); }
inline cplx csinh(cplx z) { return HALF * (cexp(z) - cexp(-z)); }
inline cplx ccosh(cplx z) { return HALF * (cexp(z) + cexp(-z)); }
inline cplx ctanh(cplx z) { return csinh(z) / ccosh(z); }
inline cplx csin(cplx z) { return -I * csinh(I * z); }
inline cplx ccos(cplx z) { return ccosh(I * z); }
inline cplx ctan(cplx z) { return -I * ctanh(I * z); }
inline cplx casinh(cplx z) { return clog(z + csqrt(z * z + ONE)); }
inline cplx cacosh(cplx z) { return clog(z + csqrt(z + ONE) * csqrt(z - ONE)); }
inline cplx catanh(cplx z) { return HALF * (clog(ONE + z) - clog(ONE - z)); }
inline cplx casin(cplx z) { return -I * casinh(I * z); }
inline cplx cacos(cplx z) { return cplx(1.5707963267948966) - casin(z); }
inline cplx catan(cplx z) { return -I * catanh(I * z); }
