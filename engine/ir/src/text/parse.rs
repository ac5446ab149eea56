//! Reads the text form. A first pass declares all names, so that a line may use what a later one defines.

use super::cursor::{Cursor, Parsed};
use super::from_ron;
use super::mnemonic::parse_op;
use super::types::parse_type;
use crate::{
    Address, Block, Constant, Function, FunctionId, Global, GlobalId, Handle, Index, Inst, Linear, Op,
    Program, Signature, Source, SourceType, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;
use std::borrow::Borrow;
use std::hash::Hash;
use std::rc::Rc;
use std::str::FromStr;

#[derive(Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub problem: String,
}

impl FromStr for Program {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Program, ParseError> {
        let mut declarations = Declarations::default();
        for (line, text) in (1..).zip(text.lines()) {
            declarations.line(Cursor::new(text), line).map_err(|problem| ParseError { line, problem })?;
        }
        let Declarations { mut program, globals, functions, bodies } = declarations;
        for (function, body) in program.functions.values_mut().zip(&bodies) {
            for statement in &body.statements {
                let (line, location) = (statement.line, Handle::from_u32(statement.line as u32));
                let mut parser =
                    Parser { function, body, globals: &globals, functions: &functions, location };
                parser.statement(statement).map_err(|problem| ParseError { line, problem })?;
            }
        }
        Ok(program)
    }
}

#[derive(Default)]
struct Declarations<'t> {
    program: Program,
    globals: FxHashMap<String, GlobalId>,
    functions: FxHashMap<String, FunctionId>,
    bodies: Vec<Body<'t>>,
}

#[derive(Default)]
struct Body<'t> {
    values: FxHashMap<&'t str, Value>,
    blocks: FxHashMap<&'t str, Block>,
    latest_block: Option<Block>,
    statements: Vec<Statement<'t>>,
}

/// An instruction or a terminator, of which only the result has been read.
struct Statement<'t> {
    line: usize,
    block: Option<Block>,
    result: Option<Value>,
    rest: Cursor<'t>,
}

fn declare<K: Hash + Eq + Borrow<str>, V>(names: &mut FxHashMap<K, V>, name: K, item: V) -> Parsed<()> {
    if names.contains_key(name.borrow()) {
        return Err(format!("`{}` is defined twice", name.borrow()));
    }
    names.insert(name, item);
    Ok(())
}

fn look_up<K: Hash + Eq + Borrow<str>, V: Copy>(
    names: &FxHashMap<K, V>,
    name: &str,
    what: &str,
) -> Parsed<V> {
    names.get(name).copied().ok_or_else(|| format!("there is no {what} `{name}`"))
}

fn attributes<T: serde::de::DeserializeOwned>(cursor: &mut Cursor) -> Parsed<T> {
    let fields = cursor.fields()?;
    finish(cursor)?;
    from_ron(if fields.is_empty() { "()" } else { fields })
}

fn source_type(cursor: &mut Cursor) -> Parsed<Option<SourceType>> {
    if !cursor.eat("as") {
        return Ok(None);
    }
    let (strict, scalar) = (cursor.eat("strict"), parse_type(cursor)?);
    let pointee = if cursor.eat("to") { Some(parse_type(cursor)?) } else { None };
    Ok(Some(SourceType { scalar, pointee, strict }))
}

fn finish(cursor: &Cursor) -> Parsed<()> {
    if cursor.is_at_end() { Ok(()) } else { cursor.expected("the end of the line") }
}

impl<'t> Declarations<'t> {
    fn line(&mut self, mut cursor: Cursor<'t>, line: usize) -> Parsed<()> {
        let handle = Handle::from_u32(line as u32);
        if cursor.is_at_end() {
            return Ok(());
        } else if cursor.eat("global") {
            return self.global(&mut cursor, handle);
        } else if cursor.eat("function") {
            return self.function(&mut cursor, handle);
        }
        let (Some(function), Some(body)) =
            (self.program.functions.values_mut().last(), self.bodies.last_mut())
        else {
            return cursor.expected("`function` or `global`");
        };
        let mut statement = Statement { line, block: body.latest_block, result: None, rest: cursor };
        let name = cursor.name()?;
        if cursor.eat(":") {
            if cursor.is_at_end() {
                let block = if body.blocks.is_empty() { function.entry } else { function.add_block() };
                body.latest_block = Some(block);
                return declare(&mut body.blocks, name, block);
            }
            let result = function.constant(Constant::Undefined, parse_type(&mut cursor)?);
            declare(&mut body.values, name, result)?;
            cursor.expect("=")?;
            (statement.result, statement.rest) = (Some(result), cursor);
        }
        body.statements.push(statement);
        Ok(())
    }

    fn global(&mut self, cursor: &mut Cursor, handle: Handle) -> Parsed<()> {
        let name = cursor.symbol()?;
        cursor.expect(":")?;
        let global = Global { name: name.clone(), ty: parse_type(cursor)?, handle, ..attributes(cursor)? };
        declare(&mut self.globals, name, self.program.globals.push(global))
    }

