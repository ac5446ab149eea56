// The members of a variant that are not in use seem to point at a string's text, and at each other's arrays.
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>
#include "../gradient_check.h"

struct Setting {
  using List = std::vector<Setting>;
  using Table = std::map<std::string, Setting>;
  std::variant<double, std::string, List, Table> value;

  double at(double t) const {
    if (const auto *number = std::get_if<double>(&value)) return *number * t;
    if (const auto *text = std::get_if<std::string>(&value)) return text->size();
    double sum = 0;
    if (const auto *list = std::get_if<List>(&value))
      for (const auto &item : *list) sum = sin(sum) + item.at(t);
    if (const auto *table = std::get_if<Table>(&value))
      for (const auto &entry : *table) sum = cos(sum) + entry.second.at(t);
    return sum;
  }
};

static double settings(double *x, int n) {
  Setting::List list;
  for (int i = 0; i < n; i++) list.push_back({x[i]});
  Setting::Table table;
  table["list"] = {list};
  table["name"] = {std::string("longer than a short string")};
  table["scale"] = {x[0] * x[1]};
  return Setting{table}.at(x[2]);
}

using Vector = std::vector<double>;
using Variable = std::variant<double, std::string, Vector, std::function<double(double)>>;

static double environment(double *x, int n) {
  Vector filled(n);
  memcpy(filled.data(), x, n * sizeof *x);
  std::unordered_map<std::string, Variable> names{{"scale", x[0]}, {"range", Vector(x, x + n)}, {"filled", filled}};
  Vector result = std::get<Vector>(names["range"]);
  for (int i = 0; i < n; i++) result[i] *= std::get<double>(names["scale"]) + std::get<Vector>(names["filled"])[i / 2];
  return result[1] * result[n - 1];
}

static double output(double *x, int n) {
  Vector squares;
  for (int i = 0; i < n; i++) squares.push_back(x[i] * x[i]);
  std::unordered_map<std::string, Variable> names{{"scale", x[0]}, {"squares", squares}};
  const Vector &found = std::get<Vector>(names["squares"]);
  std::copy(found.begin(), found.end(), x);
  return std::get<double>(names["scale"]) * x[1];
}

CHECK_GRADIENT(settings)
CHECK_GRADIENT(environment)
CHECK_GRADIENT(output)

int main() {}
