// The help names the user's own call, since the header cannot be edited.
// flags: -std=c++20
// expect-abort: within_a_system_header.cpp:8:65: note: help: the fault lies in a system header, within `rotl
#include <bit>

double __enzyme_autodiff(void *, ...);

static double scramble(double x) { return std::bit_cast<double>(std::rotl(std::bit_cast<unsigned long>(x), 3)); }

int main() { return __enzyme_autodiff((void *)scramble, 2.1) > 0; }
