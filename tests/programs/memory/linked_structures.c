// Lists, trees and tables of pointers, built, relinked and freed inside the differentiated function.
#include "../gradient_check.h"

typedef struct Node { int key; double value; struct Node *left, *right; } Node;

static double sorted_then_reversed_list(double *x, int n) {
  Node *head = NULL, *reversed = NULL;
  for (int i = 0; i < n; i++) {
    Node **place = &head, *node = malloc(sizeof *node);
    while (*place && (*place)->value < x[i]) place = &(*place)->right;
    node->key = i, node->value = x[i], node->right = *place, *place = node;
  }
  while (head) {
    Node *next = head->right;
    head->right = reversed, reversed = head, head = next;
  }
  double total = 0;
  while (reversed) {
    Node *dead = reversed;
    total = total * dead->value + dead->key, reversed = dead->right;
    free(dead);
  }
  return total;
}
CHECK_GRADIENT(sorted_then_reversed_list)

static Node *insert(Node *tree, double value) {
  if (!tree) tree = calloc(1, sizeof *tree), tree->value = value;
  else if (value < tree->value) tree->left = insert(tree->left, value);
  else tree->right = insert(tree->right, value);
  tree->key++;
  return tree;
}
static double fold_and_free(Node *tree) {
  if (!tree) return 1;
  const double result = sin(fold_and_free(tree->left)) * tree->value + fold_and_free(tree->right) / tree->key;
  free(tree);
  return result;
}
static double search_tree(double *x, int n) {
  Node *tree = NULL;
  for (int i = 0; i < n; i++) tree = insert(tree, x[i]);
  return fold_and_free(tree);
}
CHECK_GRADIENT(search_tree)

static double ring_in_a_pool(double *x, int n) {
  Node pool[8], *at = pool;
  for (int i = 0; i < n; i++) pool[i] = (Node){i, x[i], &pool[(i + n - 1) % n], &pool[(i + 1) % n]};
  while (at->right != at) {
    at->left->right = at->right, at->right->left = at->left;
    at->left->value *= cos(at->value);
    at = at->right->right;
  }
  return at->value;
}
CHECK_GRADIENT(ring_in_a_pool)

static double three_levels_of_pointers(double *x, int n) {
  double ***cube = malloc(2 * sizeof *cube), total = 0;
  for (int i = 0; i < 2; i++) {
    cube[i] = malloc(2 * sizeof **cube);
    for (int j = 0; j < 2; j++) cube[i][j] = x + n / 2 * i + 2 * j;
  }
  for (int i = 0; i < n; i++) {
    double **plane = cube[0];
    cube[0] = cube[1], cube[1] = plane;
    total += (cube[i & 1][i / 2 & 1][i / 4] *= sin(cube[0][1][i & 1]));
  }
  free(cube[0]), free(cube[1]), free(cube);
  return total;
}
CHECK_GRADIENT(three_levels_of_pointers)

static double table_of_active_and_constant(double *x, int n) {
  static const double fixed[2] = {2, 3};
  double local[2] = {0.5, 0.25}, total = 0;
  const double *rows[4] = {x, fixed, local, x + 4};
  for (int i = 0; i < n; i++) total += rows[i % 4][i / 4] * rows[(i + 1) % 4][0];
  return total;
}
CHECK_GRADIENT(table_of_active_and_constant)

static double tagged_pointers(double *x, int n) {
  size_t handles[8];
  double total = 1;
  for (int i = 0; i < n; i++) handles[i] = (size_t)&x[i * 5 % n] | (i % 3 == 0);
  for (int i = 0; i < n; i++) {
    const double value = *(double *)(handles[i] & ~(size_t)1);
    total = handles[i] & 1 ? total * value : total + value;
  }
  return total;
}
CHECK_GRADIENT(tagged_pointers)

int main(void) { return 0; }
