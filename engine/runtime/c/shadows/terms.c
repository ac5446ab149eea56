/* The entries of a sparse derivative that a loop carries, as persistent linked lists.
 *
 * A list is known by its last node, and shares all earlier nodes with the lists that it grew from. Node 0 is the
 * empty list. A node without a column multiplies all nodes before it. */

#include "base/heap.h"
#include "base/names.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
  size_t earlier;
  int64_t column;
  double value;
} Term;

typedef struct {
  size_t count, capacity;
  Term all[];
} Terms;

#define NO_COLUMN INT64_MIN

static NOINLINE Terms *grow_terms(Terms *terms) {
  const size_t count = terms ? terms->count : 1, capacity = 2 * count + 1024;
  terms = checked(realloc(terms, sizeof(Terms) + capacity * sizeof(Term)));
  terms->count = count;
  terms->capacity = capacity;
  return terms;
}

INLINE size_t PUBLIC(add_term)(Terms **terms, size_t list, _Bool counts, int64_t column, double value) {
  if (!counts)
    return list;
  if (UNLIKELY(!*terms || (*terms)->count == (*terms)->capacity))
    *terms = grow_terms(*terms);
  (*terms)->all[(*terms)->count] = (Term){list, column, value};
  return (*terms)->count++;
}

INLINE size_t PUBLIC(scale_terms)(Terms **terms, size_t list, double factor) {
  return factor == 0 ? 0 : PUBLIC(add_term)(terms, list, list && factor != 1, NO_COLUMN, factor);
}

/* Returns the last node that has a column. The nodes that it skips are multiplied into `factor`. */
INLINE size_t PUBLIC(next_term)(Terms **terms, size_t list, double *factor) {
  for (; list && (*terms)->all[list].column == NO_COLUMN; list = (*terms)->all[list].earlier)
    *factor *= (*terms)->all[list].value;
  return *factor == 0 ? 0 : list;
}

/* Returns the next node to read. */
INLINE size_t PUBLIC(read_term)(Terms **terms, size_t at, double *factor, int64_t *column, double *value) {
  *column = (*terms)->all[at].column;
  *value = *factor * (*terms)->all[at].value;
  return PUBLIC(next_term)(terms, (*terms)->all[at].earlier, factor);
}

INLINE void PUBLIC(drop_terms)(Terms **terms) {
  free(*terms);
  *terms = NULL;
}
