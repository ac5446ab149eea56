//! What a debugger and a profiler see of a derivative.

use crate::common::Scratch;

const ENERGY: &str = "double __enzyme_autodiff(void *, ...);
namespace physics {
double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }
static double twice(double x) {
  return x * x;
}
double energy(double x) {
  double a = x * x;
  double b = a * x;
  double c = twice(b);
  return power(c, 2) * a;
}
}
int main() { return __enzyme_autodiff((void *)physics::energy, 1.0) != 14; }
";

fn debug(commands: &[&str]) -> crate::common::Outcome {
    let scratch = Scratch::with(&[("energy.cpp", ENERGY)]);
    scratch.cc(&["-g", "energy.cpp"]).succeeds();
    let commands = commands.iter().flat_map(|&command| ["-ex", command]);
    scratch.run("gdb", &["-nx", "-batch", "a.out"].into_iter().chain(commands).collect::<Vec<_>>())
}

#[test]
fn gdb_steps_forwards_and_then_backwards() {
    let ran = debug(&[&["break energy.cpp:8", "run", "delete"], &["next"; 15][..]].concat());
    let lines = ran.stdout.lines().filter_map(|line| line.split_once('\t')?.0.parse().ok());
    let mut lines: Vec<u32> = lines.filter(|line| (8..=11).contains(line)).collect();
    lines.dedup();
    assert!(lines.starts_with(&[8, 9, 10, 11]) && lines.ends_with(&[10, 9, 8]), "{lines:?}\n{ran}");
}

#[test]
fn a_backtrace_has_the_inlined_calls() {
    let ran = debug(&["break energy.cpp:5", "run", "backtrace"]);
    let frames: Vec<&str> = ran.stdout.lines().filter(|line| line.starts_with('#')).collect();
    let expected = [("twice", 5), ("physics::energy.gradient.enzyme", 10), ("main", 14)];
    assert_eq!(frames.len(), expected.len(), "{ran}");
    for (frame, (name, line)) in frames.iter().zip(expected) {
        assert!(frame.contains(name) && frame.ends_with(&format!("energy.cpp:{line}")), "{ran}");
    }
}

/// A profiler drops all that follows a mangled name.
#[test]
fn symbols_are_not_mangled() {
    let scratch = Scratch::with(&[("energy.cpp", ENERGY)]);
    scratch.cc(&["-c", "energy.cpp"]).succeeds();
    let symbols = scratch.run("nm", &["energy.o"]).says(" t physics::energy.gradient.enzyme\n");
    symbols.says(" t physics::power.enzyme\n").says(" t physics::power.reverse.enzyme\n");
}