    fn function(&mut self, cursor: &mut Cursor<'t>, handle: Handle) -> Parsed<()> {
        let name = cursor.symbol()?;
        cursor.expect("(")?;
        let parameter = |cursor: &mut Cursor<'t>| {
            let name = cursor.name()?;
            cursor.expect(":")?;
            Ok((name, parse_type(cursor)?))
        };
        let parameters = if cursor.starts_with(")") { Vec::new() } else { cursor.list(parameter)? };
        cursor.expect(")")?;
        let results = if cursor.eat("->") { cursor.list(parse_type)? } else { Vec::new() };
        let signature =
            Signature { name: name.clone(), results, origin: Some(handle), ..attributes(cursor)? };
        let (mut function, mut body) = (Function::new(signature), Body::default());
        for (name, ty) in parameters {
            declare(&mut body.values, name, function.add_parameter(ty))?;
        }
        self.bodies.push(body);
        declare(&mut self.functions, name, self.program.functions.push(function))
    }
}

struct Parser<'p> {
    function: &'p mut Function,
    body: &'p Body<'p>,
    globals: &'p FxHashMap<String, GlobalId>,
    functions: &'p FxHashMap<String, FunctionId>,
    location: Handle,
}

impl Parser<'_> {
    fn statement(&mut self, statement: &Statement) -> Parsed<()> {
        let cursor = &mut { statement.rest };
        let block = statement.block.ok_or("this stands before the first label");
        let name = cursor.name()?;
        if let Some(terminator) = self.terminator(name, cursor)? {
            let block = &mut self.function.blocks[block?];
            if block.location.replace(self.location).is_some() || statement.result.is_some() {
                return Err("a block has one terminator, which yields nothing".to_owned());
            }
            block.terminator = terminator;
            return finish(cursor);
        }
        let (op, args) = self.operation(name, cursor)?;
        let value =
            statement.result.unwrap_or_else(|| self.function.constant(Constant::Undefined, Type::Void));
        let mut inst = Inst::new(op, self.function[value].ty.clone(), &args);
        inst.source = Source { origin: Some(self.location), location: Some(self.location), may_wrap: false };
        let natural = self.function.accessed_type(&inst).stride() as u32;
        if let Op::Load(access) | Op::Store(access) = &mut inst.op {
            access.align = if access.align == 0 { natural } else { access.align };
            access.source = source_type(cursor)?.map(Rc::new);
        }
        if cursor.eat("with") {
            inst.effects = attributes(cursor)?;
        }
        if !inst.op.is_floating() {
            self.function.blocks[block?].insts.push(value);
        }
        self.function[value] = inst;
        finish(cursor)
    }

    fn operation(&mut self, name: &str, cursor: &mut Cursor) -> Parsed<(Op, Vec<Value>)> {
        let op = match name {
            "address" => return self.address(cursor),
            "phi" | "linear.phi" => {
                let (blocks, args) = cursor.list(|cursor| self.incoming(cursor))?.into_iter().unzip();
                return Ok((
                    if name == "phi" { Op::Phi(blocks) } else { Op::Linear(Linear::Phi(blocks)) },
                    args,
                ));
            }
            "repeats" => {
                let header = self.block(cursor)?;
                cursor.expect(",")?;
                Op::Repeats(header)
            }
            "call" => Op::Call(look_up(self.functions, &cursor.symbol()?, "function")?),
            "linear.replay" => {
                Op::Linear(Linear::Replay(look_up(self.functions, &cursor.symbol()?, "function")?))
            }
            "constant" | "parameter" => return Err(format!("a {name} is written as an operand")),
            _ => parse_op(name, cursor)?,
        };
        Ok((op, self.operands(cursor, "with")?))
    }

    fn incoming(&mut self, cursor: &mut Cursor) -> Parsed<(Block, Value)> {
        cursor.expect("[")?;
        let block = self.block(cursor)?;
        cursor.expect(":")?;
        let value = self.operand(cursor)?;
        cursor.expect("]")?;
        Ok((block, value))
    }

    fn address(&mut self, cursor: &mut Cursor) -> Parsed<(Op, Vec<Value>)> {
        let (mut address, mut args) = (Address::default(), vec![self.operand(cursor)?]);
        while cursor.eat("+") {
            let mut ahead = *cursor;
            if let Ok(offset) = ahead.number::<i64>()
                && !ahead.starts_with("*")
                && !ahead.starts_with(":")
            {
                (address.offset, *cursor) = (address.offset.wrapping_add(offset), ahead);
                continue;
            }
            let operand = args.len() as u32;
            args.push(self.operand(cursor)?);
            cursor.expect("*")?;
            let mut term =
                Index { operand, scale: cursor.number()?, least: i64::MIN, most: i64::MAX, multiple: 1 };
            if cursor.eat("in") {
                term.least = if cursor.starts_with_number() { cursor.number()? } else { i64::MIN };
                cursor.expect("..=")?;
                term.most = if cursor.starts_with_number() { cursor.number()? } else { i64::MAX };
            }
            if cursor.eat("by") {
                term.multiple = cursor.number()?;
            }
            address.terms.push(term);
        }
        if cursor.eat("of") {
            address.record = Some(parse_type(cursor)?);
        }
        Ok((Op::Address(Rc::new(address)), args))
    }

    /// Absent if the name is not a terminator's.
    fn terminator(&mut self, name: &str, cursor: &mut Cursor) -> Parsed<Option<Terminator>> {
        Ok(Some(match name {
            "jump" => Terminator::Jump(self.block(cursor)?),
            "branch" => {
                Terminator::Branch(self.operand(cursor)?, self.next_block(cursor)?, self.next_block(cursor)?)
            }
            "switch" => {
                let (value, default, mut cases) =
                    (self.operand(cursor)?, self.next_block(cursor)?, Vec::new());
                while cursor.eat(",") {
                    let number = cursor.number()?;
                    cursor.expect(":")?;
                    cases.push((number, self.block(cursor)?));
                }
                Terminator::Switch { value, cases, default }
            }
            "return" => {
                let values = self.operands(cursor, "rethrow")?;
                let rethrow = if cursor.eat("rethrow") { Some(self.operands(cursor, "with")?) } else { None };
                let rethrow = rethrow.map(<[Value; 2]>::try_from).transpose();
                Terminator::Return {
                    values,
                    rethrow: rethrow.or(Err("`rethrow` takes a flag and an exception"))?,
                }
            }
            "unwind" => Terminator::Unwind(self.operand(cursor)?),
            "unreachable" => Terminator::Unreachable,
            _ => return Ok(None),
        }))
    }

    fn block(&self, cursor: &mut Cursor) -> Parsed<Block> {
        look_up(&self.body.blocks, cursor.name()?, "block")
    }

    fn next_block(&self, cursor: &mut Cursor) -> Parsed<Block> {
        cursor.expect(",")?;
        self.block(cursor)
    }

    /// Any number of them, up to the keyword.
    fn operands(&mut self, cursor: &mut Cursor, keyword: &str) -> Parsed<Vec<Value>> {
        if cursor.is_at_end() || cursor.clone().eat(keyword) {
            return Ok(Vec::new());
        }
        cursor.list(|cursor| self.operand(cursor))
    }

    fn operand(&mut self, cursor: &mut Cursor) -> Parsed<Value> {
        let Some((constant, usual)) = self.constant(cursor)? else {
            return look_up(&self.body.values, cursor.name()?, "value");
        };
        let ty = if cursor.eat(":") { parse_type(cursor)? } else { usual };
        let constant = match (constant, ty.element()) {
            (Constant::Int(number), &Type::Int(bits @ ..128)) => Constant::Int(number & ((1 << bits) - 1)),
            (constant, _) => constant,
        };
        Ok(self.function.constant(constant, ty))
    }

    /// The constant that comes next, if any does, with its usual type.
    fn constant(&self, cursor: &mut Cursor) -> Parsed<Option<(Constant, Type)>> {
        let keywords = [
            ("null", Constant::Zero, Type::POINTER),
            ("zero", Constant::Zero, Type::WORD),
            ("undefined", Constant::Undefined, Type::WORD),
            ("true", Constant::Int(1), Type::BOOL),
            ("false", Constant::Int(0), Type::BOOL),
            ("inf", Constant::Float(f64::INFINITY), Type::DOUBLE),
            ("NaN", Constant::Float(f64::NAN), Type::DOUBLE),
        ];
        if let Some((_, constant, ty)) = keywords.into_iter().find(|row| cursor.eat(row.0)) {
            return Ok(Some((constant, ty)));
        }
        Ok(Some(if cursor.starts_with("@") {
            (Constant::Global(look_up(self.globals, &cursor.symbol()?, "global")?), Type::POINTER)
        } else if cursor.starts_with("\"") {
            (Constant::Message(cursor.string()?), Type::POINTER)
        } else if cursor.eat("host") {
            let fields = cursor.fields()?;
            let without_bytes = from_ron(fields).map(|(handle,)| (handle, Some(Vec::new())));
            let (handle, bytes) = without_bytes.or_else(|_| from_ron(fields))?;
            (Constant::Foreign(handle, bytes), Type::POINTER)
        } else if !cursor.starts_with_number() {
            return Ok(None);
        } else if cursor.clone().number::<i128>().is_ok() {
            (Constant::Int(cursor.number::<i128>()? as u128), Type::WORD)
        } else {
            (Constant::Float(cursor.number()?), Type::DOUBLE)
        }))
    }
}
