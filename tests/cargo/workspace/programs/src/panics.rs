use crate::check;
use enzyme_autodiff::{gradient, jvp};
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU32, Ordering};

#[test]
fn checks_that_pass() {
    check(|x| {
        assert_eq!(x.len(), 6, "{x:?}");
        let y = x.get(2).expect("it is there") * x[x.len() / 2];
        assert!(y > 0.0, "{y} has no logarithm");
        y.ln()
    });
}

#[test]
fn a_failed_bounds_check_unwinds_through_the_derivative() {
    static DROPS: AtomicU32 = AtomicU32::new(0);
    struct Guard(Vec<f64>);
    impl Drop for Guard {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Ordering::Relaxed);
        }
    }
    let f = |x: &[f64]| Guard(x.iter().map(|a| a * a).collect()).0[2] * x[0];
    let payload = catch_unwind(|| gradient(f, &[1.0, 2.0])).unwrap_err();
    assert!(payload.downcast_ref::<String>().unwrap().contains("the len is 2 but the index is 2"));
    assert!(catch_unwind(|| jvp(f, &[1.0], &[2.0])).is_err());
    assert_eq!(DROPS.load(Ordering::Relaxed), 2);
    assert_eq!(gradient(f, &[1.0, 2.0, 3.0]), [9.0, 0.0, 6.0]);
}

#[test]
#[should_panic(expected = "`at` and its shadow differ in a length")]
fn a_direction_of_the_wrong_length() {
    jvp(|x| x[0] * x[1], &[1.0, 2.0], &[1.0]);
}
