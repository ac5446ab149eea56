// flags: -std=c++20
// expect-error: coroutine.cpp:22
// expect-error: cannot differentiate a coroutine [E209]
#include <coroutine>

double __enzyme_autodiff(void *, ...);

struct Lazy {
  struct promise_type {
    double value;
    Lazy get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(double result) { value = result; }
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
  ~Lazy() { handle.destroy(); }
};

static Lazy square(double x) { co_return x * x; }
static double wait(double x) { return square(x).handle.promise().value; }

int main() { return __enzyme_autodiff((void *)wait, 2.0) != 4; }
