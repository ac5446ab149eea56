! The Fortran interface of enzyme-cc. Nothing here has a definition: the compiler replaces each call.
module enzyme
  implicit none
  ! The activity of the next argument, and the number of directions.
  integer(4), bind(c, name="enzyme_const") :: enzyme_const
  integer(4), bind(c, name="enzyme_dup") :: enzyme_dup
  integer(4), bind(c, name="enzyme_dupnoneed") :: enzyme_dupnoneed
  integer(4), bind(c, name="enzyme_out") :: enzyme_out
  integer(4), bind(c, name="enzyme_width") :: enzyme_width
  integer(4), bind(c, name="enzyme_scalar") :: enzyme_scalar
  integer(4), bind(c, name="enzyme_vector") :: enzyme_vector
  ! What may be assumed.
  integer(4), bind(c, name="enzyme_const_return") :: enzyme_const_return
  integer(4), bind(c, name="enzyme_runtime_activity") :: enzyme_runtime_activity
  integer(4), bind(c, name="enzyme_strong_zero") :: enzyme_strong_zero
  ! Reverse and forward mode: call enzyme_autodiff(f, x, x_bar, enzyme_const, n)
  ! The driver adds the generic interfaces `enzyme_autodiff` and `enzyme_fwddiff`, which take arguments of any type and rank.
  ! The two sweeps as separate calls: tape = enzyme_augmentfwd(f, x, x_bar); call enzyme_reverse(f, x, x_bar, tape)
  integer(8), external :: enzyme_augmentfwd
  external :: enzyme_reverse
  ! Declarations, which take effect wherever they stand, whether or not they run.
  external :: enzyme_register_gradient, enzyme_register_derivative, enzyme_inactive, enzyme_function_like
  ! Within the body of a time loop: reverse it from this many snapshots, or from as many as fit into so many bytes.
  external :: enzyme_checkpoint, enzyme_checkpoint_within
  ! Within the body of a loop that iterates to a fixed point: differentiate that point, to this relative tolerance.
  external :: enzyme_steady_state
end module
