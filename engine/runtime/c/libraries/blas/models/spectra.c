/* Gives derivatives to eigenvalues, singular values and their vectors, which a library has computed.
 *
 * The matrix less its own value is a perturbation, whose value is zero. Each step of Rayleigh and Schrödinger's
 * iteration then makes one more order of derivatives exact. */

#include "libraries/blas/models/spectra.h"

#include "abi/matrices.h"
#include "libraries/blas/hooks/kernels.h"
#include "libraries/blas/models/verbs.h"
#include "libraries/blas/numbers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define EPSILON (sizeof(Real) == 4 ? FLT_EPSILON : DBL_EPSILON)

static INLINE View product_of(View a, View b) {
  static const Real one = 1;
  const View c = blank(a.rows, b.columns);
  /* A large product stays a call, which gets a hook where the request allows one. */
  if (a.rows * a.columns * b.columns > 1000)
    OWN(strided_product)(c.rows, c.columns, a.columns, &one, a.at, a.down, a.across, WHOLE, ZEROS, b.at, b.down,
                         b.across, WHOLE, ZEROS, c.at, 1, c.across, WHOLE, ZEROS);
  else
    FOR_EACH(c) {
      Real sum = 0;
      for (long p = 0; p < a.columns; p++)
        sum += get(a, i, p) * get(b, p, j);
      set(c, i, j, sum);
    }
  return c;
}

INLINE View constant_copy(View view) {
  const View copy = blank(view.rows, view.columns);
  FOR_EACH(copy)
    set(copy, i, j, DETACH(get(view, i, j)));
  return copy;
}

INLINE View perturbation_of(View view) {
  const View copy = copied(view);
  FOR_EACH(copy)
    set(copy, i, j, get(copy, i, j) - DETACH(get(copy, i, j)));
  return copy;
}

INLINE void attach_all(View to, View values, View formulas) {
  FOR_EACH(to)
    set(to, i, j, ATTACH(get(values, i, j), get(formulas, i, j)));
}

static INLINE void normalise(View vectors) {
  for (long j = 0; j < vectors.columns; j++) {
    Real square = 0;
    for (long i = 0; i < vectors.rows; i++)
      square += get(vectors, i, j) * get(vectors, i, j);
    const Real factor = 1 / F(sqrt)(square);
    for (long i = 0; i < vectors.rows; i++)
      set(vectors, i, j, factor * get(vectors, i, j));
  }
}

/* Vectors have no derivative where their values meet, though a function of the matrix may. So such values are moved
 * apart, by the distance at which that errs no more than rounding does. The values must be in ascending order. */
static INLINE void separate(View values, int order) {
  const Real distance = order > 1 ? F(cbrt)(EPSILON) : F(sqrt)(EPSILON);
  const Real largest = F(fmax)(F(fabs)(get(values, 0, 0)), F(fabs)(get(values, values.rows - 1, 0)));
  /* Those that are zero but for rounding must stay so. */
  const Real least = largest > 0 ? EPSILON * largest / values.rows : distance;
  for (long i = 1; i < values.rows; i++) {
    const Real below = get(values, i - 1, 0);
    set(values, i, 0, F(fmax)(get(values, i, 0), below + F(fmax)(distance * F(fabs)(below), least)));
  }
}

INLINE void follow_eigenvalues(View change, View values, View vectors, _Bool wants_vectors, int order) {
  const long n = values.rows;
  const View levels = constant_copy(values), basis = constant_copy(vectors), shifts = blank(n, 1);
  if (wants_vectors || order > 1)
    separate(levels, order);
  const View moved = product_of(change, basis);
  if (wants_vectors || order > 1) {
    const View coupling = product_of(turned(basis), moved), mixture = blank(n, n);
    for (int step = 0; step < order; step++) {
      const View further = step ? product_of(coupling, mixture) : blank(n, n);
      for (long j = 0; j < n; j++) {
        const Real shift = get(coupling, j, j) + get(further, j, j);
        set(shifts, j, 0, shift);
        for (long i = 0; i < n; i++)
          set(mixture, i, j,
              over(get(coupling, i, j) + get(further, i, j) - get(mixture, i, j) * shift,
                   get(levels, j, 0) - get(levels, i, 0)));
      }
      free(further.at);
    }
    const View formula = product_of(basis, mixture);
    if (order > 1) {
      FOR_EACH(formula)
        set(formula, i, j, get(formula, i, j) + get(basis, i, j));
      normalise(formula);
    }
    attach_all(vectors, basis, formula);
    free(coupling.at), free(mixture.at), free(formula.at);
  } else {
    FOR_EACH(moved)
      set(shifts, j, 0, get(shifts, j, 0) + get(basis, i, j) * get(moved, i, j));
    expand(vectors, basis);
  }
  attach_all(values, levels, shifts);
  free(levels.at), free(basis.at), free(shifts.at), free(moved.at);
}

/* One side's vectors move within the span of all, and out of it where that is not the whole space. */
static INLINE void move_vectors(View formula, View basis, View within, View residual, View projection, View levels) {
  if (basis.rows > basis.columns)
    FOR_EACH(within)
      set(within, i, j, get(within, i, j) - over(get(projection, i, j), get(levels, j, 0)));
  const View step = product_of(basis, within);
  FOR_EACH(formula) {
    const Real outward = basis.rows > basis.columns ? over(get(residual, i, j), get(levels, j, 0)) : 0;
    set(formula, i, j, get(basis, i, j) + get(step, i, j) + outward);
  }
  free(step.at);
}

