// Reassociation and finite-math assumptions leave in-place kernels right.
// flags: -ffast-math
#include "../memory/in_place_algorithms.c"
