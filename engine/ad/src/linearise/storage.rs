//! Plans where memory and its shadow live, and for how long.
//!
//! In reverse mode a shadow must last until its allocation is reversed, which is long after the primal has
//! freed it. Escape analysis decides how each allocation site achieves that:
//!
//! | Memory | In reverse mode |
//! |---|---|
//! | A fixed part of the root's frame | Stays there, because that frame holds both sweeps |
//! | Any other local variable that is direct, or that a custom rule or a marked loop reads again | Moves to the tape |
//! | A direct heap block that never leaves the request | Moves to the tape, and is not freed at all |
//! | A heap block that outlives a step of a marked loop | Comes from that loop |
//! | Any other heap block | Stays on the heap. If it has a shadow, its `free` waits for the end of the request |
//!
//! If some of the arrays that move to the tape are made again and again, they are *temporaries*, and so are all heap
//! blocks there. Their frees are kept as releases, so that reverse mode may recycle them instead.
//!
//! Memory that may be gone or changed before the reverse sweep is *transient*. What is loaded from there must
//! be taped.
//!
//! Invariant: a `free` is dropped or kept as a whole, so either all the blocks that it may free are on the
//! tape, or none is. In doubt, a block stays on the heap. Forward mode only moves the variables that a
//! steady loop keeps.

use super::Analysis;
use crate::analysis::memory::{Object, Origin};
use crate::flow::{Flow, Scope};
use crate::ir::external::{ATOMIC_EXCHANGE, Behaviour};
use crate::ir::{Op, Program, Site};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// In bytes. A smaller local array costs less on the tape than in the pool.
const SMALLEST_TEMPORARY: u64 = 256;

#[derive(Default)]
pub(super) struct Storage {
    /// The allocations that become reservations on the tape.
    pub on_tape: EntitySet<Object>,
    /// Some of those.
    pub temporaries: EntitySet<Object>,
    pub transient: EntitySet<Object>,
    /// The heap blocks that the runtime's marked loops hand out.
    pub kept_by_loops: EntitySet<Object>,
    /// Integer arithmetic on tags may change the sign or the exponent of a float, so a cell may come with a
    /// slope.
    pub alters_bits: bool,
    /// The request writes tagged memory of the caller's, whose shadow must learn what type that has.
    pub has_tagged_outputs: bool,
}

impl Storage {
    pub fn plan(analysis: &Analysis) -> Storage {
        let Analysis { program, graph, regions, classes, .. } = analysis;
        let is_tagged_output = |object: Object| {
            let data = &graph.objects[object];
            classes.is_tagged(object) && data.duplicated_by.is_some() && data.only_floats().is_none()
        };
        let mut storage = Storage::default();
        for (site, inst) in program.instructions() {
            storage.alters_bits |= matches!(inst.op, Op::Integer(_)) && classes.has_tags(site);
            storage.has_tagged_outputs |= regions.objects(inst.effects.writes).any(is_tagged_output);
        }
        if analysis.is_reverse() {
            storage.place_allocations(analysis);
            storage.mark_what_others_may_change(analysis);
            storage.agree_with_frees(analysis);
            if analysis.request.can_recycle_blocks() && !analysis.teams.are_present() {
                storage.find_temporaries(analysis);
            }
        }
        storage.place_kept_objects(analysis);
        storage
    }

    fn place_allocations(&mut self, analysis: &Analysis) {
        let Analysis { program, request, graph, regions, .. } = analysis;
        let mut reread_by_rules = EntitySet::new();
        for (site, _) in program.instructions() {
            reread_by_rules.extend(regions.objects(regions.reread_by(site)));
        }
        for (object, data) in &graph.objects {
            let is_direct = analysis.is_direct(object);
            match data.origin {
                Origin::Heap(site) => {
                    let is_inner_tape = matches!(program[site].op.behaviour(), Some(Behaviour::Tape { .. }));
                    // An inner derivative reuses its tape. `inner_tape` itself moves the direct parts of that.
                    if is_inner_tape && !is_direct {
                        self.transient.insert(object);
                    }
                    let stays_on_heap = data.exposed || analysis.marks.lasting.contains(object);
                    if !is_inner_tape && is_direct && !stays_on_heap && request.can_move_heap_to_tape() {
                        self.on_tape.insert(object);
                    }
                }
                Origin::Stack(site) if !lasts_for_the_request(analysis, site) => {
                    if is_direct || reread_by_rules.contains(object) || analysis.marks.kept.contains(object) {
                        self.on_tape.insert(object);
                    } else {
                        self.transient.insert(object);
                    }
                }
                // The C++ library destroys an exception, with all that it owns.
                Origin::Thrown => self.transient.extend(graph.reachable([object])),
                _ => {}
            }
        }
    }

