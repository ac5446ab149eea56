// In a recursive variant of shared pointers offsets get lost, so any pointer may seem to be a virtual table's.
#include <functional>
#include <memory>
#include <variant>
#include "../gradient_check.h"

struct Node;
using Shared = std::shared_ptr<Node>;

struct Node : std::enable_shared_from_this<Node> {
  std::variant<double, std::pair<Shared, Shared>, std::function<double(double)>> content;
  std::weak_ptr<Node> parent;

  double at(double t) const {
    if (const auto *number = std::get_if<0>(&content)) return *number;
    if (const auto *children = std::get_if<1>(&content)) return sin(children->first->at(t)) * children->second->at(t);
    return std::get<2>(content)(t) + (parent.lock() ? 1 : 0);
  }
};

static Shared tree(const double *x, int count) {
  auto node = std::make_shared<Node>();
  if (count > 1) {
    auto left = tree(x, count / 2), right = tree(x + count / 2, count - count / 2);
    left->parent = right->parent = node;
    node->content = std::make_pair(left, right);
  } else if (*x > 0) {
    node->content = *x;
  } else {
    node->content = [slope = *x](double t) { return slope * t; };
  }
  return node;
}

static double expression(double *x, int n) { return tree(x, n)->at(x[1]); }

CHECK_GRADIENT(expression)

int main() {}
