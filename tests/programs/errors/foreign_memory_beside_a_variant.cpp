// With a string in a union, only the run shows whether a pointer really leads to the library's memory.
// expect-abort: foreign_memory_beside_a_variant.cpp:14
#include <string>
#include <variant>
#include <cstring>

double __enzyme_autodiff(void *, ...);

static double square(double x, int count) {
  std::variant<double, std::string> label = std::string(32 * count, 'a');
  std::get<std::string>(label).append(count, 'b');
  double *foreign = reinterpret_cast<double *>(strdup(std::get<std::string>(label).c_str()));
  for (int i = 0; i < 2 * count; i++)
    foreign[i] = x;
  return foreign[0] * foreign[count];
}

int main(int count, char **) { return __enzyme_autodiff((void *)square, 2.0, count) != 4; }
