//! The text form of the IR. Operations, types and exits are written in RON.
//!
//! ```text
//! function (name:"square",...)
//!   v0 = Parameter(0) | Float(Double) |
//! b0:
//!   v1 = Math(fmul) | Float(Double) | v0 v0
//!   exit Return(values:[1],rethrow:None)
//! ```

use super::*;
use cranelift_entity::EntitySet;
use std::fmt::{self, Display, Formatter};

fn ron(item: &impl serde::Serialize) -> Result<String, fmt::Error> {
    ron::to_string(item).map_err(|_| fmt::Error)
}

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for global in self.globals.values() {
            writeln!(out, "global {}", ron(global)?)?;
        }
        self.functions.values().try_for_each(|function| function.fmt(out))
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "function {}", ron(&self.signature)?)?;
        let blocks = self.reachable_blocks();
        let mut used = EntitySet::new();
        for block in blocks.iter().map(|&block| &self.blocks[block]) {
            let operands = block.insts.iter().flat_map(|&value| self[value].args.iter().copied());
            used.extend(operands.chain(block.terminator.operands()));
        }
        for value in used.iter().filter(|&value| self[value].op.is_floating()) {
            print_instruction(out, value, &self[value])?;
        }
        for block in blocks {
            writeln!(out, "{block}:")?;
            for &value in &self.blocks[block].insts {
                print_instruction(out, value, &self[value])?;
            }
            writeln!(out, "  exit {}", ron(&self.blocks[block].terminator)?)?;
        }
        Ok(())
    }
}

fn print_instruction(out: &mut Formatter, value: Value, inst: &Inst) -> fmt::Result {
    write!(out, "  {value} = {} | {} |", ron(&inst.op)?, ron(&inst.ty)?)?;
    inst.args.iter().try_for_each(|arg| write!(out, " {arg}"))?;
    if let Some(origin) = inst.source.origin {
        write!(out, " {origin}")?;
    }
    writeln!(out)
}
