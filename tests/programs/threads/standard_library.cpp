// flags: -std=c++20 -pthread
#include "both_modes.h"
#include <barrier>
#include <cmath>
#include <condition_variable>
#include <deque>
#include <future>
#include <thread>
#include <vector>

static void with_a_barrier(const double *x, double *y) {
  std::vector<double> parts(THREADS), mixed(THREADS);
  std::barrier barrier(THREADS);
  {
    std::vector<std::jthread> team;
    for (int t = 0; t < THREADS; t++)
      team.emplace_back([&, t] {
        for (int i = t; i < N; i += THREADS)
          parts[t] += std::sin(x[i]) * x[0];
        barrier.arrive_and_wait();
        mixed[t] = parts[t] * parts[(t + 1) % THREADS];
      });
  }
  *y = mixed[0] + mixed[1] * mixed[2] - mixed[3];
}

static void with_a_queue(const double *x, double *y) {
  std::deque<double> queue;
  std::mutex mutex;
  std::condition_variable is_filled;
  std::thread producer([&] {
    for (int i = 0; i < N; i++) {
      const std::lock_guard lock(mutex);
      queue.push_back(x[i] * x[3]);
      is_filled.notify_one();
    }
  });
  *y = 0;
  for (int i = 0; i < N; i++) {
    std::unique_lock lock(mutex);
    is_filled.wait(lock, [&] { return !queue.empty(); });
    *y = std::sin(*y + queue.front());
    queue.pop_front();
  }
  producer.join();
}

static void with_futures(const double *x, double *y) {
  auto product = [x](int first) {
    double all = 1;
    for (int i = first; i < N; i += 2)
      all *= std::cos(x[i]) + 1.5;
    return all;
  };
  auto even = std::async(std::launch::async, product, 0), odd = std::async(std::launch::async, product, 1);
  *y = even.get() / odd.get();
}

int main() {
  CHECK_BOTH(with_a_barrier)
  CHECK_BOTH(with_a_queue)
  CHECK_BOTH(with_futures)
}
