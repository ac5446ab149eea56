//! Reads a view's callbacks, and puts each behind an *adapter*: a function with the view's own types, in which the
//! callback and all that it calls are inlined.

use super::{DEEPEST, Obstacle, Resolver, as_token};
use crate::binding::{Builder, IntPredicate, Linkage, Opcode, Type, Value};
use crate::inspect::trace::{is_unsigned, source_of};
use enzyme_cc_ad::sparse::ViewKind;

/// An adapter that has grown to this many instructions is too large to be a unit's or a sink's.
const LARGEST_ADAPTER: usize = 2000;

pub struct View {
    pub kind: ViewKind,
    /// The type that is loaded and stored.
    pub element: Type,
    /// The operands that follow the callbacks.
    pub extras: Vec<Value>,
    /// The adapters take the offset and then the extras. For a store the value comes first. Each is absent if the
    /// callback does not fit, which only matters if it is needed.
    pub load: Option<Value>,
    pub store: Option<Value>,
    /// A function of the extras. If the view is a unit whose loop should be inverted, one call marks its place.
    pub anchor: Value,
    pub token: Option<Value>,
}

/// The token's function, if the call makes a guarded view.
pub fn token_of(call: Value) -> Option<Value> {
    as_token(call.arguments().next()?)
}

/// Whether the value is a constant that may be taken for zero.
pub fn is_zero(value: Value) -> bool {
    value.is_undefined() || value.as_float() == Some(0.0) || (value.is_constant() && value.is_zero())
}

/// Whether the instruction only counts as an effect so that LLVM keeps it in place.
pub fn is_hint(instruction: Value) -> bool {
    let starts = ["llvm.assume", "llvm.lifetime", "llvm.experimental.noalias", "llvm.stack"];
    instruction
        .called_function()
        .is_some_and(|callee| starts.iter().any(|start| callee.name().starts_with(start)))
}

/// A unit and a sink both load a float, in one block without effects.
fn kind_of(load: Value, is_guarded: bool) -> ViewKind {
    let exit = load.first_block().expect("an adapter has a body").terminator();
    let has_effect = |instruction: Value| instruction.has_side_effects() && !is_hint(instruction);
    let is_equality = |instruction: Value| {
        instruction.is(Opcode::LLVMICmp)
            && matches!(instruction.int_predicate(), IntPredicate::LLVMIntEQ | IntPredicate::LLVMIntNE)
    };
    if !load.value_type().result().is_float()
        || !exit.is(Opcode::LLVMRet)
        || load.instructions().any(has_effect)
    {
        ViewKind::Other
    } else if is_zero(exit.operand(0)) {
        ViewKind::Sink { acts_as_memory: is_guarded }
    } else if load.instructions().any(is_equality) {
        ViewKind::Unit
    } else {
        ViewKind::Other
    }
}

impl View {
    pub(super) fn read(resolver: &Resolver, call: Value) -> Result<View, Obstacle> {
        let (module, token) = (resolver.module, token_of(call));
        let operands: Vec<Value> = call.arguments().skip(usize::from(token.is_some())).collect();
        let [load, store, extras @ ..] = &operands[..] else {
            return Err(Obstacle::new(
                call,
                "a view lacks its callbacks",
                "pass the functions that load and store",
            ));
        };
        let (load, store) = (source_of(*load), source_of(*store));
        if !load.is_function() || !store.is_function() || !call.ty().is_pointer() {
            let remedy = "name two functions, and declare the view as a pointer";
            return Err(Obstacle::new(
                call,
                "the callbacks of this view are not known when compiling",
                remedy,
            ));
        }
        let element = load.value_type().result();
        if !(element.is_float() || element.is_integer()) {
            return Err(Obstacle::new(
                call,
                "the callback that loads returns no number",
                "return the element",
            ));
        }
        let types: Vec<Type> = extras.iter().map(|extra| extra.ty()).collect();
        let signature = |result: Type, leading: &[Type]| result.function(&[leading, &types].concat());
        let offset = module.int(64);
        let load = resolver.adapter(call, extras, load, signature(element, &[offset]));
        let store = resolver.adapter(call, extras, store, signature(module.void(), &[element, offset]));
        let anchor =
            module.add_function("enzyme.view", signature(module.void(), &[]), Linkage::LLVMExternalLinkage);
        anchor.attributes().add(&["nounwind", "noduplicate"]);

        let kind = load.map_or(ViewKind::Other, |load| kind_of(load, token.is_some()));
        let view = View { kind, element, extras: extras.to_vec(), load, store, anchor, token };
        // LLVM can then merge the loads from one offset, and drop the unused ones, which would each be a term.
        if let Some(load) = load
            && kind == ViewKind::Unit
            && !view.reads_memory()
        {
            load.attributes().add(&["memory", "nounwind", "willreturn"]);
        }
        Ok(view)
    }

    pub fn anchor_call(&self) -> Option<Value> {
        self.anchor.users().pop()
    }

    /// Whether the callback that loads does.
    pub fn reads_memory(&self) -> bool {
        self.load.is_some_and(|load| load.instructions().any(Value::may_read))
    }
}

/// Whether a callback can be given these types. It may ignore the last ones.
fn accepts(callback: Value, given: &[Type]) -> bool {
    let is_word = |ty: &Type| ty.is_integer() || ty.is_pointer();
    let converts = |(given, wanted): (&Type, &Type)| {
        given == wanted || (given.is_float() && wanted.is_float()) || (is_word(given) && is_word(wanted))
    };
    let wanted = callback.value_type().parameters();
    wanted.len() <= given.len() && given.iter().zip(&wanted).all(converts)
}

impl Resolver<'_> {
    /// The functions that accumulate stay calls.
    fn adapter(&self, view: Value, extras: &[Value], callback: Value, ty: Type) -> Option<Value> {
        if !accepts(callback, &ty.parameters()) {
            return None;
        }
        let (adapter, builder) =
            Builder::function(self.module, "enzyme.callback", ty, view.block().function());
        adapter.attributes().remove(&["nounwind"]);
        adapter.attributes().add(&["alwaysinline"]);
        builder.stand_at(view.location());
        let leading = std::iter::repeat_n(true, ty.parameters().len() - extras.len());
        let signs = leading.chain(extras.iter().map(|&extra| !is_unsigned(extra)));
        let arguments: Vec<Value> = adapter
            .parameters()
            .zip(callback.value_type().parameters())
            .zip(signs)
            .map(|((given, ty), is_signed)| builder.convert(given, ty, is_signed))
            .collect();
        let call = builder.call(callback, &arguments);
        call.take_convention_of(callback);
        builder.ret(if ty.result().is_void() { None } else { Some(call) });
        for _ in 0..DEEPEST {
            if adapter.instructions().nth(LARGEST_ADAPTER).is_some() || !self.inline_all(adapter.calls()) {
                break;
            }
        }
        self.optimise(adapter, "sroa,early-cse,instsimplify,simplifycfg,simplifycfg,adce");
        Some(adapter)
    }
}
