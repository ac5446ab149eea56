//! The runtime's routines, in their simplest form. They share no code with those in C.

use super::arithmetic::{from_float, to_float};
use super::{Memory, Outcome};
use crate::abi::{Action, traits};
use crate::{FloatKind, Looping, POINTER_BYTES, Routine, Type};
use rustc_hash::FxHashMap;

const TAPE_BYTES: u64 = 1 << 16;
const SPARE_SHADOW_BYTES: u64 = 1 << 10;

#[derive(Default)]
pub struct Runtime {
    /// The tape's block, or zero before the first push.
    tape: u64,
    top: u64,
    pub most_tape_bytes: u64,
    global_shadows: u64,
    spare_shadows: FxHashMap<u64, u64>,
    /// The size of each block of the pool, and whether it is a shadow. The idle blocks are listed by the same.
    pooled: FxHashMap<u64, (u64, bool)>,
    idle: FxHashMap<(u64, bool), Vec<u64>>,
    /// What the end of the request does, from the last to the first.
    log: Vec<Deferred>,
    checkpoints: Checkpoints,
}

enum Deferred {
    Free(u64),
    Write(Saved),
}

/// Some bytes, and their address.
type Saved = (u64, Vec<u8>);

/// It keeps one snapshot, and runs the loop from its start for each step that it reverses.
#[derive(Default)]
struct Checkpoints {
    /// Each byte of the state, as it was before it first changed.
    initial: FxHashMap<u64, u8>,
    /// The state as the reverse sweep found it.
    last: Option<FxHashMap<u64, u8>>,
    /// The top of the tape between steps.
    top: u64,
    /// The steps that are still to be reversed.
    steps: u64,
    /// The step that memory is ready for, unless one has just been reversed.
    next: Option<u64>,
}

impl Runtime {
    pub fn close(&mut self, memory: &mut Memory) -> Outcome<()> {
        while let Some(deferred) = self.log.pop() {
            match deferred {
                Deferred::Free(block) => memory.free(block)?,
                Deferred::Write((address, bytes)) => {
                    memory.bytes(address, bytes.len() as u64)?.copy_from_slice(&bytes)
                }
            }
        }
        for block in self.spare_shadows.drain().map(|(_, block)| block).chain([self.tape]) {
            memory.free(block)?;
        }
        (self.tape, self.top) = (0, 0);
        self.pooled.clear();
        self.idle.clear();
        Ok(())
    }

    pub fn call(
        &mut self,
        routine: Routine,
        args: &[u64],
        memory: &mut Memory,
        messages: &[&str],
    ) -> Outcome<u64> {
        match routine {
            Routine::Push | Routine::Scratch => return self.push(args[0], memory),
            Routine::Pop => {
                self.top = self.top.checked_sub(args[0]).ok_or("more is popped than was pushed")?;
                return Ok(self.tape + self.top);
            }
            Routine::Acquire { is_shadow } => return Ok(self.acquire(args[0], is_shadow, memory)),
            Routine::Release => {
                if let Some(&kind) = self.pooled.get(&args[0]) {
                    self.idle.entry(kind).or_default().push(args[0]);
                }
            }
            Routine::Position => return Ok(self.top),
            Routine::Rewind => self.top = args[0],
            Routine::Hide => return Ok(args[0]),
            Routine::Defer => self.log.push(Deferred::Free(args[0])),
            Routine::Redo => {
                self.log.push(Deferred::Write((args[0], memory.bytes(args[0], args[1])?.to_vec())))
            }
            Routine::SetGlobalShadows => self.global_shadows = args[0],
            Routine::GlobalShadow => {
                return Ok(
                    memory.load(self.global_shadows + POINTER_BYTES * args[0], &Type::POINTER)?[0] as u64
                );
            }
            Routine::SpareShadow => {
                return Ok(*self
                    .spare_shadows
                    .entry(args[0])
                    .or_insert_with(|| memory.allocate(SPARE_SHADOW_BYTES, true)));
            }
            Routine::FailIf if args[0] != 0 => {
                return Err(format!("it stops: {}", messages[args[1] as usize - 1]));
            }
            Routine::FailIf | Routine::KeepBranch => {}
            Routine::CopyRuns => {
                let read = |(at, size)| Ok((args[0] + at, memory.bytes(args[1] + at, size)?.to_vec()));
                for (address, bytes) in runs(&args[2..]).map(read).collect::<Outcome<Vec<Saved>>>()? {
                    memory.bytes(address, bytes.len() as u64)?.copy_from_slice(&bytes);
                }
            }
            Routine::ClearRuns => {
                for (at, size) in runs(&args[1..]) {
                    memory.bytes(args[0] + at, size)?.fill(0);
                }
            }
            Routine::FoldRuns(kind) => fold(kind, args, memory)?,
            Routine::Loop(looping) => return self.looping(looping, args, memory),
            other => return Err(format!("cannot run {other:?}")),
        }
        Ok(0)
    }

