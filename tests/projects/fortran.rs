//! Fortran in several files, and beside C.

use crate::Project;
use crate::common::in_repository;

const CUBE: &str = "module powers
contains
  real(8) function cube(x) bind(c)
    real(8), value :: x
    real(8), allocatable :: factors(:)
    factors = spread(x, 1, POWER)
    cube = product(factors)
  end function
end module
";
const ASKS_OF_FORTRAN: &str = r#"
#include <stdio.h>
double __enzyme_autodiff(void *, ...);
double cube(double);
int main(void) { printf("%g", __enzyme_autodiff((void *)cube, 2.0)); }
"#;
const ASKS_OF_C: &str = "module bridge
  interface
    real(8) function loss(x) bind(c)
      real(8), value :: x
    end function
  end interface
contains
  subroutine twice(x, y)
    real(8) :: x, y
    y = 2 * loss(x)
  end subroutine
end module

program main
  use bridge
  use enzyme
  real(8) :: dx = 0, y, dy = 1
  call enzyme_autodiff(twice, 2d0, dx, y, dy)
  print '(f4.1)', dx
end program
";

/// The driver makes its other names when it first runs.
fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.run(&["enzyme-cc", "--version"]);
    project
}

#[test]
fn make_builds_the_shallow_water_example() {
    let (project, example) = (project(&[]), in_repository("integration/examples/shallow_water"));
    project.run(&["cp", "-R", example.to_str().expect("the path is UTF-8"), "."]);
    project.run(&["make", "-C", "shallow_water", "-j2"]);
    project.run(&["shallow_water/shallow_water"]).says("the peak is in cell 12 20");
}

#[test]
fn c_asks_for_the_derivative_of_preprocessed_fortran() {
    let project = project(&[("cube.F90", CUBE), ("asks.c", ASKS_OF_FORTRAN)]);
    for level in ["-O0", "-O2"] {
        project.run(&["enzyme-fc", level, "-DPOWER=3", "-c", "cube.F90"]);
        project.run(&["enzyme-cc", level, "asks.c", "cube.o"]);
        assert_eq!(project.output_of("./a.out"), "12");
    }
    project.run(&["enzyme-cc", "-DPOWER=4", "asks.c", "cube.F90"]);
    assert_eq!(project.output_of("./a.out"), "32");
}

#[test]
fn cmake_builds_fortran_that_asks_for_the_derivative_of_c() {
    let lists = "cmake_minimum_required(VERSION 3.18)\nproject(fit C Fortran)
        add_library(loss loss.c)\nadd_executable(fit asks.f90)\ntarget_link_libraries(fit loss)\n";
    let project = project(&[("CMakeLists.txt", lists), ("asks.f90", ASKS_OF_C)]);
    project.run(&["cmake", "-B", "build"]);
    project.run(&["cmake", "--build", "build"]);
    assert_eq!(project.output_of("build/fit"), "24.0\n");
}
