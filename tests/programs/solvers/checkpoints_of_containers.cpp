// Each step replaces its vectors, and now and then writes to a stream.
// flags: -std=c++17 -fsanitize=address
#include "gradient_check.h"
#include <algorithm>
#include <enzyme/enzyme.h>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

using Field = std::vector<double>;
static volatile int steps = 19;

static Field stepped(const Field &u, double rate) {
  Field next = u;
  for (std::size_t i = 1; i + 1 < u.size(); i++)
    next[i] += rate * std::sin(u.at(i - 1) - 2 * u[i] + u[i + 1]);
  return next;
}

static double replaced(double *x, int n) {
  static const std::ios_base::Init streams;
  Field u(x, x + n), history;
  std::mt19937 generator(3);
  std::normal_distribution<double> noise(0, 0.01);
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint(3);
    u = stepped(stepped(u, 0.2 * x[0]), 0.1 + noise(generator));
    history.push_back(u[t % n]);
    if (t % 9 == 0) {
      std::cerr << std::setw(0) << std::string(t > 100, ' ');
      std::ofstream file("snapshot_of_step_number_" + std::to_string(t) + ".txt");
      if (!file)
        throw std::runtime_error("no file");
      file << std::setprecision(3) << u[1] << std::endl;
    }
  }
  return u[2] * history[5] + history.back();
}
CHECK_GRADIENT(replaced)

struct Model {
  Field u;
  double rate;
};

static double run(Model &model, int count) {
  for (int t = 0; t < count; t++) {
    __enzyme_checkpoint(2);
    model.u = stepped(model.u, model.rate);
    if (t == 50)
      throw std::range_error("too long");
  }
  return model.u[1] * model.u[2];
}

int main() {
  const Model start{{0.3, 0.9, -0.4, 0.5}, 0.3};
  Model model = start, shadow{Field(4), 0}, plain = start;
  __enzyme_autodiff((void *)run, &model, &shadow, 11);
  run(plain, 11);
  CHECK(model.u == plain.u && shadow.u.size() == 4);
  double rate = start.rate;
  CHECK_CLOSE(shadow.rate, CENTRAL_DIFFERENCE((plain = {start.u, rate}, run(plain, 11)), rate), 1e-7);

  try {
    __enzyme_autodiff((void *)run, &model, &shadow, 60);
    return 1;
  } catch (const std::range_error &) {
  }
}
