//! Cuts a huge function into a sequence of calls, since many of LLVM's passes take quadratic time in a function's size.
//!
//! A *piece* is a run of blocks, in reverse postorder, with one way in and one way out. It becomes a function that takes
//! only the address of a frame. Each value that crosses a piece's border has a slot there, which is written where the
//! value is computed, and read where it is used. Blocks that fit into no piece stay, and so does a whole function whose
//! values would not survive in a frame.

use crate::binding::{Block, Builder, Linkage, Module, Opcode, Type, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Sizes in instructions. A function up to this size stays whole.
pub const LARGEST_WHOLE: usize = 8000;
const LARGEST_PIECE: usize = 800;
const SMALLEST_PIECE: usize = 100;
/// A block is first cut into such lengths, from which pieces are made up.
const SHORT_BLOCK: usize = 200;

/// Returns the new functions.
pub fn cut(module: Module, function: Value) -> Vec<Value> {
    if function.instructions().nth(LARGEST_WHOLE).is_none() || !can_be_cut(function) {
        return Vec::new();
    }
    function.remove_unreachable_blocks();
    shorten_blocks(function);
    let runs = find_runs(&reverse_postorder(function));
    if runs.is_empty() {
        return Vec::new();
    }
    let mut cutter = Cutter::new(module, function);
    let pieces: Vec<Piece> = runs.iter().map(|run| cutter.move_out(run)).collect();
    cutter.pass_through_frame(&pieces);
    pieces.into_iter().map(|piece| piece.function).collect()
}

/// A value in a frame would not survive a second return, a suspension, or a jump to a label's address.
fn can_be_cut(function: Value) -> bool {
    let is_obstacle = |instruction: Value| {
        matches!(instruction.opcode(), Some(Opcode::LLVMIndirectBr | Opcode::LLVMCallBr))
            || instruction.ty().kind() == TypeKind::LLVMTokenTypeKind
            || instruction.called_function().is_some_and(|callee| callee.attributes().has("returns_twice"))
    };
    !function.attributes().has("optnone") && !function.instructions().any(is_obstacle)
}

/// Whether the instruction means something else in another function.
fn must_stay(instruction: Value) -> bool {
    let is_of_frame = |callee: Value| {
        let starts = [
            "llvm.stack",
            "llvm.va_",
            "llvm.frameaddress",
            "llvm.returnaddress",
            "llvm.lifetime",
            "llvm.eh.",
        ];
        starts.iter().any(|start| callee.name().starts_with(start))
    };
    use Opcode::*;
    matches!(instruction.opcode(), Some(LLVMAlloca | LLVMRet | LLVMResume | LLVMInvoke | LLVMLandingPad))
        || instruction.called_function().is_some_and(is_of_frame)
}

/// Cuts long blocks, and gives blocks of their own to phis and to what must stay.
fn shorten_blocks(function: Value) {
    let mut cuts = Vec::new();
    for block in function.blocks() {
        let (mut length, mut previous) = (0, None);
        for instruction in block.instructions() {
            let kind = (must_come_first(instruction), must_stay(instruction));
            let is_border = previous.is_some_and(|previous| previous != kind);
            previous = Some(kind);
            length += 1;
            if !must_come_first(instruction) && (is_border || length > SHORT_BLOCK) {
                cuts.push(instruction);
                length = 0;
            }
        }
    }
    for instruction in cuts.into_iter().rev() {
        instruction.split_before();
    }
}

fn must_come_first(instruction: Value) -> bool {
    matches!(instruction.opcode(), Some(Opcode::LLVMPHI | Opcode::LLVMLandingPad))
}

fn reverse_postorder(function: Value) -> Vec<Block> {
    let entry = function.first_block().expect("it has a body");
    let successors = |block: Block| block.terminator().successors().collect::<Vec<_>>();
    let (mut order, mut seen, mut path) =
        (Vec::new(), FxHashSet::from_iter([entry]), vec![(entry, successors(entry))]);
    while let Some((block, rest)) = path.last_mut() {
        match rest.pop() {
            Some(next) if seen.insert(next) => path.push((next, successors(next))),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The least and the greatest place of some blocks in the order.
#[derive(Clone, Copy)]
struct Span {
    first: usize,
    last: usize,
}

struct Summary {
    /// In instructions. It is absent if the block must stay.
    size: Option<usize>,
    predecessors: Span,
    successors: Span,
}

/// Chooses the runs greedily, from the start of the function on.
fn find_runs(order: &[Block]) -> Vec<Vec<Block>> {
    let places: FxHashMap<Block, usize> = order.iter().copied().zip(0..).collect();
    let span = |blocks: Vec<Block>| {
        let places = blocks.iter().map(|block| places[block]);
        Span { first: places.clone().min().unwrap_or(usize::MAX), last: places.max().unwrap_or(0) }
    };
    let summarise = |block: &Block| Summary {
        size: if block.instructions().any(must_stay) { None } else { Some(block.instructions().count()) },
        predecessors: span(block.users().into_iter().map(Value::block).collect()),
        successors: span(block.terminator().successors().collect()),
    };
    let summaries: Vec<Summary> = order.iter().map(summarise).collect();

    let (mut runs, mut start) = (Vec::new(), 1);
    while start < order.len() {
        if let Some(end) = end_of_longest_run(order, &summaries, start) {
            runs.push(order[start..=end].to_vec());
            start = end;
        }
        start += 1;
    }
    runs
}

/// The last block of a run jumps to what follows, and nothing else leaves the run, or enters it but at its start.
fn end_of_longest_run(order: &[Block], summaries: &[Summary], start: usize) -> Option<usize> {
    if order[start].first().is_some_and(|first| first.is(Opcode::LLVMPHI)) {
        return None;
    }
    // The run must reach as far as `farthest` to hold both ends of its edges so far.
    let (mut total, mut farthest, mut best) = (0, 0, None);
    for (end, &Summary { size, predecessors, successors }) in summaries.iter().enumerate().skip(start) {
        let Some(size) = size.filter(|size| total + size <= LARGEST_PIECE) else { break };
        total += size;
        if end > start {
            if predecessors.first < start {
                break;
            }
            farthest = farthest.max(predecessors.last);
        }
        let exit = order[end].terminator();
        let jumps_out =
            exit.is(Opcode::LLVMBr) && !exit.is_conditional() && !(start..=end).contains(&successors.first);
        if jumps_out && farthest <= end && total >= SMALLEST_PIECE {
            best = Some(end);
        }
        if successors.first <= start {
            break;
        }
        farthest = farthest.max(successors.last);
    }
    best
}

struct Piece {
    function: Value,
    call: Value,
}

struct Cutter {
    module: Module,
    function: Value,
    frame: Value,
    /// The offset of each value that has a slot.
    slots: FxHashMap<Value, u64>,
    size: u64,
}

impl Cutter {
    fn new(module: Module, function: Value) -> Cutter {
        let first = function.instructions().next().expect("it has a body");
        let frame = Builder::before(module, first).alloca(module.int(8));
        Cutter { module, function, frame, slots: FxHashMap::default(), size: 0 }
    }

    /// Leaves the first block with only a call and a jump. Values do not follow yet.
    fn move_out(&mut self, run: &[Block]) -> Piece {
        let (module, ty) = (self.module, self.module.void().function(&[self.frame.ty()]));
        let function =
            module.add_function(&format!("{}.piece", self.function.name()), ty, Linkage::LLVMInternalLinkage);
        function.inherit(self.function);
        function.attributes().add(&["noinline"]);
        function.parameter_attributes(0).add(&["noalias"]);

        let (stub, exit) = (run[0], run[run.len() - 1].terminator());
        let after = exit.split_before();
        let first = stub.first().expect("a block has an end").split_before();
        let blocks = [&[first], &run[1..]].concat();
        let start = blocks.iter().flat_map(|block| block.instructions()).find_map(Value::location);
        if let Some(start) = start {
            function.describe(start.with_callers().last().unwrap_or(start));
        }
        stub.terminator().set_successor(0, after);
        let builder = Builder::before(module, stub.terminator());
        builder.locate(self.function.relocate(None));
        let call = builder.call(function, &[self.frame]);

        for &block in &blocks {
            function.take_block(block);
        }
        let last = blocks[blocks.len() - 1];
        last.terminator().erase();
        Builder::at_end(module, last).ret(None);
        for instruction in function.instructions() {
            instruction.set_location(function.relocate(instruction.location()));
        }
        Piece { function, call }
    }

    fn address(&self, builder: &Builder, offset: u64) -> Value {
        let function = builder.block().function();
        builder.offset(if function == self.function { self.frame } else { function.parameter(0) }, offset)
    }

    fn align(&self, ty: Type) -> u64 {
        self.module.align_of(ty).min(16)
    }

    /// The first request for a slot has the value stored there.
    fn slot_of(&mut self, value: Value) -> u64 {
        if let Some(&known) = self.slots.get(&value) {
            return known;
        }
        let offset = self.size.next_multiple_of(self.align(value.ty()));
        self.size = offset + self.module.size_of(value.ty());
        let next = if !value.is_instruction() {
            self.frame.next().expect("it ends no block")
        } else if value.is_call() {
            value.continuation()
        } else {
            value.next().expect("it ends no block")
        };
        let next = std::iter::successors(Some(next), |it| it.next())
            .find(|&it| !must_come_first(it))
            .expect("a block has an end");
        let builder = Builder::before(self.module, next);
        builder.store(value, self.address(&builder, offset)).set_align(self.align(value.ty()) as u32);
        *self.slots.entry(value).or_insert(offset)
    }

    fn load_before(&mut self, next: Value, value: Value) -> Value {
        let (offset, builder) = (self.slot_of(value), Builder::before(self.module, next));
        let load = builder.load(value.ty(), self.address(&builder, offset));
        load.set_align(self.align(value.ty()) as u32);
        load
    }

    /// Makes each use of a value from another function load that value's slot.
    fn pass_through_frame(mut self, pieces: &[Piece]) {
        let parameters: FxHashSet<Value> = self.function.parameters().collect();
        let whole = self.function;
        let owner = |value: Value| {
            if value.is_instruction() {
                Some(value.block().function())
            } else {
                parameters.contains(&value).then_some(whole)
            }
        };
        let calls: FxHashMap<Value, Value> =
            pieces.iter().map(|piece| (piece.function, piece.call)).collect();
        for function in pieces.iter().map(|piece| piece.function).chain([whole]) {
            let mut loaded: FxHashMap<Value, Value> = FxHashMap::default();
            for user in function.instructions().collect::<Vec<_>>() {
                for (index, value) in (0..).zip(user.operands().collect::<Vec<_>>()) {
                    let Some(source) = owner(value).filter(|&source| source != function) else { continue };
                    // A piece reads a value just before it first needs it, if that place dominates the rest.
                    let next = || {
                        if function == whole {
                            calls[&source].next().expect("a jump follows")
                        } else if Some(user.block()) == function.first_block() {
                            user
                        } else {
                            function.first_block().expect("it has a body").terminator()
                        }
                    };
                    let load = loaded.get(&value).copied().unwrap_or_else(|| self.load_before(next(), value));
                    user.set_operand(index, *loaded.entry(value).or_insert(load));
                }
            }
        }
        self.frame.set_operand(0, self.module.word(self.size));
        self.frame.set_align(16);
    }
}
