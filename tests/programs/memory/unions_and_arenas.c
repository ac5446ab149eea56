// The same bytes hold floats, integers and pointers at different times, and are copied without a type.
#include <stdint.h>
#include "gradient_check.h"

typedef union { const double *link; double real; long whole; } Payload;
typedef struct { int kind; Payload as; } Cell;

static NOINLINE Payload payload_of(const double *x, int i) {
  Payload payload;
  if (i % 3 == 0)
    payload.link = x + i;
  else if (i % 3 == 1)
    payload.real = x[i] * x[i - 1];
  else
    payload.whole = i;
  return payload;
}

static NOINLINE double value_of(Cell cell) {
  return cell.kind == 0 ? *cell.as.link : cell.kind == 1 ? cell.as.real : cell.as.whole;
}

static double tagged_cells(double *x, int n) {
  Cell *cells = malloc(n * sizeof *cells), copies[8];
  for (int i = 0; i < n; i++)
    cells[i] = (Cell){i % 3, payload_of(x, i)};
  for (int i = 0; i < n; i++) {
    if (cells[i].kind == 2)
      cells[i].as.whole = cells[i].as.whole * 3 / 2;
    const Cell held = cells[i];
    cells[i] = cells[i * 5 % n];
    cells[i * 5 % n] = held;
  }
  memcpy(copies, cells, n * sizeof *cells);
  double total = 1;
  for (int i = 0; i < n; i++)
    total = sin(total + value_of(copies[i]) * value_of(cells[n - 1 - i]));
  free(cells);
  return total;
}
CHECK_GRADIENT(tagged_cells)

typedef struct { _Alignas(16) char bytes[2048]; size_t used; } Arena;

static NOINLINE void *take(Arena *arena, size_t size) {
  void *block = (void *)(((uintptr_t)arena->bytes + arena->used + 15) & ~(uintptr_t)15);
  arena->used = (char *)block - arena->bytes + size;
  return block;
}

typedef struct Link { struct Link *next; int power; double value; } Link;

static double arena_reused(double *x, int n) {
  Arena arena;
  double total = 0;
  for (int round = 0; round < 2; round++) {
    arena.used = 8 * round;
    double *squares = take(&arena, (n + 2 * round) * sizeof *squares);
    Link *head = NULL;
    for (int i = 0; i < n; i++) {
      squares[i] = x[i] * x[i] + total;
      Link *link = take(&arena, sizeof *link);
      *link = (Link){head, i, squares[i]};
      head = link;
    }
    double *copy = memcpy(take(&arena, n * sizeof *copy), squares, n * sizeof *copy);
    for (Link *at = head; at; at = at->next) {
      Link local = *at;
      total += 0.1 * sin(local.value * copy[n - 1 - local.power] + squares[local.power]);
      at->power *= 3;
    }
  }
  return total;
}
CHECK_GRADIENT(arena_reused)

int main(void) { return 0; }
