// expect-abort: the point and the direction differ in size
// levels: -O0
#include <enzyme/enzyme>

int main() {
  enzyme::hvp([](const auto &x) { return x[0] * x[1]; }, std::array{1.0, 2.0}, std::array{1.0});
}
