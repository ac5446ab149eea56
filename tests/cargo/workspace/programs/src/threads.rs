use crate::check;
use rayon::prelude::*;

#[test]
fn parallel_iterators() {
    check(|x| {
        let waves: Vec<f64> =
            (0..500).into_par_iter().map(|i| (x[i % 6] * x[i % 5] + i as f64).sin()).collect();
        waves.par_windows(2).map(|w| w[0] * w[1]).sum()
    });
}

#[test]
fn rayon_joins_and_scopes() {
    check(|x| {
        let mut parts = [0.0; 3];
        rayon::scope(|scope| {
            for (part, pair) in parts.iter_mut().zip(x.chunks(2)) {
                scope.spawn(move |_| *part = pair[0].sin() * pair[1] + x[0]);
            }
        });
        let (left, right) = rayon::join(|| parts[0] * parts[1], || parts[1] * parts[2].exp());
        left * right
    });
}

#[test]
fn scoped_threads() {
    check(|x| {
        std::thread::scope(|scope| {
            let workers: Vec<_> =
                x.chunks(3).map(|part| scope.spawn(|| part.iter().product::<f64>() * x[0])).collect();
            workers.into_iter().map(|worker| worker.join().unwrap().sin()).sum()
        })
    });
}
