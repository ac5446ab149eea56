// Floats are written into byte buffers and strings, at any alignment, and read back.
#include <cstdint>
#include <string>
#include <variant>
#include <vector>
#include "gradient_check.h"

static double big_endian(double *x, int n) {
  std::vector<unsigned char> wire{0x7f};
  for (int i = 0; i < n; i++) {
    const double value = x[i] * x[(i + 1) % n];
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    for (int shift = 56; shift >= 0; shift -= 8) wire.push_back(bits >> shift);
  }
  double total = 0;
  for (size_t at = 1; at < wire.size();) {
    uint64_t bits = 0;
    for (int byte = 0; byte < 8; byte++) bits = bits << 8 | wire[at++];
    double value;
    memcpy(&value, &bits, sizeof value);
    total += sin(value + at);
  }
  return total;
}
CHECK_GRADIENT(big_endian)

static double in_a_string(double *x, int n) {
  std::string message = "v1:";
  for (int i = 0; i < n; i++) {
    const double value = std::exp(x[i]);
    message.append(reinterpret_cast<const char *>(&value), sizeof value);
  }
  const std::string body = message.substr(3);
  double first, last;
  body.copy(reinterpret_cast<char *>(&first), sizeof first);
  memcpy(&last, body.data() + body.size() - sizeof last, sizeof last);
  return first * last * x[2];
}
CHECK_GRADIENT(in_a_string)

static double in_a_librarys_block(double *x, int n) {
  std::variant<double, std::string> label = std::string(8 * n, 'a');
  std::get<std::string>(label).append(n, 'b');
  double *foreign = reinterpret_cast<double *>(strdup(std::get<std::string>(label).c_str()));
  for (int i = 0; i < n; i++) foreign[i] = x[i] * x[0];
  const double product = foreign[1] * foreign[n - 1];
  free(foreign);
  return product;
}
CHECK_GRADIENT(in_a_librarys_block)

int main() {}
