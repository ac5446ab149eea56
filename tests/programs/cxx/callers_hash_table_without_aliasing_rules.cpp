// flags: -fno-strict-aliasing
// levels: -O2
#include "callers_hash_table.cpp"
