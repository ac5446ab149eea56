// What libc++ has compiled into its library, and what it tells AddressSanitizer.
// flags: -stdlib=libc++ -fsanitize=address
#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <sstream>
#include <vector>
#include "../gradient_check.h"

static double sorted(double *x, int n) {
  std::vector<double> all(x, x + n);
  std::sort(all.begin(), all.end());
  all.pop_back();
  double total = 0;
  for (double value : all) total = 0.5 * total + value * all.back();
  return total;
}
CHECK_GRADIENT(sorted)

static double parsed(double *x, int n) {
  std::istringstream input("1.5 2.5 -1 4 0.5 2 3 1");
  double total = 0, weight;
  for (int i = 0; i < n && input >> weight; i++) total += weight * x[i] * x[i];
  return total;
}
CHECK_GRADIENT(parsed)

static double words(double *x, int n) {
  std::istringstream input("a title that is longer than a short string\n1.5 2.5 -1 4 0.5 2 3 1");
  std::string word;
  std::getline(input, word);
  double total = word.size() * x[0];
  for (int i = 0; i < n && input >> word; i++) total += std::stod(word) * x[i] * x[i];
  return total;
}
CHECK_GRADIENT(words)

static double shared(double *x, int n) {
  std::weak_ptr<double> watcher;
  double total = 0;
  for (int i = 0; i < n; i++) {
    const auto owner = std::make_shared<double>(x[i] * x[0]);
    total += watcher.lock() ? 100 : 0;
    watcher = owner;
    total += sin(*watcher.lock());
  }
  return total;
}
CHECK_GRADIENT(shared)

static double containers(double *x, int n) {
  std::deque<double> queue;
  std::list<double> chain;
  std::map<int, double> sums;
  for (int i = 0; i < n; i++) queue.push_front(x[i]), chain.push_back(queue.back() * x[i]), sums[i % 3] += chain.back();
  return sums[0] * sums[2] + chain.front() * queue[2];
}
CHECK_GRADIENT(containers)

int main() { return 0; }
