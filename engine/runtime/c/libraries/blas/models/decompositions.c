/* Models of LAPACK's eigenvalues, singular values and QR factorisation.
 *
 * The library gives the values. It works on a copy in columns, with work space of the runtime's, so that one call of
 * it serves all the options. */

#include "abi/hooks.h"
#include "abi/matrices.h"
#include "base/names.h"
#include "base/real.h"
#include "libraries/blas/arguments.h"
#include "libraries/blas/call.h"
#include "libraries/blas/models/spectra.h"
#include "libraries/blas/models/verbs.h"
#include "libraries/blas/verbs.h"
#include "libraries/blas/views.h"
#include "libraries/hooks.h"

#include <math.h>
#include <stdlib.h>

typedef enum { SYEV, SYEVD, GESVD, GESDD, GEQRF } Decomposition;

typedef int Library(void *, ...);

/* `u` and `vt` get so many vectors. For a QR factorisation, `values` gets the factors of the reflectors. */
static long call_library(Decomposition which, Library *routine, _Bool is_fortran, long m, long n, Real *a, Real *values,
                         Real *u, long u_count, Real *vt, long vt_count, Real *work, long size, long *integers) {
  long lead = m + !m, vt_lead = vt_count + !vt_count, status = 0, integer_count = size < 0 ? -1 : 8 * (m + n) + 3;
  const char *job_u = u_count == m ? "A" : "S", *job_vt = vt_count == n ? "A" : "S";
  const char *job = u_count == m && vt_count == n ? "A" : "S";
  void *const layout = (void *)COLUMN_MAJOR;
  if (!is_fortran)
    return which == GEQRF   ? routine(layout, m, n, a, lead, values, work, size)
           : which == GESVD ? routine(layout, *job_u, *job_vt, m, n, a, lead, values, u, lead, vt, vt_lead, work, size)
           : which == GESDD ? routine(layout, *job, m, n, a, lead, values, u, lead, vt, vt_lead, work, size, integers)
                            : routine(layout, 'V', 'L', n, a, lead, values, work, size, integers, integer_count);
  switch (which) {
  case SYEV:
    routine("V", "L", &n, a, &lead, values, work, &size, &status, 1L, 1L);
    break;
  case SYEVD:
    routine("V", "L", &n, a, &lead, values, work, &size, integers, &integer_count, &status, 1L, 1L);
    break;
  case GESVD:
    routine((char *)job_u, job_vt, &m, &n, a, &lead, values, u, &lead, vt, &vt_lead, work, &size, &status, 1L, 1L);
    break;
  case GESDD:
    routine((char *)job, &m, &n, a, &lead, values, u, &lead, vt, &vt_lead, work, &size, integers, &status, 1L);
    break;
  case GEQRF:
    routine(&m, &n, a, &lead, values, work, &size, &status);
  }
  return (int)status;
}

/* LAPACKE's plainer functions ignore the work space, and the query for it. */
ROLE(Decompose)
NOINLINE long JOIN(PUBLIC(solving_), LETTER)(Real *a, Real *values, Real *u, Real *vt, Decomposition which,
                                             Library *routine, enum Spelling spelling, long m, long n, long u_count,
                                             long vt_count) {
  const _Bool is_fortran = spelling == FORTRAN;
  long *integers = zeroed((8 * (m + n) + 3) * sizeof(long));
  Real wanted = 0;
  if (spelling != LAPACKE)
    call_library(which, routine, is_fortran, m, n, a, values, u, u_count, vt, vt_count, &wanted, -1, integers);
  const long size = 1.01 * wanted + m + n;
  Real *work = allocated(size * sizeof *work);
  const long status =
      call_library(which, routine, is_fortran, m, n, a, values, u, u_count, vt, vt_count, work, size, integers);
  free(work), free(integers);
  return status;
}

static INLINE void decompose(Call *call, Decomposition which, View a, View values, View u, View vt) {
  call->status = JOIN(PUBLIC(solving_), LETTER)(a.at, values.at, u.at, vt.at, which, call->routine, READER->spelling,
                                                a.rows, a.columns, u.columns, vt.rows);
}

#pragma clang attribute push(INLINE, apply_to = function)

static inline void symmetric_eigenproblem(Call *call, Decomposition which) {
  LAYOUT;
  const _Bool wants_vectors = letter(READER) == 'V';
  const enum Part part = PART;
  const long n = INTEGER;
  const Matrix a = MATRIX(n, n);
  const View change = perturbation_of(shaped(a, part, MIRROR).value), whole = copied(shaped(a, part, MIRROR).value);
  const View vectors = constant_copy(whole), values = blank(n, 1);
  decompose(call, which, vectors, values, (View){0}, (View){0});
  if (n > 0)
    follow_eigenvalues(change, values, vectors, wants_vectors, call->order);
  expand(in_columns(POINTER, n, 1), values);
  if (wants_vectors)
    expand(a.value, vectors);
  free(change.at), free(whole.at), free(vectors.at), free(values.at);
}

