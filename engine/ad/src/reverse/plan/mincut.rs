//! A minimum cut, by Dinic's algorithm for maximum flow.
//!
//! Each phase finds the nodes' distances to the sink in the residual network, and then saturates all the shortest
//! paths. When the source can no longer reach the sink, the nodes that still can are the sink's side of the cut.
//! Nothing here recurses, because a function may have tens of thousands of values.

use std::collections::VecDeque;

pub type Node = usize;

pub const SOURCE: Node = 0;
pub const SINK: Node = 1;
/// The capacity of an edge that must not be cut.
pub const UNBOUNDED: u64 = u64::MAX / 4;

#[derive(Clone, Copy)]
struct Edge {
    to: Node,
    /// The capacity that the flow has not used.
    residual: u64,
}

pub struct Network {
    /// In pairs: see [`opposite`].
    edges: Vec<Edge>,
    /// For each node, the indices of the edges that start there.
    leaving: Vec<Vec<usize>>,
}

/// The edge between the same nodes in the other direction.
fn opposite(edge: usize) -> usize {
    edge ^ 1
}

impl Network {
    /// A network of the source and the sink.
    pub fn new() -> Network {
        Network { edges: Vec::new(), leaving: vec![Vec::new(); 2] }
    }

    pub fn add_node(&mut self) -> Node {
        self.leaving.push(Vec::new());
        self.leaving.len() - 1
    }

    pub fn add_edge(&mut self, from: Node, to: Node, capacity: u64) {
        self.leaving[from].push(self.edges.len());
        self.leaving[to].push(self.edges.len() + 1);
        self.edges.extend([Edge { to, residual: capacity }, Edge { to: from, residual: 0 }]);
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
        let mut queue = VecDeque::from([(SINK, 0)]);
        while let Some((node, length)) = queue.pop_front() {
            for &edge in &self.leaving[node] {
                let neighbour = self.edges[edge].to;
                if self.edges[opposite(edge)].residual > 0 && distance[neighbour].is_none() {
                    distance[neighbour] = Some(length + 1);
                    queue.push_back((neighbour, length + 1));
                }
            }
        }
        distance
    }

    /// Adds a blocking flow, by a depth-first search that never returns to an edge that has failed.
    fn saturate_shortest_paths(&mut self, distance: &[Option<u32>]) {
        let mut failed_edges = vec![0; self.leaving.len()];
        let mut path: Vec<usize> = Vec::new();
        loop {
            let node = path.last().map_or(SOURCE, |&edge| self.edges[edge].to);
            if node == SINK {
                let residuals = path.iter().map(|&edge| self.edges[edge].residual);
                let flow = residuals.min().expect("the source is not the sink");
                for edge in path.drain(..) {
                    self.edges[edge].residual -= flow;
                    self.edges[opposite(edge)].residual += flow;
                }
            } else if let Some(&edge) = self.leaving[node].get(failed_edges[node]) {
                let Edge { to, residual } = self.edges[edge];
                if residual > 0 && distance[to].map(|length| length + 1) == distance[node] {
                    path.push(edge);
                } else {
                    failed_edges[node] += 1;
                }
            } else if let Some(edge) = path.pop() {
                failed_edges[self.edges[opposite(edge)].to] += 1;
            } else {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Network;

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
            for _ in 2..8 {
                network.add_node();
            }
            for &(from, to, capacity) in &edges {
                network.add_edge(from, to, capacity);
            }
            let cost = |beyond: &dyn Fn(usize) -> bool| -> u64 {
                edges.iter().filter(|edge| !beyond(edge.0) && beyond(edge.1)).map(|edge| edge.2).sum()
            };
            // Bit `node` of a partition is set on the sink's side. The six inner nodes are free.
            let best = (0..64).map(|choice| cost(&|node| (choice << 2 | 2) >> node & 1 == 1)).min();
            let cut = network.cut();
            assert_eq!(Some(cost(&|node| cut[node])), best);
        }
    }
}
