// The caller's table is looked up and changed. Its first "node" lies within the table itself.
#include <string>
#include <unordered_map>
#include "check.h"

template <class Table> void __enzyme_autodiff(void (*)(Table &), Table &, Table &);
static const char *const key = "x";

template <class Table> void cube(Table &table) { table[key] *= table[key] * table[key]; }

template <class Table> void check() {
  Table table{{key, 2}}, shadow{{key, 1}};
  __enzyme_autodiff(cube<Table>, table, shadow);
  CHECK(table[key] == 8 && shadow[key] == 12);
}

int main() {
  check<std::unordered_map<std::string, double>>();
  check<std::unordered_map<const char *, double>>();
}
