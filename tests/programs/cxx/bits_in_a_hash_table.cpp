// The offsets within a hash table are lost, so its integer members must still be taken to hold floats.
#include <cstdint>
#include <cstring>
#include <unordered_map>
#include "gradient_check.h"

struct Entry {
  double weight;
  std::uint64_t bits, saved_bits;
};

static NOINLINE void save(Entry &entry) { entry.saved_bits = entry.bits; }

static double through_members(double *x, int) {
  std::unordered_map<int, Entry> table;
  table[1].weight = x[1];
  double square = x[0] * x[0];
  std::memcpy(&table[1].bits, &square, sizeof square);
  save(table[1]);
  std::memcpy(&square, &table[1].saved_bits, sizeof square);
  return square * table[1].weight;
}
CHECK_GRADIENT(through_members);

int main() {}
