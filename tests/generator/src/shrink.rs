//! Makes a failing case smaller, while it stays in scope and fails in the same way.

use crate::case::Case;
use crate::catalogue;
use crate::grammar::{Kind, Sort};
use crate::oracle::{self, Answer};
use crate::toolchain::{Build, Toolchain};
use crate::tree::{Choice, Node, Program};
use crate::verdict::Failure;
use anyhow::Result;
use std::collections::HashSet;

/// Each trial is two builds, so this bounds the time for one case to a few minutes.
const TRIALS: usize = 600;
/// Statements go first: each takes many expressions with it.
const PASSES: [fn(Sort) -> bool; 3] = [is_structure, |_| true, is_structure];

fn is_structure(sort: Sort) -> bool {
    matches!(sort, "target" | "statement" | "function")
}

/// An invalid program is left as it is.
pub fn shrink(case: Case, failure: Failure, toolchain: &Toolchain) -> Result<(Case, Failure)> {
    let Some(build) = failure.build else { return Ok((case, failure)) };
    let mut shrinker = Shrinker { case, failure, build, toolchain, tried: HashSet::new() };
    for request in shrinker.case.requests.clone() {
        if shrinker.keep_if_failing(Case { requests: vec![request], ..shrinker.case.clone() })? {
            break;
        }
    }
    shrinker.try_program(Program { offset: 4, ..shrinker.case.program.clone() })?;
    shrinker.try_program(Program { archived: false, ..shrinker.case.program.clone() })?;
    for applies in PASSES {
        shrinker.pass(applies)?;
    }
    Ok((shrinker.case, shrinker.failure))
}

struct Shrinker<'a> {
    case: Case,
    failure: Failure,
    build: Build,
    toolchain: &'a Toolchain,
    tried: HashSet<(String, usize, bool)>,
}

impl Shrinker<'_> {
    fn pass(&mut self, applies: fn(Sort) -> bool) -> Result<()> {
        let mut position = 0;
        while let Some(&node) = self.case.program.root.nodes().get(position) {
            let candidates = if applies(node.choice.rule.sort) { replacements(node) } else { Vec::new() };
            if !self.try_each(position, candidates)? {
                position += 1;
            }
        }
        Ok(())
    }

    fn try_each(&mut self, position: usize, candidates: Vec<Node>) -> Result<bool> {
        for candidate in candidates {
            let mut program = self.case.program.clone();
            *program.root.at(position) = candidate;
            if self.try_program(program)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn try_program(&mut self, program: Program) -> Result<bool> {
        let identity = (oracle::source(&program), program.offset, program.archived);
        if self.tried.len() >= TRIALS || !self.tried.insert(identity) {
            return Ok(false);
        }
        let Answer::Known(truth) = oracle::ask(&program, self.toolchain)? else { return Ok(false) };
        self.keep_if_failing(Case { program, truth: *truth, requests: self.case.requests.clone() })
    }

    fn keep_if_failing(&mut self, case: Case) -> Result<bool> {
        let failure = case.check(self.toolchain, self.build)?.filter(|new| new.resembles(&self.failure));
        let Some(failure) = failure else { return Ok(false) };
        (self.case, self.failure) = (case, failure);
        Ok(true)
    }
}

/// Simpler nodes that can stand where this one does, the simplest first.
fn replacements(node: &Node) -> Vec<Node> {
    let rule = node.choice.rule;
    if rule.kind == Kind::Simplest {
        return Vec::new();
    }
    let constants = catalogue::simplest(rule.sort).map(|rule| Choice { rule, binder: None });
    let mut replacements: Vec<_> = constants.chain(node.outermost).map(Node::leaf).collect();
    let mut inner = Vec::new();
    collect_nearest(node, rule.sort, &mut vec![], &mut inner);
    replacements.extend(inner.into_iter().map(|inner| lifted(inner, node)));
    replacements
}

/// The nearest nodes of the sort below this one that need none of the names declared on the way down.
fn collect_nearest<'a>(node: &'a Node, sort: Sort, passed: &mut Vec<usize>, found: &mut Vec<&'a Node>) {
    passed.push(node.id);
    for child in &node.children {
        if child.choice.rule.sort == sort && !child.binders_outside().iter().any(|id| passed.contains(id)) {
            found.push(child);
        } else {
            collect_nearest(child, sort, passed, found);
        }
    }
    passed.pop();
}

/// A copy of `inner` to put in place of `outer`. It forgets the variables that go away with that.
fn lifted(inner: &Node, outer: &Node) -> Node {
    let declared = |node: &Node| -> HashSet<usize> {
        node.nodes().iter().filter(|node| node.choice.binder.is_none()).map(|node| node.id).collect()
    };
    fn forget(node: &mut Node, gone: &HashSet<usize>) {
        node.outermost.take_if(|choice| choice.binder.is_some_and(|binder| gone.contains(&binder)));
        node.children.iter_mut().for_each(|child| forget(child, gone));
    }
    let mut copy = inner.clone();
    forget(&mut copy, &(&declared(outer) - &declared(inner)));
    copy
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Selection;

    #[test]
    fn replacements_stay_in_scope() {
        for seed in 0..20 {
            let root = Program::grow(seed, 0, &Selection::all()).root;
            for (position, node) in root.nodes().into_iter().enumerate() {
                for replacement in replacements(node) {
                    let mut changed = root.clone();
                    *changed.at(position) = replacement;
                    assert!(changed.binders_outside().is_empty(), "seed {seed}, position {position}");
                }
            }
        }
    }
}
