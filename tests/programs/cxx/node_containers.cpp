// Trees and lists: enough changes to reach every case of their linking, and containers of the caller's.
// flags: -fsanitize=address
#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>
#include "gradient_check.h"

static double churned_map(double *x, int n) {
  std::map<int, double> map;
  unsigned state = 1;
  for (int i = 0; i < 150 * n; i++) {
    const int key = (state = state * 1103515245 + 12345) >> 16 & 127;
    if (state >> 29 < 3)
      map.erase(key);
    else
      map[key] += 0.1 * x[i % n] * x[key % n];
  }
  double total = 0;
  for (auto at = map.rbegin(); at != map.rend(); ++at)
    total = 0.9 * total + at->second;
  while (!map.empty())
    total = 0.9 * total + map.begin()->second, map.erase(map.begin());
  return total;
}
CHECK_GRADIENT(churned_map)

struct Body {
  std::string name;
  double mass;
  std::vector<double> path;
};

static double named_records(double *x, int n) {
  std::map<std::string, Body> bodies;
  std::vector<Body> all;
  std::multiset<double> masses;
  for (int i = 0; i < n; i++) {
    all.push_back({std::string(5 * i, 'a') + std::to_string(i), x[i] * x[0], {x[i], x[n - 1 - i]}});
    bodies[all.back().name] = all.back();
    masses.insert(all.back().mass);
  }
  double total = *masses.begin() * *masses.rbegin();
  for (auto [name, body] : bodies)
    total = sin(total + body.mass * body.path[1] * name.size() / 10);
  return total;
}
CHECK_GRADIENT(named_records)

static double spliced_lists(double *x, int n) {
  std::list<double> all(x, x + n), other{x[0] * x[1]}, empty;
  all.sort();
  other.splice(other.begin(), all, std::next(all.begin()), std::prev(all.end(), 3));
  other.reverse();
  all.swap(empty);
  empty.swap(other);
  other.remove_if([](double value) { return value > 1.5; });
  double total = 1;
  for (const auto *list : {&all, &empty, &other})
    for (double value : *list)
      total = 0.5 * total * value + value;
  return total;
}
CHECK_GRADIENT(spliced_lists)

static double energy(const std::map<std::string, double> &settings, const std::list<double> &speeds) {
  double total = 0;
  for (double speed : speeds)
    total += settings.at("mass") * speed * speed;
  return total;
}

int main() {
  std::map<std::string, double> settings{{"drag", 1}, {"mass", 3}, {"time", 7}}, d_settings = settings;
  for (auto &entry : d_settings)
    entry.second = 0;
  std::list<double> speeds{1, 2}, d_speeds{0, 0};
  __enzyme_autodiff((void *)energy, &settings, &d_settings, &speeds, &d_speeds);
  CHECK(d_settings["mass"] == 5 && d_settings["drag"] == 0 && d_speeds.back() == 12);
}
