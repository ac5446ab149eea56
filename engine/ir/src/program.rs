//! A program: its functions and its globals.

use super::external::{Behaviour, Writes};
use crate::text::is_default;
use crate::{Function, FunctionId, GlobalId, Handle, Inst, Linear, Op, Type, Value};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use petgraph::graphmap::DiGraphMap;
use serde::{Deserialize, Serialize};

/// All that one request reaches. The first function is the root, which nothing calls.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
}

impl Program {
    pub fn root() -> FunctionId {
        FunctionId::from_u32(0)
    }

    fn call_graph(&self) -> DiGraphMap<FunctionId, (), rustc_hash::FxBuildHasher> {
        let mut graph = DiGraphMap::default();
        self.functions.keys().for_each(|id| _ = graph.add_node(id));
        for (site, inst) in self.instructions() {
            if let Op::Call(callee) | Op::Linear(Linear::Replay(callee)) = inst.op {
                graph.add_edge(site.function, callee, ());
            }
        }
        graph
    }

    /// The functions, callees first. Those that call each other stand together.
    pub fn call_cycles(&self) -> Vec<Vec<FunctionId>> {
        petgraph::algo::kosaraju_scc(&self.call_graph())
    }

    pub fn recursive_functions(&self) -> Vec<FunctionId> {
        let graph = self.call_graph();
        let cycles = petgraph::algo::kosaraju_scc(&graph).into_iter();
        cycles.filter(|cycle| cycle.len() > 1 || graph.contains_edge(cycle[0], cycle[0])).flatten().collect()
    }

    /// A call that may change how results are rounded. What is computed again may then come out otherwise.
    pub fn change_of_rounding(&self) -> Option<Site> {
        let changes = |inst: &Inst| inst.op.behaviour() == Some(&Behaviour::Passive(Writes::Environment));
        self.instructions().find(|(_, inst)| changes(inst)).map(|(site, _)| site)
    }

    /// Every instruction that stands in a block.
    pub fn instructions(&self) -> impl Iterator<Item = (Site, &Inst)> {
        self.functions.iter().flat_map(|(function, body)| {
            body.instructions().map(move |value| (Site { function, value }, &body[value]))
        })
    }
}

/// A value, named across the whole program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub function: FunctionId,
    pub value: Value,
}

impl Site {
    /// Another value of the same function.
    pub fn with(self, value: Value) -> Site {
        Site { value, ..self }
    }
}

/// A table with an entry for every value of the program.
#[derive(Clone, Debug, Default)]
pub struct SiteMap<T: Clone + Default>(SecondaryMap<FunctionId, SecondaryMap<Value, T>>);

impl<T: Clone + Default> std::ops::Index<Site> for SiteMap<T> {
    type Output = T;

    fn index(&self, site: Site) -> &T {
        &self.0[site.function][site.value]
    }
}

impl<T: Clone + Default> std::ops::IndexMut<Site> for SiteMap<T> {
    fn index_mut(&mut self, site: Site) -> &mut T {
        &mut self.0[site.function][site.value]
    }
}

impl std::ops::Index<Site> for Program {
    type Output = Inst;

    fn index(&self, site: Site) -> &Inst {
        &self.functions[site.function][site.value]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Global {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub ty: Type,
    #[serde(skip)]
    pub handle: Handle,
    /// It never changes.
    #[serde(skip_serializing_if = "is_default")]
    pub constant: bool,
    /// The host has seen its address go into memory, or to code that may put it there.
    #[serde(skip_serializing_if = "is_default")]
    pub address_stored: bool,
    /// The user says that no derivative flows through it.
    #[serde(skip_serializing_if = "is_default")]
    pub inactive: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub users: Users,
    /// Threads share it, and it may be written by code that is not being differentiated.
    #[serde(skip_serializing_if = "is_default")]
    pub is_used_outside: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub is_thread_local: bool,
    /// Of a constant: the offsets of its pointers that are null.
    #[serde(skip_serializing_if = "is_default")]
    pub nulls: Vec<u64>,
    /// A virtual table, whose pointers lead only to functions and to the names of types.
    #[serde(skip_serializing_if = "is_default")]
    pub is_virtual_table: bool,
}

/// Who hands values to whom through a global while a request runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Users {
    #[default]
    Request,
    /// The threads of one block of a GPU.
    Block,
    Grid,
}
