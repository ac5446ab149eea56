/* What the runtime calls of FFTW, in the precision of `Real`. */

#pragma once

#include "base/names.h"
#include "base/real.h"

#include <stddef.h>

#define FFTW(name) JOIN(F(fftw), _##name)
#define OF_FFT(name) JOIN(PUBLIC(), JOIN(LETTER, fft_##name))

typedef struct {
  ptrdiff_t length, steps[2];
} Axis;

enum { IN, OUT, ESTIMATE = 64 };
enum { R2HC, HC2R, DHT, REDFT00, REDFT01, REDFT10, REDFT11, RODFT00, RODFT01, RODFT10, RODFT11 };

extern const char FFTW(version)[];
void *FFTW(plan_guru64_dft)(int, const Axis *, int, const Axis *, Real *, Real *, int sign, unsigned flags);
void *FFTW(plan_guru64_r2r)(int, const Axis *, int, const Axis *, Real *, Real *, const int *kinds, unsigned flags);
void FFTW(execute)(void *), FFTW(destroy_plan)(void *);
void *FFTW(malloc)(size_t);
