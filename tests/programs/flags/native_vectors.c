// Loops with hidden dependences stay right with the widest vectors of this processor.
// flags: -march=native
#include "../control/sums_with_hidden_dependences.c"
