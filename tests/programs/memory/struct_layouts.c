// Structs that mix numbers, integers and pointers, in every layout, and that are assigned whole.
#include "../gradient_check.h"

typedef struct { char tag; double position[3]; int id; float charge; const double *mass; short links[3]; } Particle;

static double particles_assigned(double *x, int n) {
  Particle p[4];
  for (int i = 0; i < n / 2; i++)
    p[i] = (Particle){'p', {x[i], x[i + 1], x[i + 2]}, i, x[i + 3], &x[7 - i], {(i + 1) % 4, (i + 2) % 4, 0}};
  for (int i = 0; i < n / 2; i++) {
    const Particle held = p[i];
    p[i] = p[held.links[0]];
    p[held.links[0]] = held;
    p[i].position[i % 3] *= held.charge;
  }
  double total = 0;
  for (int i = 0; i < n / 2; i++)
    for (int k = 0; k < 3; k++) total += p[i].position[k] * *p[i].mass * p[i].charge * (p[i].id + k);
  return total;
}
CHECK_FLOAT_GRADIENT(particles_assigned)

static double packed_records(double *x, int n) {
  struct __attribute__((packed)) Record { char kind; double value; short count; float gain; } r[8], last;
  for (int i = 0; i < n; i++) r[i].kind = i, r[i].value = x[i], r[i].count = 2, r[i].gain = x[n - 1 - i];
  last = r[n - 1];
  memmove(r + 1, r, (n - 1) * sizeof *r);
  r[0] = last;
  double total = 0;
  for (int i = 0; i < n; i++) total += r[i].value * r[i].gain * r[i].count + r[i].kind * r[i].value;
  return total;
}
CHECK_FLOAT_GRADIENT(packed_records)

static double bit_fields(double *x, int n) {
  struct Cell { unsigned wall : 1, level : 5; int offset : 10; float heat; unsigned long age : 40; double flow; } c[8];
  for (int i = 0; i < n; i++) c[i] = (struct Cell){x[i] < 0, i, -i / 2, x[i], 3, x[i] * x[0]};
  double total = 0;
  for (int i = 0; i < n; i++) {
    struct Cell cell = c[i];
    cell.level++, cell.age += i;
    if (!cell.wall) cell.heat *= c[i + cell.offset].flow;
    c[i] = cell;
  }
  for (int i = 0; i < n; i++) total += c[i].heat * c[i].level + c[i].flow * c[i].age;
  return total;
}
CHECK_FLOAT_GRADIENT(bit_fields)

static double flexible_array_member(double *x, int n) {
  struct Series { int length; char name[4]; double terms[]; } *s = malloc(sizeof *s), *copy;
  s->length = 0, strcpy(s->name, "abc");
  for (int i = 0; i < n; i++) {
    s = realloc(s, sizeof *s + (i + 1) * sizeof(double));
    s->terms[s->length++] = x[i] * x[i / 2];
  }
  const size_t bytes = sizeof *s + s->length * sizeof(double);
  copy = memcpy(malloc(bytes), s, bytes);
  free(s);
  double total = 0;
  for (int i = 0; i < copy->length; i++) total = total * 0.5 + sin(copy->terms[i]) * copy->name[1];
  free(copy);
  return total;
}
CHECK_GRADIENT(flexible_array_member)

static double nested_arrays_of_structs(double *x, int n) {
  struct Layer { int used; struct { int from[2]; double weight[2]; } unit[3]; double bias; } net[2], spare;
  memset(net, 0, sizeof net);
  for (int i = 0; i < n; i++) {
    struct Layer *layer = &net[i % 2];
    layer->unit[i % 3].from[i / 4] = i, layer->unit[i % 3].weight[i / 4] = x[i];
    layer->bias += x[i], layer->used++;
  }
  spare = net[n % 2], net[n % 2] = net[1], net[1] = spare;
  net[0].unit[n % 3] = net[1].unit[0];
  double total = 0;
  for (int i = 0; i < 12; i++)
    total += net[i / 6].unit[i / 2 % 3].weight[i % 2] * x[net[i / 6].unit[i / 2 % 3].from[i % 2]] * net[i / 6].bias;
  return total;
}
CHECK_GRADIENT(nested_arrays_of_structs)

static double tagged_union(double *x, int n) {
  struct Token { int is_real; union { double real; long whole; }; } tokens[8], held;
  for (int i = 0; i < n; i++)
    if ((tokens[i].is_real = i % 3)) tokens[i].real = x[i];
    else tokens[i].whole = i + 1;
  held = tokens[0], tokens[0] = tokens[n - 1], tokens[n - 1] = held;
  double product = 1;
  for (int i = 0; i < n; i++) product *= tokens[i].is_real ? tokens[i].real : tokens[i].whole;
  return product;
}
CHECK_GRADIENT(tagged_union)

int main(void) { return 0; }