/* Further columns only have to stay orthogonal to the first. */
static INLINE void attach_side(View vectors, View basis, View formula, int order) {
  if (order > 1)
    normalise(formula);
  attach_all(part_of(vectors, 0, 0, basis.rows, basis.columns), basis, formula);
  if (vectors.columns == basis.columns)
    return;
  const View further = part_of(vectors, 0, basis.columns, basis.rows, vectors.columns - basis.columns);
  const View fixed = constant_copy(further), overlap = product_of(turned(formula), fixed),
             drift = product_of(formula, overlap);
  FOR_EACH(drift)
    set(drift, i, j, get(fixed, i, j) - get(drift, i, j));
  /* Each step of Newton and Schulz doubles the order to which they are orthonormal. */
  for (int exact = 2; exact <= order; exact *= 2) {
    const View gram = product_of(turned(drift), drift), cube = product_of(drift, gram);
    FOR_EACH(drift)
      set(drift, i, j, (3 * get(drift, i, j) - get(cube, i, j)) / 2);
    free(gram.at), free(cube.at);
  }
  attach_all(further, fixed, drift);
  free(fixed.at), free(overlap.at), free(drift.at);
}

INLINE void follow_singular_values(View change, View values, View u, View v, _Bool wants_vectors, int order) {
  const long k = values.rows;
  const View levels = constant_copy(values), shifts = blank(k, 1);
  const View left = constant_copy(part_of(u, 0, 0, u.rows, k)), right = constant_copy(part_of(v, 0, 0, v.rows, k));
  const View new_left = copied(left), new_right = copied(right);
  wants_vectors |= order > 1;
  if (wants_vectors)
    separate((View){element(levels, k - 1, 0), k, 1, -1, 0, .part = WHOLE}, order);
  for (int step = 0; step < order; step++) {
    const View on_left = product_of(change, step ? new_right : right),
               on_right = product_of(turned(change), step ? new_left : left);
    for (long j = 0; j < k; j++) {
      Real twice = 0;
      for (long i = 0; i < left.rows; i++)
        twice += get(left, i, j) * get(on_left, i, j);
      for (long i = 0; i < right.rows; i++)
        twice += get(right, i, j) * get(on_right, i, j);
      set(shifts, j, 0, twice / 2);
    }
    if (wants_vectors) {
      FOR_EACH(on_left)
        set(on_left, i, j, get(on_left, i, j) - get(new_left, i, j) * get(shifts, j, 0));
      FOR_EACH(on_right)
        set(on_right, i, j, get(on_right, i, j) - get(new_right, i, j) * get(shifts, j, 0));
      const View of_left = product_of(turned(left), on_left), of_right = product_of(turned(right), on_right);
      const View within_left = blank(k, k), within_right = blank(k, k);
      FOR_EACH(within_left) {
        const Real alike = over(get(of_left, i, j) + get(of_right, i, j), 2 * (get(levels, j, 0) - get(levels, i, 0)));
        const Real opposed =
            over(get(of_left, i, j) - get(of_right, i, j), 2 * (get(levels, j, 0) + get(levels, i, 0)));
        set(within_left, i, j, alike + opposed);
        set(within_right, i, j, alike - opposed);
      }
      move_vectors(new_left, left, within_left, on_left, of_left, levels);
      move_vectors(new_right, right, within_right, on_right, of_right, levels);
      free(of_left.at), free(of_right.at), free(within_left.at), free(within_right.at);
    }
    free(on_left.at), free(on_right.at);
  }
  attach_all(values, levels, shifts);
  attach_side(u, left, new_left, order);
  attach_side(v, right, new_right, order);
  free(levels.at), free(shifts.at), free(left.at), free(right.at), free(new_left.at), free(new_right.at);
}

/* For Eigen. Each matrix comes with its steps down a column and along a row. */

#define STRIDED_VIEW(name, rows, columns) ((View){name, rows, columns, name##_down, name##_across, .part = WHOLE})

Real *OWN(model_perturbation)(long m, long n, Real *a, long a_down, long a_across, long is_symmetric) {
  View view = STRIDED_VIEW(a, m, n);
  if (is_symmetric)
    view.part = LOWER, view.rest = MIRROR;
  return perturbation_of(view).at;
}

void OWN(model_eigenvalues)(long n, Real *change, Real *values, Real *v, long v_down, long v_across, long wants_vectors,
                            long order) {
  if (n > 0)
    follow_eigenvalues(in_columns(change, n, n), in_columns(values, n, 1), STRIDED_VIEW(v, n, n), wants_vectors, order);
  free(change);
}

void OWN(model_singular_values)(long m, long n, Real *change, Real *values, long u_columns, Real *u, long u_down,
                                long u_across, long v_columns, Real *v, long v_down, long v_across, long wants_vectors,
                                long order) {
  if (m > 0 && n > 0)
    follow_singular_values(in_columns(change, m, n), in_columns(values, m < n ? m : n, 1),
                           STRIDED_VIEW(u, m, u_columns), STRIDED_VIEW(v, n, v_columns), wants_vectors, order);
  free(change);
}
