// The function of the request itself is only declared.
// expect-error: requested_function_has_no_body.c:6
double __enzyme_autodiff(void *, ...);
double elsewhere(double);

int main(void) { return __enzyme_autodiff((void *)elsewhere, 1.0) > 0; }
