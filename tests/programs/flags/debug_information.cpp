// Debug records survive differentiation of inlined templates and exception paths.
// flags: -g
#include "../cxx/exceptions_caught_inside.cpp"
