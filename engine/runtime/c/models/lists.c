/* Models of the functions that link the nodes of `std::list`, which libstdc++ has compiled into its library. */

#include "base/names.h"

typedef struct Link {
  struct Link *next, *previous;
} Link;

static INLINE void join(Link *first, Link *second) {
  first->next = second;
  second->previous = first;
}

void MODEL(_ZNSt8__detail15_List_node_base7_M_hookEPS0_)(Link *node, Link *position) {
  join(position->previous, node);
  join(node, position);
}

void MODEL(_ZNSt8__detail15_List_node_base9_M_unhookEv)(Link *node) { join(node->previous, node->next); }

/* Moves the nodes from `first` up to `end` to before `position`. */
void MODEL(_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_)(Link *position, Link *first, Link *end) {
  if (position == end)
    return;
  Link *last = end->previous;
  join(first->previous, end);
  join(position->previous, first);
  join(last, position);
}

void MODEL(_ZNSt8__detail15_List_node_base10_M_reverseEv)(Link *head) {
  Link *node = head;
  do {
    Link *next = node->next;
    node->next = node->previous;
    node->previous = next;
    node = next;
  } while (node != head);
}

static INLINE void adopt(Link *head, Link *first, Link *last, const Link *old_head) {
  join(head, first == old_head ? head : first);
  join(last == old_head ? head : last, head);
}

void MODEL(_ZNSt8__detail15_List_node_base4swapERS0_S1_)(Link *one, Link *other) {
  Link *first = one->next, *last = one->previous;
  adopt(one, other->next, other->previous, other);
  adopt(other, first, last, one);
}
