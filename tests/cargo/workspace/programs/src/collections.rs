use crate::check;
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

#[test]
fn a_vector_grows_and_shrinks() {
    check(|x| {
        let mut v: Vec<f64> = Vec::new();
        for round in 0..5 {
            for a in x {
                v.push(a * v.last().unwrap_or(&1.0).cos() + f64::from(round));
            }
        }
        v.insert(2, x[0] * x[1]);
        let removed = v.remove(7) * v.swap_remove(0) + v.pop().unwrap();
        v.extend_from_slice(x);
        v.retain(|a| *a < 3.0);
        v.shrink_to_fit();
        removed + v.drain(3..).map(|a| a * a).sum::<f64>()
    });
}

#[test]
fn vectors_of_vectors() {
    check(|x| {
        let a: Vec<Vec<f64>> = x.chunks(3).map(<[f64]>::to_vec).collect();
        let mut gram = vec![vec![0.0; 3]; 3];
        for row in &a {
            for (i, p) in row.iter().enumerate() {
                gram[i].iter_mut().zip(row).for_each(|(entry, q)| *entry += p * q);
            }
        }
        gram.swap(0, 2);
        gram.clone().concat().iter().enumerate().map(|(i, it)| it.sin() * i as f64).sum()
    });
}

#[test]
fn buffers_are_swapped_over_time_steps() {
    check(|x| {
        let (mut now, mut next) = (x.to_vec(), vec![0.0; x.len()]);
        for _ in 0..10 {
            for i in 0..now.len() {
                next[i] = now[i] + 0.1 * (now[(i + 1) % now.len()] - now[i]).tanh();
            }
            std::mem::swap(&mut now, &mut next);
        }
        now.reverse();
        now.rotate_left(2);
        now[0] * now[3]
    });
}

#[test]
fn sorting() {
    check(|x| {
        let mut v: Vec<f64> = x.iter().map(|a| a * a).collect();
        v.sort_by(|a, b| a.partial_cmp(b).unwrap());
        v.iter().enumerate().map(|(rank, a)| a * rank as f64).sum()
    });
}

#[test]
fn records_are_sorted_by_key() {
    check(|x| {
        let mut v: Vec<(u32, f64)> =
            x.iter().zip([5, 2, 4, 0, 3, 1]).map(|(a, key)| (key, a.exp())).collect();
        v.sort_unstable_by_key(|it| it.0);
        v.iter().fold(0.0, |sum, it| sum * 0.7 + it.1)
    });
}

#[test]
fn a_hash_map() {
    check(|x| {
        let mut sums = HashMap::new();
        for (i, a) in x.iter().enumerate() {
            *sums.entry(i % 5).or_insert(1.0) *= a;
        }
        sums[&0] * sums[&4] + sums.values().map(|it| it * it).sum::<f64>()
    });
}

#[test]
fn a_queue_that_wraps_around() {
    check(|x| {
        let mut queue = VecDeque::new();
        for i in 0..30 {
            queue.push_front(x[i % 4].sin() * x[i % 6]);
            if i % 3 == 2 {
                queue[0] *= queue.pop_back().unwrap();
            }
        }
        queue.iter().fold(0.0, |sum, a| 0.9 * sum + a)
    });
}

#[test]
fn shared_ownership() {
    check(|x| {
        let (total, scale) = (Rc::new(RefCell::new(x[0])), Arc::new(x[1] * x[2]));
        for (owner, a) in vec![total.clone(); 3].into_iter().zip(&x[3..]) {
            *owner.borrow_mut() *= a + *Arc::clone(&scale);
        }
        total.take()
    });
}

#[test]
fn a_tree_whose_nodes_split_and_merge() {
    fn with_keys<K: Ord + From<u8> + Into<u64>>(x: &[f64]) -> f64 {
        let mut sums: BTreeMap<K, f64> = BTreeMap::new();
        for (i, a) in (0..60u8).zip(x.iter().cycle()) {
            *sums.entry(K::from(i % 31 * 7 % 31)).or_insert(1.0) *= a.cos();
        }
        let removed: f64 = (0..20).filter_map(|key| sums.remove(&K::from(key))).sum();
        removed * sums.into_iter().map(|(key, it)| key.into() as f64 * it).sum::<f64>()
    }
    check(with_keys::<u64>);
    check(with_keys::<u8>);
}

#[test]
fn a_slice_that_is_copied_on_write() {
    check(|x| {
        let mut copy = Cow::Borrowed(x);
        if x[0] != x[1] {
            copy.to_mut()[0] *= x[1];
        }
        copy.iter().map(|it| it * it).sum()
    });
}
