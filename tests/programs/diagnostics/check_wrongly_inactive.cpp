// Only the inactive function reads the second array.
// flags: --enzyme-check
// levels: -O0 -O2
// expect-abort: error: the derivative of `cost(Model const&)` by the number at 0x
// expect-abort: behind argument 1 is 0, but finite differences give 6
#include <enzyme/enzyme.h>
#include <vector>

struct Model {
  std::vector<double> weights, biases;
};

__attribute__((enzyme_inactive)) static double penalty(const std::vector<double> &biases) {
  return biases[0] * biases[0];
}

static double cost(const Model &model) { return model.weights[0] * model.weights[1] + penalty(model.biases); }

int main() {
  Model model{{1, 2}, {3}}, gradient{{0, 0}, {0}};
  __enzyme_autodiff((void *)cost, &model, &gradient);
}
