// Allocators, copies and libm are recognised as plain calls, in position-independent code.
// flags: -fno-builtin -fPIC
#include "../memory/heap_allocation.c"
