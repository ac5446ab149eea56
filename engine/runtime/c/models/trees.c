/* Models of the red-black trees behind libstdc++'s maps and sets, whose balancing is compiled into its library.
 *
 * A tree's header is a red node: its parent is the root, and its children are the first and the last node. A tree
 * need not get the shape that the library would give it, because the library's code works on any valid tree. */

#include "base/names.h"

#include <stddef.h>

enum Colour { RED, BLACK };
enum { LEFT, RIGHT };

typedef struct Node {
  enum Colour colour;
  struct Node *parent, *child[2];
} Node;

static INLINE _Bool is_red(const Node *node) { return node && node->colour == RED; }

static INLINE int side_of(const Node *node) { return node == node->parent->child[RIGHT]; }

static INLINE Node *outermost(Node *node, int side) {
  while (node->child[side])
    node = node->child[side];
  return node;
}

static INLINE Node *neighbour(Node *node, int side) {
  if (node->child[side])
    return outermost(node->child[side], !side);
  /* Only the root is its parent's parent. */
  while (node->parent->parent != node && node == node->parent->child[side])
    node = node->parent;
  return node->parent;
}

Node *MODEL(_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base)(Node *node) { return neighbour(node, RIGHT); }

Node *MODEL(_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base)(Node *node) {
  return node->colour == RED && node->parent->parent == node ? node->child[RIGHT] : neighbour(node, LEFT);
}

Node *MODEL(_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base)(Node *node) {
  return MODEL(_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base)(node);
}

Node *MODEL(_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base)(Node *node) {
  return MODEL(_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base)(node);
}

/* Hangs `heir`, which may be null, where `node` hangs. */
static INLINE void replace(Node *header, const Node *node, Node *heir) {
  if (node->parent == header)
    header->parent = heir;
  else
    node->parent->child[side_of(node)] = heir;
  if (heir)
    heir->parent = node->parent;
}

static INLINE void hang(Node *parent, int side, Node *child) {
  parent->child[side] = child;
  if (child)
    child->parent = parent;
}

/* Moves the node down to one side, and its child from the other side up. */
static NOINLINE void rotate(Node *header, Node *node, int side) {
  Node *rising = node->child[!side];
  hang(node, !side, rising->child[side]);
  replace(header, node, rising);
  hang(rising, side, node);
}

void MODEL(_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_)(_Bool on_left, Node *node, Node *parent,
                                                                              Node *header) {
  node->colour = RED;
  node->parent = parent;
  node->child[LEFT] = node->child[RIGHT] = NULL;
  if (parent == header) {
    header->parent = header->child[LEFT] = header->child[RIGHT] = node;
  } else {
    parent->child[!on_left] = node;
    if (header->child[!on_left] == parent)
      header->child[!on_left] = node;
  }
  while (node->parent != header && is_red(node->parent)) {
    Node *above = node->parent, *top = above->parent;
    const int side = side_of(above);
    top->colour = RED;
    if (is_red(top->child[!side])) {
      above->colour = top->child[!side]->colour = BLACK;
      node = top;
      continue;
    }
    if (side_of(node) != side)
      rotate(header, above, side);
    top->child[side]->colour = BLACK;
    rotate(header, top, !side);
    break;
  }
  header->parent->colour = BLACK;
}

/* The paths through `node`, which may be null, lack one black node. */
static INLINE void restore_black(Node *header, Node *parent, Node *node) {
  while (parent != header && !is_red(node)) {
    const int side = node != parent->child[LEFT];
    if (is_red(parent->child[!side])) {
      parent->child[!side]->colour = BLACK;
      parent->colour = RED;
      rotate(header, parent, side);
    }
    Node *sibling = parent->child[!side];
    if (!is_red(sibling->child[LEFT]) && !is_red(sibling->child[RIGHT])) {
      sibling->colour = RED;
      node = parent;
      parent = node->parent;
      continue;
    }
    if (!is_red(sibling->child[!side]))
      rotate(header, sibling, !side);
    sibling = parent->child[!side];
    sibling->colour = parent->colour;
    parent->colour = sibling->child[!side]->colour = BLACK;
    rotate(header, parent, side);
    return;
  }
  if (node)
    node->colour = BLACK;
}

Node *MODEL(_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_)(Node *node, Node *header) {
  for (int side = LEFT; side <= RIGHT; side++)
    if (header->child[side] == node)
      header->child[side] = neighbour(node, !side);
  /* A node with two children is replaced by its successor, so the successor's place is the one that is removed. */
  Node *going = node->child[LEFT] && node->child[RIGHT] ? outermost(node->child[RIGHT], LEFT) : node;
  Node *heir = going->child[!going->child[LEFT]], *parent = going->parent == node ? going : going->parent;
  const enum Colour lost = going->colour;
  replace(header, going, heir);
  if (going != node) {
    replace(header, node, going);
    hang(going, LEFT, node->child[LEFT]);
    hang(going, RIGHT, node->child[RIGHT]);
    going->colour = node->colour;
  }
  if (lost == BLACK)
    restore_black(header, parent, heir);
  return node;
}
