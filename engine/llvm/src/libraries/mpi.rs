//! MPI. Its rules are in `engine/runtime/c/libraries/mpi/`.

use super::{Routine, boxed};
use crate::binding::{Builder, Module, Opcode, Value};
use crate::effects::mpi::Function;
use crate::inspect::trace::object_of;
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_runtime::abi::Spelling;

const BITCODE: &[u8] = enzyme_cc_runtime::MPI;

/// Besides the usual letters, `t` is the datatype of the buffers before it, and `n` their count if no rank multiplies
/// that. What may be used in place is also read. The calls here have a twin that starts with `I`, and takes a request.
const WITH_TWINS: [(&str, &str); 21] = [
    ("bcast", "unt ii"),
    ("gather", "rnt uit ii"),
    ("gatherv", "rnt uiit ii"),
    ("scatter", "rit wnt ii"),
    ("scatterv", "riit wnt ii"),
    ("allgather", "rnt uit i"),
    ("allgatherv", "rnt uiit i"),
    ("alltoall", "rit uit i"),
    ("alltoallv", "riit uiit i"),
    ("alltoallw", "riii uiii i"),
    ("neighbor_allgather", "rnt wit i"),
    ("neighbor_allgatherv", "rnt wiit i"),
    ("neighbor_alltoall", "rit wit i"),
    ("neighbor_alltoallv", "riit wiit i"),
    ("neighbor_alltoallw", "riii wiii i"),
    ("reduce", "runt iii"),
    ("allreduce", "runt ii"),
    ("reduce_scatter", "ruit ii"),
    ("reduce_scatter_block", "ruit ii"),
    ("scan", "runt ii"),
    ("exscan", "runt ii"),
];

const OTHERS: [(&str, &str); 17] = [
    ("send rsend ssend bsend", "rnt iii"),
    ("isend irsend issend ibsend send_init rsend_init ssend_init bsend_init", "rnt iii o"),
    ("recv irecv recv_init", "wnt iii o"),
    ("mrecv imrecv", "wnt oo"),
    ("sendrecv", "rnt ii wnt iii o"),
    ("sendrecv_replace", "unt ii iii o"),
    ("probe", "iii o"),
    ("iprobe mprobe", "iii oo"),
    ("improbe", "iii ooo"),
    ("start cancel request_free comm_free", "o"),
    ("startall", "i o"),
    ("wait", "oo"),
    ("test", "ooo"),
    ("waitall", "i oo"),
    ("testall waitany", "i ooo"),
    ("testany waitsome testsome", "i oooo"),
    ("get_address", "u o"),
];

fn signature(Function { name, is_fortran }: &Function) -> Option<String> {
    let twin = |name: &str| Some(WITH_TWINS.iter().find(|row| row.0 == name)?.1.to_owned());
    let other = || Some(OTHERS.iter().find(|row| row.0.split(' ').any(|it| it == name))?.1.to_owned());
    let letters = match &**name {
        "pack" => "rnt wioi".into(),
        "unpack" => "rio wnt i".into(),
        _ => twin(name).or_else(other).or_else(|| Some(twin(name.strip_prefix('i')?)? + "o"))?,
    };
    Some(letters.replace(' ', "") + if *is_fortran { "o" } else { "" })
}

pub(super) fn routine(symbol: &str) -> Option<Routine> {
    let function = Function::of(symbol)?;
    Some(Routine {
        letters: signature(&function)?,
        spelling: if function.is_fortran { Spelling::Fortran } else { Spelling::C },
        kind: None,
        is_complex: false,
        has_status: false,
        rule: Some(format!("mpi_{}", function.name)),
        model: None,
        library: None,
        bitcode: BITCODE,
    })
}

/// The integer that an operand is, or that Fortran passes by way of it.
fn constant(operand: Value) -> Option<u128> {
    if operand.is_variable() && operand.is_read_only() {
        return operand.initializer()?.as_int();
    }
    if !operand.is(Opcode::LLVMAlloca) {
        return operand.as_int();
    }
    let is_read = |user: &Value| {
        user.is_call() && super::routine_of(*user).is_some_and(|it| it.only_reads(*user, operand))
    };
    match operand.users().into_iter().filter(|user| !is_read(user)).collect::<Vec<_>>()[..] {
        [store] if store.is(Opcode::LLVMStore) => store.operand(0).as_int(),
        _ => None,
    }
}

