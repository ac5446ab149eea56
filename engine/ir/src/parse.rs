//! Reads the text that `print` writes. Blank lines and lines that start with `;` are skipped.

use super::*;
use cranelift_entity::EntityRef;
use std::str::FromStr;

/// A text may skip so many numbers of values and blocks, and then one for each of its bytes. That keeps a
/// mistyped number from asking for a huge arena.
const SKIPPED: usize = 1 << 12;

#[derive(Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub problem: String,
}

impl FromStr for Program {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Program, ParseError> {
        let mut parser = Parser { program: Program::default(), block: None, room: SKIPPED + text.len() };
        for (index, line) in text.lines().enumerate() {
            parser.line(line.trim()).map_err(|problem| ParseError { line: index + 1, problem })?;
        }
        Ok(parser.program)
    }
}

struct Parser {
    program: Program,
    block: Option<Block>,
    /// How many more values and blocks there may be.
    room: usize,
}

impl Parser {
    fn line(&mut self, line: &str) -> Result<(), String> {
        if line.is_empty() || line.starts_with(';') {
            return Ok(());
        }
        if let Some(global) = line.strip_prefix("global ") {
            self.program.globals.push(ron(global)?);
            return Ok(());
        }
        if let Some(signature) = line.strip_prefix("function ") {
            self.program.functions.push(Function::new(ron(signature)?));
            self.block = None;
            return Ok(());
        }
        let function = self.program.functions.values_mut().last().ok_or("expected `function`")?;
        let mut grow = |named: usize, count: usize| {
            let added = (named + 1).saturating_sub(count);
            self.room = self.room.checked_sub(added).ok_or("the number is too large for so short a text")?;
            Ok::<_, &str>(0..added)
        };
        if let Some(label) = line.strip_suffix(':') {
            let block: Block = entity(label, 'b')?;
            for _ in grow(block.index(), function.blocks.len())? {
                function.add_block();
            }
            if self.block.replace(block).is_none() {
                function.entry = block;
            }
        } else if let Some(exit) = line.strip_prefix("exit ") {
            function.blocks[self.block.ok_or("an exit outside any block")?].terminator = ron(exit)?;
        } else {
            let (value, inst) = instruction(line)?;
            for _ in grow(value.index(), function.values.len())? {
                function.constant(Constant::Undefined, Type::Void);
            }
            if !inst.op.is_floating() {
                function.blocks[self.block.ok_or("an instruction outside any block")?].insts.push(value);
            }
            function[value] = inst;
        }
        Ok(())
    }
}

fn instruction(line: &str) -> Result<(Value, Inst), String> {
    let malformed = "expected `value = operation | type | operands`";
    let (name, rest) = line.split_once(" = ").ok_or(malformed)?;
    let (rest, operands) = rest.rsplit_once('|').ok_or(malformed)?;
    let (op, ty) = rest.rsplit_once('|').ok_or(malformed)?;
    let mut inst = Inst::new(ron(op)?, ron(ty)?, &[]);
    for word in operands.split_whitespace() {
        if word.starts_with('h') {
            inst.source.origin = Some(entity(word, 'h')?);
        } else {
            inst.args.push(entity(word, 'v')?);
        }
    }
    Ok((entity(name, 'v')?, inst))
}

fn entity<E: EntityRef>(word: &str, prefix: char) -> Result<E, String> {
    let number = word.strip_prefix(prefix).and_then(|digits| digits.parse().ok());
    let number = number.filter(|&number| number < u32::MAX as usize);
    number.map(E::new).ok_or_else(|| format!("expected `{prefix}` and a number, found `{word}`"))
}

fn ron<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    ron::from_str(text).map_err(|error| error.code.to_string())
}
