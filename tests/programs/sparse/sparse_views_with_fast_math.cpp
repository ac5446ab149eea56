// flags: -mllvm -enzyme-auto-sparsity=1 -ffast-math -Werror
#define IS_SPARSE 1
#include "views.h"
