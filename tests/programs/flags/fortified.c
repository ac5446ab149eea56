// The checked twins of the C library's functions behave like the plain ones.
// flags: -D_FORTIFY_SOURCE=2 -fstack-protector-all
#include "../memory/overwritten_by_library_calls.c"