ROUTINE(syev) { symmetric_eigenproblem(call, SYEV); }
ROUTINE(syevd) { symmetric_eigenproblem(call, SYEVD); }

static inline void singular_values(Call *call, Decomposition which) {
  LAYOUT;
  char job_u = letter(READER), job_vt = which == GESVD ? letter(READER) : job_u;
  const long m = INTEGER, n = INTEGER, k = m < n ? m : n;
  if (which == GESDD && job_u == 'O')
    job_u = m >= n ? 'O' : 'S', job_vt = m >= n ? 'S' : 'O';
  const View a = MATRIX(m, n).value, given = in_columns(POINTER, k, 1);
  const View u = blank(m, job_u == 'A' ? m : k), vt = blank(job_vt == 'A' ? n : k, n), values = blank(k, 1);
  const View given_u = MATRIX(m, u.columns).value, given_vt = MATRIX(vt.rows, n).value;
  const View change = perturbation_of(a), copy = constant_copy(a);
  decompose(call, which, copy, values, u, vt);
  if (k > 0)
    follow_singular_values(change, values, u, turned(vt), job_u != 'N' || job_vt != 'N', call->order);
  expand(given, values);
  if (job_u != 'N')
    expand(job_u == 'O' ? a : given_u, u);
  if (job_vt != 'N')
    expand(job_vt == 'O' ? a : given_vt, vt);
  free(u.at), free(vt.at), free(values.at), free(change.at), free(copy.at);
}

ROUTINE(gesvd) { singular_values(call, GESVD); }
ROUTINE(gesdd) { singular_values(call, GESDD); }

/* Applies the reflector that is stored below a column's diagonal to the rows from there on.
 *
 * A column with nothing to annihilate has a factor of zero, and at any point nearby a true reflector, which also
 * changes the sign of its row. The derivative is that of such a reflector with the sign put back. */
static inline void reflect(View reflectors, long k, Real factor, View c, _Bool is_transposed) {
  const _Bool is_idle = DETACH(factor) == 0;
  if (is_idle) {
    Real square = 1;
    for (long i = k + 1; i < c.rows; i++)
      square += get(reflectors, i, k) * get(reflectors, i, k);
    factor = 2 / square;
  }
  for (long j = 0; j < c.columns; j++) {
    const Real first = is_idle && !is_transposed ? -get(c, k, j) : get(c, k, j);
    Real sum = first;
    for (long i = k + 1; i < c.rows; i++)
      sum += get(reflectors, i, k) * get(c, i, j);
    sum *= factor;
    set(c, k, j, is_idle && is_transposed ? sum - first : first - sum);
    for (long i = k + 1; i < c.rows; i++)
      set(c, i, j, get(c, i, j) - sum * get(reflectors, i, k));
  }
}

ROUTINE(geqrf) {
  LAYOUT;
  const long m = INTEGER, n = INTEGER, count = m < n ? m : n;
  const View given = MATRIX(m, n).value, a = copied(given), exact = constant_copy(a), factors = blank(count, 1);
  Real *given_factors = POINTER;
  decompose(call, GEQRF, exact, factors, (View){0}, (View){0});
  for (long k = 0; k < count; k++) {
    const Real corner = get(a, k, k), exact_corner = get(exact, k, k);
    const _Bool is_idle = get(factors, k, 0) == 0;
    Real square = 0;
    for (long i = k; i < m; i++)
      square += get(a, i, k) * get(a, i, k);
    const Real length = F(copysign)(F(sqrt)(square), is_idle ? -exact_corner : exact_corner);
    for (long i = k + 1; i < m; i++)
      set(a, i, k, over(get(a, i, k), corner - length));
    set(a, k, k, k == m - 1 ? corner : is_idle ? -length : length);
    const Real factor = is_idle ? 0 : (length - corner) / length;
    given_factors[k] = ATTACH(get(factors, k, 0), factor);
    reflect(a, k, factor, part_of(a, 0, k + 1, m, n - k - 1), 1);
  }
  attach_all(given, exact, a);
  free(a.at), free(exact.at), free(factors.at);
}

ROUTINE(orgqr) {
  LAYOUT;
  const long m = INTEGER, n = INTEGER, count = INTEGER;
  const View a = MATRIX(m, n).value, q = blank(m, n);
  const Real *factors = POINTER;
  for (long j = 0; j < n; j++)
    set(q, j, j, 1);
  for (long k = count; k--;)
    reflect(a, k, factors[k], part_of(q, 0, k, m, n - k), 0);
  expand(a, q);
  free(q.at);
}

ROUTINE(ormqr) {
  LAYOUT;
  const _Bool is_right = IS_RIGHT, is_transposed = (TURN != AS_IS) != is_right;
  const long m = INTEGER, n = INTEGER, count = INTEGER;
  const View a = MATRIX(is_right ? n : m, count).value;
  const Real *factors = POINTER;
  const View c = flipped_if(is_right, MATRIX(m, n)).value;
  for (long step = 0; step < count; step++) {
    const long k = is_transposed ? step : count - 1 - step;
    reflect(a, k, factors[k], c, is_transposed);
  }
}

#pragma clang attribute pop
