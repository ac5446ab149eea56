// Types are found without the help of type-based alias information.
// flags: -fno-strict-aliasing
#include "../memory/model_structs.c"
