// Trip counts of every shape: zero, downwards, strided, wrapping, by pointer, and changed by the body.
#include "../gradient_check.h"

static double zero_trips(double *x, int n) {
  double total = x[0];
  for (int i = 0; i < n - 8; i++) total *= x[i];
  for (int i = 3; i < n - 20; i++) total *= sin(total);
  for (int i = 0; i < n; i++)
    for (int j = 4; j < i; j++) total = sin(total) + x[j] * x[i];
  return total * total;
}
CHECK_GRADIENT(zero_trips)

static double downwards_and_strided(double *x, int n) {
  double total = 0;
  for (size_t i = n; i-- > 0;) total = total * 0.5 * x[0] + x[i];
  for (int i = n - 1; i >= 0; i -= 3) total = sin(total) * x[i];
  for (int i = 1; i <= n; i *= 2) total += total * x[i - 1];
  for (int low = 0, high = n - 1; low < high; low++, high--) x[low] *= x[high] + total;
  for (int i = 0; i < n; i += n / 3 + 1) total *= x[i];
  return total;
}
CHECK_GRADIENT(downwards_and_strided)

static double narrow_counters(double *x, int n) {
  double total = 0.2;
  for (unsigned char i = 250; i != n; i++) total = sin(total + x[i % 8]);
  unsigned char k = n;
  do total = 0.99 * total + 0.05 * cos(total) * x[k & 7]; while (++k != n);
  for (signed char i = -100; i < 15 * n; i += 5) total += 0.05 * sin(total * x[i & 7]);
  return total;
}
CHECK_GRADIENT(narrow_counters)

static double walking_pointers(double *x, int n) {
  double total = 1, *p;
  for (p = x; p != x + n; ++p) total += *p * sin(total);
  while (p > x + 1) { --p; p[-1] *= cos(*p); }
  const double *best = x;
  for (p = x + 1; p < x + n; p++)
    if (*p > *best) best = p;
  return total * *best * (best - x);
}
CHECK_GRADIENT(walking_pointers)

static double many_live_values(double *x, int n) {
  double a = x[0], b = x[1], c = x[2], d = x[3], e = x[4], f = x[5], g = x[6], h = x[7], idle = 2;
  for (int i = 0; i < 3 * n; i++) {
    const double first = a;
    a = b, b = c * 0.9, c = sin(d) + a * e, d = e, e = f;
    f = i & 1 ? g : tanh(g * h), g = h, h = cos(first) * 0.5 * idle;
    if (i == 5) idle = c;
  }
  return a + b * c + d * e + f * g * h;
}
CHECK_GRADIENT(many_live_values)

static double bound_moves(double *x, int n) {
  int queue[32], length = 1;
  double total = 0.5;
  queue[0] = 0;
  for (int head = 0; head < length; head++) {
    const int node = queue[head];
    total += sin(total * x[node]);
    for (int child = 2 * node + 1; child <= 2 * node + 2 && child < n; child++) queue[length++] = child;
    queue[head] = -1;
  }
  for (double t = x[2]; t < 3; t += 0.3 * x[0]) total += 0.1 * t * cos(total);
  return total;
}
CHECK_GRADIENT(bound_moves)

static double many_branch_decisions(double *x, int n) {
  double y = 0;
  unsigned state = 1;
  for (int i = 0; i < 30000 * n; i++) {
    state = state * 1664525 + 1013904223;
    if (state >> 31) y += 1e-5 * sin(x[state >> 20 & 7] - y);
    else for (unsigned k = state >> 29; k; k--) y -= 1e-5 * y * x[k];
  }
  return y;
}
CHECK_GRADIENT(many_branch_decisions)

int main(void) { return 0; }
