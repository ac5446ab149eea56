/* The sort behind the models of `qsort` and of its kin. */

#pragma once

#include <stddef.h>

typedef int Comparison(const void *, const void *);
typedef int ComparisonWith(const void *, const void *, void *);

/* A merge sort, which keeps equal elements in order as glibc's does. It sorts indices, so that each
 * element is moved but once. Inlining makes the size and the comparison constants. */
void sort(char *elements, size_t count, size_t size, Comparison *compare, ComparisonWith *compare_with, void *argument);
