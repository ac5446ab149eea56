// The error names the line inside the template, under -g as without it.
// flags: -g
// expect-error: error_inside_a_template.cpp:9
template <class... Arguments> double __enzyme_autodiff(void *, Arguments...);
namespace physics { double drag(double speed); }

template <class T> struct Projectile {
  T mass;
  T acceleration(T speed) const { return -physics::drag(speed) / mass; }
};

int main() {
  return __enzyme_autodiff((void *)+[](double speed) { return Projectile<double>{2}.acceleration(speed); }, 1.0) > 0;
}