    /// No address that a marked loop has been told of may go back to the stack, to the allocator or to the pool.
    fn place_kept_objects(&mut self, Analysis { graph, marks, .. }: &Analysis) {
        for object in marks.kept.iter() {
            self.temporaries.remove(object);
            match graph.objects[object].origin {
                Origin::Stack(site) if marks.encloses(site) => _ = self.on_tape.insert(object),
                Origin::Heap(site) if marks.encloses(site) && !self.on_tape.contains(object) => {
                    self.kept_by_loops.insert(object);
                }
                _ => {}
            }
        }
    }

    /// The caller may do anything with its memory between the two halves of a split request, and so may
    /// another thread once a lock has been released.
    fn mark_what_others_may_change(&mut self, analysis: &Analysis) {
        let Analysis { program, request, graph, .. } = analysis;
        let lets_threads_in = program.instructions().any(|(site, _)| may_release_lock(analysis, site));
        for (object, data) in &graph.objects {
            let is_hosts_copy =
                matches!(data.origin, Origin::Argument(index) if request.parameters[index].is_by_value);
            let may_change = !request.can_reread_callers_memory() || (lets_threads_in && !is_hosts_copy);
            if may_change && data.exposed && !data.is_read_only(program) {
                self.transient.insert(object);
            }
        }
    }

    /// Takes blocks off the tape until no `free` may meet both a block on the tape and one on the heap.
    fn agree_with_frees(&mut self, analysis: &Analysis) {
        let Analysis { program, graph, .. } = analysis;
        let mut groups: Vec<Vec<Object>> = Vec::new();
        for (site, inst) in program.instructions() {
            let Some(behaviour @ (Behaviour::Free(_) | Behaviour::BlockSize)) = inst.op.behaviour() else {
                continue;
            };
            let mut blocks: Vec<Object> = graph.target_objects(site.with(inst.args[0])).collect();
            blocks.retain(|&block| !matches!(graph.objects[block].origin, Origin::Stack(_)));
            // Only the allocator knows the usable size of a block. The unknown object is never on the tape.
            if *behaviour == Behaviour::BlockSize {
                blocks.push(Object::UNKNOWN);
            }
            groups.push(blocks);
        }
        while let Some(blocks) = groups.iter().find(|blocks| self.is_partly_on_tape(blocks)) {
            for &block in blocks {
                self.on_tape.remove(block);
            }
        }
    }

    fn find_temporaries(&mut self, Analysis { program, graph, .. }: &Analysis) {
        let mut flows = FxHashMap::default();
        let mut is_in_loop = |site: Site| {
            let flow =
                flows.entry(site.function).or_insert_with(|| Flow::new(&program.functions[site.function]));
            flow.scope(site.value) != Scope::BODY
        };
        let mut has_repeated_block = false;
        for object in self.on_tape.iter().filter(|&object| graph.objects[object].only_floats().is_some()) {
            let data = &graph.objects[object];
            match data.origin {
                Origin::Heap(site) => {
                    has_repeated_block |= site.function != Program::root() || is_in_loop(site)
                }
                Origin::Stack(site) if site.function != Program::root() => {
                    let function = &program.functions[site.function];
                    let is_large = data.size.is_none_or(|size| size >= SMALLEST_TEMPORARY);
                    if is_large && function.blocks[function.entry].insts.contains(&site.value) {
                        self.temporaries.insert(object);
                    }
                }
                _ => {}
            }
        }
        let is_on_heap = |&object: &Object| matches!(graph.objects[object].origin, Origin::Heap(_));
        if has_repeated_block {
            self.temporaries.extend(self.on_tape.iter().filter(is_on_heap));
        }
    }

    fn is_partly_on_tape(&self, blocks: &[Object]) -> bool {
        let is_on_tape = |&block: &Object| self.on_tape.contains(block);
        blocks.iter().any(is_on_tape) && !blocks.iter().all(is_on_tape)
    }
}

/// Whether the instruction may let in a thread that is none of the request's own.
fn may_release_lock(analysis: &Analysis, site: Site) -> bool {
    let Analysis { program, request, teams, .. } = analysis;
    let Op::External(external) = &program[site].op else { return false };
    if let Behaviour::Lock { .. } = external.behaviour {
        let is_among_own_team =
            teams.run(site.function) && !request.is_in_team && !external.name.starts_with("pthread_");
        return !is_among_own_team;
    }
    external.name == ATOMIC_EXCHANGE && request.may_lock_by_exchange()
}

/// Whether a stack allocation is a fixed part of a frame that holds both sweeps.
pub(super) fn lasts_for_the_request(analysis: &Analysis, site: Site) -> bool {
    let function = &analysis.program.functions[site.function];
    site.function == Program::root()
        && analysis.request.can_keep_data_in_root_frame()
        && function.is_constant(function[site.value].args[0])
        && function.blocks[function.entry].insts.contains(&site.value)
}
