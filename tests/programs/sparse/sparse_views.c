// flags: --enzyme-auto-sparsity -Werror
#define IS_SPARSE 1
#include "views.h"
