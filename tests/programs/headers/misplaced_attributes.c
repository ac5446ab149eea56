// An attribute that cannot be honoured is an error.
// levels: -O0
// expect-error: 'enzyme_inactive' applies only to functions and global variables
// expect-error: 'enzyme_nofree' applies only to functions
// expect-error: 'enzyme_function_like' takes a function's name as a string
// expect-error: 'enzyme_inactive' needs the definition of 'each'
__attribute__((enzyme_nofree)) double global;
__attribute__((enzyme_function_like(1))) double like(double);
__attribute__((enzyme_inactive)) extern _Thread_local double each;

int main(void) {
  __attribute__((enzyme_inactive)) double local = each;
  return local;
}
