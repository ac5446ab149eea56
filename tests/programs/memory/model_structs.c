// The structs of everyday simulation code: counts beside inner arrays, indexed at run time.
#include "../gradient_check.h"

static double stack_of_values(double *x, int n) {
  struct { double items[8]; int top; } stack = {{0}, 0};
  for (int i = 0; i < n; i++) {
    stack.items[stack.top++] = x[i];
    if (i % 3 == 2) stack.top--, stack.items[stack.top - 1] *= stack.items[stack.top];
  }
  return stack.items[1] * stack.items[stack.top - 1] * stack.top;
}
CHECK_GRADIENT(stack_of_values)

typedef struct { int count; int neighbours[3]; double position[2], force[2]; } Atom;
static NOINLINE void add_scaled(double *to, const double *from, double factor, int n) {
  for (int k = 0; k < n; k++) to[k] += factor * from[k];
}
static double neighbour_lists(double *x, int n) {
  Atom *atoms = calloc(n / 2, sizeof *atoms);
  for (int i = 0; i < n / 2; i++) {
    memcpy(atoms[i].position, x + 2 * i, sizeof atoms[i].position);
    for (int j = 0; j < i; j++) atoms[i].neighbours[atoms[i].count++] = j;
  }
  double total = 0;
  for (Atom *a = atoms; a < atoms + n / 2; a++) {
    for (int k = 0; k < a->count; k++) add_scaled(a->force, atoms[a->neighbours[k]].position, a->position[k % 2], n / 4);
    total += a->force[0] * a->force[1];
  }
  free(atoms);
  return total;
}
CHECK_GRADIENT(neighbour_lists)

typedef struct { int rows, columns; double *data; } Matrix;
static Matrix matrix_new(int rows, int columns) { return (Matrix){rows, columns, calloc(rows * columns, sizeof(double))}; }
static Matrix matrix_power(Matrix a, int exponent) {
  Matrix c = matrix_new(a.rows, a.columns);
  if (exponent == 1) return memcpy(c.data, a.data, a.rows * a.columns * sizeof(double)), c;
  Matrix b = matrix_power(a, exponent - 1);
  for (int i = 0; i < a.rows; i++)
    for (int j = 0; j < b.columns; j++)
      for (int k = 0; k < a.columns; k++) c.data[i * c.columns + j] += a.data[i * a.columns + k] * b.data[k * b.columns + j];
  free(b.data);
  return c;
}
static double matrix_handles(double *x, int n) {
  const Matrix p = matrix_power((Matrix){n / 4, n / 4, x + 1}, 4);
  const double trace = p.data[0] + p.data[p.columns + 1];
  free(p.data);
  return trace;
}
CHECK_GRADIENT(matrix_handles)

typedef struct Cell { int count; double mass, centre[2]; struct Cell *child[4]; } Cell;
static void deposit(Cell **place, const double *at, int depth) {
  Cell *cell = *place ? *place : (*place = calloc(1, sizeof *cell));
  cell->count++, cell->mass += at[0] * at[0];
  for (int k = 0; k < 2; k++) cell->centre[k] += at[k];
  if (depth) deposit(&cell->child[(at[0] > 0.5 * depth - 0.5) + 2 * (at[1] > 0)], at, depth - 1);
}
static double potential(Cell *cell) {
  if (!cell) return 0;
  double total = cell->mass * hypot(cell->centre[0], cell->centre[1]) / cell->count;
  for (int k = 0; k < 4; k++) total += potential(cell->child[k]);
  free(cell);
  return total;
}
static double quadtree(double *x, int n) {
  Cell *root = NULL;
  for (int i = 0; i + 1 < n; i++) deposit(&root, x + i, 2);
  return potential(root);
}
CHECK_GRADIENT(quadtree)

typedef struct { char *data; size_t length, item_size; } List;
static NOINLINE void list_push(List *list, const void *item) {
  list->data = realloc(list->data, (list->length + 1) * list->item_size);
  memcpy(list->data + list->length++ * list->item_size, item, list->item_size);
}
static double untyped_containers(double *x, int n) {
  struct Entry { int column; double value; };
  List entries = {NULL, 0, sizeof(struct Entry)}, rows = {NULL, 0, sizeof(int)};
  for (int i = 0; i < n; i++) list_push(&entries, &(struct Entry){i * 3 % n, x[i]}), list_push(&rows, &i);
  const struct Entry *entry = (struct Entry *)entries.data;
  double total = 0;
  for (size_t i = 0; i < entries.length; i++) total += entry[i].value * x[entry[i].column] * ((int *)rows.data)[i];
  free(entries.data), free(rows.data);
  return total;
}
CHECK_GRADIENT(untyped_containers)

static double fields_as_an_array(double *x, int n) {
  struct { double x, y, z; int id; } p = {x[0], x[1], x[2], 3}, q;
  for (int k = 0; k < n - 5; k++) ((double *)&p)[k] *= x[k + 3];
  q = p;
  return q.x * q.y * q.z * q.id;
}
CHECK_GRADIENT(fields_as_an_array)

int main(void) { return 0; }