impl Routine {
    fn only_reads(&self, call: Value, operand: Value) -> bool {
        call.arguments().zip(self.letters.chars()).all(|(it, letter)| it != operand || "int".contains(letter))
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Elements {
    pub kind: Option<FloatKind>,
    pub are_integers: bool,
    pub size: Option<u64>,
}

/// What a buffer holds, as far as the call shows it. The numbers are Open MPI's in Fortran, and MPICH's.
pub(super) fn elements(call: Value, letters: &str, buffer: usize) -> Elements {
    let own = letters.get(buffer..).and_then(|rest| rest.split_inclusive('t').next()).unwrap_or_default();
    let is_own = |place: &usize| !own[..*place].trim_start_matches(['r', 'w', 'u']).contains(['r', 'w', 'u']);
    let operand = |letter| Some(call.operand((buffer + own.find(letter).filter(is_own)?) as u32));
    let Some(datatype) = operand('t') else { return Elements::default() };
    let (kind, size) = match (datatype.name().strip_prefix("ompi_mpi_"), constant(datatype)) {
        (Some("float"), _) | (_, Some(13 | 14 | 0x4c00_040a | 0x4c00_041c | 0x4c00_0427)) => {
            (Some(FloatKind::Single), 4)
        }
        (Some("double"), _) | (_, Some(15 | 17 | 0x4c00_080b | 0x4c00_081f | 0x4c00_0829)) => {
            (Some(FloatKind::Double), 8)
        }
        (Some("int" | "unsigned"), _)
        | (_, Some(6 | 7 | 10 | 0x4c00_0405 | 0x4c00_0406 | 0x4c00_041b | 0x4c00_041d)) => (None, 4),
        (Some("long" | "unsigned_long" | "long_long_int"), _) | (_, Some(11 | 0x4c00_0807..=0x4c00_0809)) => {
            (None, 8)
        }
        _ => return Elements::default(),
    };
    let count = operand('n').and_then(constant);
    Elements { kind, are_integers: kind.is_none(), size: count.map(|count| size * count as u64) }
}

fn is_bottom(module: Module, operand: Value) -> bool {
    let (object, offset) = object_of(module, operand);
    operand == operand.ty().zero()
        || (offset == Some(0) && ["mpi_fortran_bottom_", "mpipriv1_"].contains(&&*object.name()))
}

/// MPI remembers the buffers of persistent requests, and the addresses that go into datatypes. So that the analyses see
/// this, such a pointer is stored in a variable, and a call that may use one gets that variable's value as a last buffer.
pub(super) fn show_remembered_memory(module: Module, function: Value) {
    for call in function.calls() {
        let Some(callee) = call.called_function().filter(|callee| callee.is_declaration()) else { continue };
        let Some(routine) = super::routine_of(call).filter(|routine| routine.kind.is_none()) else {
            continue;
        };
        let name = Function::of(&callee.name()).expect("it is MPI's").name;
        let pointer = module.pointer(0);
        let variable = |name: &str| {
            let name = format!("{PREFIX}mpi.{name}");
            module.variable(&name).unwrap_or_else(|| module.add_variable(&name, pointer))
        };
        let is_at_bottom =
            |(operand, letter): (Value, char)| "rwu".contains(letter) && is_bottom(module, operand);
        let has_datatype = |index: usize| elements(call, &routine.letters, index).size.is_none();
        let mut buffers = call.arguments().zip(routine.letters.chars()).enumerate();
        let used = match &*name {
            "start" | "startall" => Some("buffers"),
            _ => buffers.any(|(index, it)| is_at_bottom(it) && has_datatype(index)).then_some("addresses"),
        };
        let call = if used.is_some() { call.without_unwinding() } else { call };
        let builder = Builder::before(module, call);
        let recalled = used.map(|used| builder.load(pointer, variable(used)));
        if name.ends_with("_init") || name == "get_address" {
            builder.store(
                recalled.unwrap_or(call.operand(0)),
                variable(if name == "get_address" { "addresses" } else { "buffers" }),
            );
        }
        if let Some(recalled) = recalled {
            let operands: Vec<Value> = call.arguments().chain([recalled]).collect();
            call.erase_in_favour_of(builder.call(boxed(module, call, &operands), &operands));
        }
    }
}
