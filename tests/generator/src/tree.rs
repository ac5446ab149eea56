//! A program as a tree of the grammar's rules, in which every name is used below the node that declares it.

use crate::catalogue::{CORE, SINGLE_PRECISION};
use crate::grammar::Rule;
use std::collections::BTreeSet;

/// A rule, and whose names it uses.
#[derive(Clone, Copy)]
pub struct Choice {
    pub rule: &'static Rule,
    /// For a binding, the `id` of the node that made it.
    pub binder: Option<usize>,
}

#[derive(Clone)]
pub struct Node {
    pub choice: Choice,
    /// The suffix of its names. A binding has that of its binder.
    pub id: usize,
    /// One for each hole.
    pub children: Vec<Node>,
    /// The outermost variable that could stand here. To use it frees the code from what lies between.
    pub outermost: Option<Choice>,
}

impl Node {
    /// For a rule without holes.
    pub fn leaf(choice: Choice) -> Node {
        Node { choice, id: choice.binder.unwrap_or(0), children: Vec::new(), outermost: None }
    }

    /// Itself and all below it, parents first.
    pub fn nodes(&self) -> Vec<&Node> {
        std::iter::once(self).chain(self.children.iter().flat_map(Node::nodes)).collect()
    }

    /// The node at that position of [`Node::nodes`].
    pub fn at(&mut self, mut position: usize) -> &mut Node {
        if position == 0 {
            return self;
        }
        position -= 1;
        for child in &mut self.children {
            let size = child.nodes().len();
            if position < size {
                return child.at(position);
            }
            position -= size;
        }
        panic!("the position is outside the tree")
    }

    /// The nodes above it whose names it uses.
    pub fn binders_outside(&self) -> BTreeSet<usize> {
        let mut binders: BTreeSet<_> = self.children.iter().flat_map(Node::binders_outside).collect();
        binders.remove(&self.id);
        binders.extend(self.choice.binder);
        binders
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    pub fn extension(self) -> &'static str {
        match self {
            Language::C => "c",
            Language::Cxx => "cpp",
            Language::Fortran => "f90",
        }
    }
}

/// A function `real f(real *x, real *y, const real *c, real a, int n)`, which may have further constant
/// parameters, and all that it uses.
#[derive(Clone)]
pub struct Program {
    pub(crate) seed: u64,
    pub(crate) language: Language,
    pub(crate) root: Node,
    /// `y - x`. Each has four elements, so they overlap if this is less.
    pub(crate) offset: usize,
    /// All files but the first are linked from an archive.
    pub(crate) archived: bool,
}

impl Program {
    pub fn features(&self) -> BTreeSet<&'static str> {
        let features = self.root.nodes().into_iter().map(|node| node.choice.rule.feature);
        features.filter(|&name| name != CORE).collect()
    }

    pub(crate) fn uses(&self, feature: &str) -> bool {
        self.features().contains(feature)
    }

    pub(crate) fn uses_any(&self, features: &[&str]) -> bool {
        self.features().iter().any(|name| features.contains(name))
    }

    pub(crate) fn precision(&self) -> Precision {
        if self.uses_any(&SINGLE_PRECISION) {
            Precision { tolerance: 1e-4, noise: 1e-7, margin: 1e-4, bound: 1e2 }
        } else {
            Precision { tolerance: 1e-9, noise: 1e-14, margin: 1e-8, bound: 1e4 }
        }
    }
}

/// What is asked of a program's results, and what makes inputs fit to ask it.
pub struct Precision {
    /// The error allowed in a result: relative, or absolute below 1.
    pub tolerance: f64,
    /// The relative error that the oracle puts in each operation, to see how the results take it.
    pub noise: f64,
    /// How far apart the sides of a comparison must be.
    pub margin: f64,
    /// The largest magnitude of any value or tangent.
    pub bound: f64,
}