    /// One loop with checkpoints at a time, which neither allocates nor has effects.
    fn looping(&mut self, looping: Looping, args: &[u64], memory: &mut Memory) -> Outcome<u64> {
        match looping {
            Looping::Open if args[0] & traits::STEADY == 0 => {
                self.checkpoints = Checkpoints { top: self.top, ..Checkpoints::default() };
            }
            Looping::Mark | Looping::TapesMore => {}
            Looping::EndStep => {
                self.checkpoints.steps += 1;
                self.top = self.checkpoints.top;
                return Ok((args[0] == 0).into());
            }
            Looping::Cover => self.checkpoints.cover(args[0], args[1], memory)?,
            Looping::CoverRuns => {
                for (at, size) in runs(&[&args[1..2], &args[3..]].concat()) {
                    self.checkpoints.cover(args[0] + at, size, memory)?;
                }
            }
            Looping::NextAction => {
                self.top = self.checkpoints.top;
                return Ok(self.checkpoints.next_action(memory)? as u64);
            }
            other => return Err(format!("cannot run {other:?}")),
        }
        Ok(0)
    }

    fn acquire(&mut self, size: u64, is_shadow: bool, memory: &mut Memory) -> u64 {
        if let Some(block) = self.idle.entry((size, is_shadow)).or_default().pop() {
            return block;
        }
        let block = memory.allocate(size, is_shadow);
        self.pooled.insert(block, (size, is_shadow));
        self.log.push(Deferred::Free(block));
        block
    }

    fn push(&mut self, size: u64, memory: &mut Memory) -> Outcome<u64> {
        if !size.is_multiple_of(8) || size > TAPE_BYTES - self.top {
            return Err(format!("cannot push {size} bytes"));
        }
        if self.tape == 0 {
            self.tape = memory.allocate(TAPE_BYTES, false);
        }
        self.top += size;
        self.most_tape_bytes = self.most_tape_bytes.max(self.top);
        Ok(self.tape + self.top - size)
    }
}

/// The offset and the size of each run, from a length and the three fields of a `Run`.
fn runs(args: &[u64]) -> impl Iterator<Item = (u64, u64)> + use<> {
    let [length, period, offset, size] = [args[0], args[1], args[2], args[3]];
    (offset..length).step_by(period as usize).map(move |at| (at, size.min(length - at)))
}

/// The transpose of a copy. All adjoints are taken before any is added, since the two arrays may overlap.
fn fold(kind: FloatKind, args: &[u64], memory: &mut Memory) -> Outcome<()> {
    let ty = &Type::Float(kind);
    let mut adjoints = Vec::new();
    for at in runs(&args[2..]).flat_map(|(at, size)| (at..at + size).step_by(kind.stride() as usize)) {
        adjoints.push((args[1] + at, to_float(memory.load(args[0] + at, ty)?[0], ty)?));
        memory.store(args[0] + at, ty, &[0])?;
    }
    for (address, adjoint) in adjoints {
        let sum = to_float(memory.load(address, ty)?[0], ty)? + adjoint;
        memory.store(address, ty, &[from_float(sum, ty)?])?;
    }
    Ok(())
}

impl Checkpoints {
    fn cover(&mut self, start: u64, size: u64, memory: &mut Memory) -> Outcome<()> {
        for (address, byte) in (start..).zip(memory.bytes(start, size)?) {
            self.initial.entry(address).or_insert(*byte);
        }
        Ok(())
    }

    fn next_action(&mut self, memory: &mut Memory) -> Outcome<Action> {
        if self.last.is_none() {
            let read = |&address: &u64| Ok((address, memory.bytes(address, 1)?[0]));
            self.last = Some(self.initial.keys().map(read).collect::<Outcome<_>>()?);
        }
        if self.next.is_none() {
            let state = self.last.as_ref().filter(|_| self.steps == 0).unwrap_or(&self.initial);
            for (&address, &byte) in state {
                memory.bytes(address, 1)?[0] = byte;
            }
        }
        let next = self.next.take().unwrap_or(0);
        if self.steps == 0 {
            Ok(Action::Finish)
        } else if next + 1 < self.steps {
            self.next = Some(next + 1);
            Ok(Action::Advance)
        } else {
            self.steps -= 1;
            Ok(Action::Reverse)
        }
    }
}
