//! A minimum cut, by Dinic's algorithm. It is iterative, and each phase takes near-linear time,
//! because a function may have tens of thousands of values.

pub const UNBOUNDED: u64 = u64::MAX / 4;
pub const SOURCE: usize = 0;
pub const SINK: usize = 1;

pub struct Network {
    /// Edge `e ^ 1` is the reverse of edge `e`. Each is its head and its remaining capacity.
    edges: Vec<(usize, u64)>,
    leaving: Vec<Vec<usize>>,
}

impl Network {
    pub fn new() -> Network {
        Network { edges: Vec::new(), leaving: vec![Vec::new(); 2] }
    }

    pub fn add_node(&mut self) -> usize {
        self.leaving.push(Vec::new());
        self.leaving.len() - 1
    }

    pub fn add_edge(&mut self, from: usize, to: usize, capacity: u64) {
        self.leaving[from].push(self.edges.len());
        self.leaving[to].push(self.edges.len() + 1);
        self.edges.extend([(to, capacity), (from, 0)]);
    }

    /// For each node, whether it lies on the sink's side of the minimum cut nearest the sink.
    pub fn cut(mut self) -> Vec<bool> {
        loop {
            let distance = self.distances_to_sink();
            if distance[SOURCE].is_none() {
                return distance.iter().map(Option::is_some).collect();
            }
            self.saturate_shortest_paths(&distance);
        }
    }

    fn distances_to_sink(&self) -> Vec<Option<u32>> {
        let mut distance = vec![None; self.leaving.len()];
        distance[SINK] = Some(0);
        let mut pending = std::collections::VecDeque::from([(SINK, 0)]);
        while let Some((node, steps)) = pending.pop_front() {
            for &edge in &self.leaving[node] {
                let neighbour = self.edges[edge].0;
                if self.edges[edge ^ 1].1 > 0 && distance[neighbour].is_none() {
                    distance[neighbour] = Some(steps + 1);
                    pending.push_back((neighbour, steps + 1));
                }
            }
        }
        distance
    }

    fn saturate_shortest_paths(&mut self, distance: &[Option<u32>]) {
        let mut tried = vec![0; self.leaving.len()];
        let mut path: Vec<usize> = Vec::new();
        loop {
            let node = path.last().map_or(SOURCE, |&edge| self.edges[edge].0);
            if node == SINK {
                let flow =
                    path.iter().map(|&edge| self.edges[edge].1).min().expect("the source is not the sink");
                for edge in path.drain(..) {
                    self.edges[edge].1 -= flow;
                    self.edges[edge ^ 1].1 += flow;
                }
                continue;
            }
            match self.leaving[node].get(tried[node]) {
                Some(&edge) => {
                    let (next, capacity) = self.edges[edge];
                    if capacity > 0 && distance[next].map(|steps| steps + 1) == distance[node] {
                        path.push(edge);
                    } else {
                        tried[node] += 1;
                    }
                }
                None => match path.pop() {
                    Some(edge) => tried[self.edges[edge ^ 1].0] += 1,
                    None => return,
                },
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_is_as_cheap_as_any_partition() {
        let mut state = 1_u64;
        let mut random = |bound: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) % bound
        };
        for _ in 0..300 {
            let edges: Vec<_> =
                (0..16).map(|_| (random(8) as usize, random(8) as usize, random(9))).collect();
            let mut network = Network::new();
            (2..8).for_each(|_| _ = network.add_node());
            edges.iter().for_each(|&(from, to, capacity)| network.add_edge(from, to, capacity));
            let cost = |beyond: &dyn Fn(usize) -> bool| -> u64 {
                edges.iter().filter(|edge| !beyond(edge.0) && beyond(edge.1)).map(|edge| edge.2).sum()
            };
            let best = (0..64).map(|choice| cost(&|node| (choice << 2 | 2) >> node & 1 == 1)).min();
            let cut = network.cut();
            assert_eq!(Some(cost(&|node| cut[node])), best);
        }
    }
}
