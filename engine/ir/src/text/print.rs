//! Writes the text form.

use super::cursor::is_name_letter;
use super::mnemonic::mnemonic;
use super::{is_default, to_ron};
use crate::{
    Access, Address, Block, Constant, Function, FunctionId, GlobalId, Inst, Linear, Op, Program, Site,
    Terminator, Type, Value,
};
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use rustc_hash::FxHashSet;
use std::fmt::{self, Display, Formatter};

/// A program, and a comment for each instruction that needs one.
pub struct Annotated<'p>(pub &'p Program, pub &'p dyn Fn(Site) -> Option<String>);

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        Annotated(self, &|_| None).fmt(out)
    }
}

impl Display for Annotated<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Annotated(program, comment) = *self;
        let globals = symbols(program.globals.values().map(|global| &*global.name));
        let functions = symbols(program.functions.values().map(|function| &*function.signature.name));
        for (id, global) in &program.globals {
            writeln!(out, "global {}: {}{}", globals[id], global.ty, attributes(global))?;
        }
        for (id, function) in &program.functions {
            let printer = Printer { function, globals: &globals, functions: &functions };
            printer.function(out, id, comment)?;
        }
        Ok(())
    }
}

/// Copies of one function share its name, so the later ones get a number.
fn symbols<'n, Id: EntityRef>(names: impl Iterator<Item = &'n str>) -> PrimaryMap<Id, String> {
    let mut taken = FxHashSet::default();
    let symbol = |(index, name): (usize, &str)| {
        let mut name = name.to_owned();
        while !taken.insert(name.clone()) {
            name = format!("{name}.{index}");
        }
        let is_plain = !name.is_empty() && name.chars().all(is_name_letter);
        format!("@{}", if is_plain { name } else { to_ron(&name) })
    };
    names.enumerate().map(symbol).collect()
}

