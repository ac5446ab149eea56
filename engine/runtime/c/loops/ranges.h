/* A set of addresses. Any thread may ask about it while another adds to it. */

#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  char *start, *end;
} Stretch;

typedef struct {
  Stretch *all;
  size_t count, capacity;
} Stretches;

typedef struct {
  void *root;
  /* How many bytes it has. */
  size_t size;
  /* The same bytes, and how many they were when they were listed. */
  Stretches listed;
  size_t listed_size;
} Ranges;

/* Hears of bytes that are about to join a set. */
typedef void Newcomer(void *listener, Stretch stretch);

_Bool contains(const Ranges *set, const char *start, size_t size);

/* Only one thread may add at a time. `tell` may be null. */
void include(Ranges *set, char *start, size_t size, Newcomer *tell, void *listener);

/* In the order of their addresses, with neighbours joined. */
const Stretches *stretches_of(Ranges *set);

/* Zeroed memory that goes with an address of the set, and that lasts as long as the set. Each of `copies` has room for
 * any float that starts at that address. */
char *annex_of(Ranges *set, const char *address, size_t copy, size_t copies);

/* Joins the stretch to the last one, if they touch. */
void append_stretch(Stretches *list, Stretch stretch);

void drop_ranges(Ranges *set);
