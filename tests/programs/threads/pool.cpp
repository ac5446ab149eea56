// A thread from before the request would do its work without derivatives.
// flags: -pthread
// levels: -O2
// expect-error: [E210]
#include <condition_variable>

double __enzyme_autodiff(void *, ...);

extern std::mutex mutex;
extern std::condition_variable changed;
extern double question, answer;

static double ask_the_pool(double x) {
  std::unique_lock<std::mutex> lock(mutex);
  question = x;
  changed.notify_one();
  changed.wait(lock);
  return answer;
}

std::mutex mutex;
std::condition_variable changed;
double question, answer;

int main() { return __enzyme_autodiff((void *)ask_the_pool, 1.0); }