/// Each block stands before its successors, except on a way round a loop.
fn reverse_postorder(function: &Function) -> Vec<Block> {
    let successors = |block: Block| function.blocks[block].terminator.successors();
    let (mut order, mut seen) = (Vec::new(), EntitySet::new());
    let mut path = vec![(function.entry, successors(function.entry))];
    seen.insert(function.entry);
    while let Some((block, onward)) = path.last_mut() {
        match onward.pop() {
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

fn source_type(op: &Op) -> String {
    let (Op::Load(Access { source: Some(source), .. }) | Op::Store(Access { source: Some(source), .. })) = op
    else {
        return String::new();
    };
    let pointee = source.pointee.as_ref().map(|pointee| format!(" to {pointee}")).unwrap_or_default();
    format!(" as {}{}{pointee}", if source.strict { "strict " } else { "" }, source.scalar)
}

fn attributes(item: &impl serde::Serialize) -> String {
    let text = to_ron(item);
    if text == "()" { String::new() } else { format!(" {text}") }
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

struct Printer<'p> {
    function: &'p Function,
    globals: &'p PrimaryMap<GlobalId, String>,
    functions: &'p PrimaryMap<FunctionId, String>,
}

impl Printer<'_> {
    fn function(
        &self,
        out: &mut Formatter,
        id: FunctionId,
        comment: &dyn Fn(Site) -> Option<String>,
    ) -> fmt::Result {
        let (function, signature) = (self.function, &self.function.signature);
        let parameters = signature.parameters.iter().enumerate().map(|(index, ty)| format!("p{index}: {ty}"));
        write!(out, "\nfunction {}({})", self.functions[id], listed(parameters))?;
        if !signature.results.is_empty() {
            write!(out, " -> {}", listed(signature.results.iter().map(Type::to_string)))?;
        }
        writeln!(out, "{}", attributes(signature))?;

        let blocks = reverse_postorder(function);
        let mut used = EntitySet::new();
        for block in blocks.iter().map(|&block| &function.blocks[block]) {
            used.extend(block.insts.iter().flat_map(|&value| function[value].args.iter().copied()));
            used.extend(block.terminator.operands());
        }
        let line = |out: &mut Formatter, value: Value| {
            let inst = &function[value];
            write!(out, "  ")?;
            if inst.ty != Type::Void || used.contains(value) {
                write!(out, "{value}: {} = ", inst.ty)?;
            }
            write!(out, "{}", self.operation(inst).trim_end())?;
            if !is_default(&inst.effects) {
                write!(out, " with {}", to_ron(&inst.effects))?;
            }
            match comment(Site { function: id, value }) {
                Some(comment) => writeln!(out, "  ; {comment}"),
                None => writeln!(out),
            }
        };
        for variable in used.iter().filter(|&value| matches!(function[value].op, Op::Variable(_))) {
            line(out, variable)?;
        }
        for block in blocks {
            writeln!(out, "{block}:")?;
            for &value in &function.blocks[block].insts {
                line(out, value)?;
            }
            writeln!(out, "  {}", self.terminator(&function.blocks[block].terminator).trim_end())?;
        }
        Ok(())
    }

    fn operation(&self, inst: &Inst) -> String {
        let operands = self.operands(&inst.args);
        let incoming =
            || listed(inst.incoming().map(|(block, value)| format!("[{block}: {}]", self.operand(value))));
        match &inst.op {
            Op::Phi(_) => format!("phi {}", incoming()),
            Op::Linear(Linear::Phi(_)) => format!("linear.phi {}", incoming()),
            Op::Repeats(header) => format!("repeats {header}, {operands}"),
            Op::Call(callee) => format!("call {} {operands}", self.functions[*callee]),
            Op::Linear(Linear::Replay(callee)) => {
                format!("linear.replay {} {operands}", self.functions[*callee])
            }
            Op::Address(address) => self.address(address, &inst.args),
            op => {
                format!("{} {operands}{}", mnemonic(op, self.function.accessed_type(inst)), source_type(op))
            }
        }
    }

    fn address(&self, address: &Address, args: &[Value]) -> String {
        let mut text = format!("address {}", self.operand(args[0]));
        if address.offset != 0 {
            text += &format!(" + {}", address.offset);
        }
        for term in &address.terms {
            text += &format!(" + {} * {}", self.operand(args[term.operand as usize]), term.scale);
            if (term.least, term.most) != (i64::MIN, i64::MAX) {
                let bound =
                    |bound: i64, far: i64| if bound == far { String::new() } else { bound.to_string() };
                text += &format!(" in {}..={}", bound(term.least, i64::MIN), bound(term.most, i64::MAX));
            }
            if term.multiple != 1 {
                text += &format!(" by {}", term.multiple);
            }
        }
        match &address.record {
            Some(record) => format!("{text} of {record}"),
            None => text,
        }
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        match terminator {
            Terminator::Jump(target) => format!("jump {target}"),
            Terminator::Branch(condition, yes, no) => {
                format!("branch {}, {yes}, {no}", self.operand(*condition))
            }
            Terminator::Switch { value, cases, default } => {
                let case = |(number, target): &(u128, Block)| format!(", {number}: {target}");
                format!(
                    "switch {}, {default}{}",
                    self.operand(*value),
                    cases.iter().map(case).collect::<String>()
                )
            }
            Terminator::Return { values, rethrow: None } => format!("return {}", self.operands(values)),
            Terminator::Return { values, rethrow: Some(rethrow) } => {
                format!("return {} rethrow {}", self.operands(values), self.operands(rethrow))
            }
            Terminator::Unwind(exception) => format!("unwind {}", self.operand(*exception)),
            Terminator::Unreachable => "unreachable".to_owned(),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        listed(values.iter().map(|&value| self.operand(value)))
    }

    fn operand(&self, value: Value) -> String {
        let Inst { op, ty, .. } = &self.function[value];
        match op {
            Op::Parameter(index) => format!("p{index}"),
            Op::Constant(constant) => {
                let (text, usual) = self.constant(constant, ty);
                if *ty == usual { text } else { format!("{text}:{ty}") }
            }
            _ => value.to_string(),
        }
    }

    /// The text, and the type that it has unless another is stated.
    fn constant(&self, constant: &Constant, ty: &Type) -> (String, Type) {
        match (constant, ty) {
            (Constant::Zero, Type::Pointer(_)) => ("null".to_owned(), Type::POINTER),
            (Constant::Zero, _) => ("zero".to_owned(), Type::WORD),
            (Constant::Undefined, _) => ("undefined".to_owned(), Type::WORD),
            (Constant::Int(number), &Type::BOOL) => ((*number != 0).to_string(), Type::BOOL),
            (Constant::Int(number), &Type::Int(bits @ ..=128)) => {
                (((*number as i128) << (128 - bits) >> (128 - bits)).to_string(), Type::WORD)
            }
            (Constant::Int(number), _) => ((*number as i128).to_string(), Type::WORD),
            (Constant::Float(number), _) => (format!("{number:?}"), Type::DOUBLE),
            (Constant::Global(global), _) => (self.globals[*global].clone(), Type::POINTER),
            (Constant::Message(text), _) => (to_ron(text), Type::POINTER),
            (Constant::Foreign(handle, Some(bytes)), _) if bytes.is_empty() => {
                (format!("host({})", handle.as_u32()), Type::POINTER)
            }
            (Constant::Foreign(handle, bytes), _) => {
                (format!("host{}", to_ron(&(handle, bytes))), Type::POINTER)
            }
        }
    }
}
