//! A view's callbacks, behind adapters that take the view's own operands, and what can be proved of them.

use super::*;
use crate::binding::Type;
use crate::inspect::annotations::INACTIVE_CALL;
use crate::inspect::trace::{is_unsigned, source_of};

/// A callback that has grown to this size is too large to be a unit's or a sink's.
const LARGEST: usize = 2000;

pub struct View {
    /// The type that is loaded and stored.
    pub element: Type,
    pub extras: Vec<Value>,
    /// These take the offset and then the extras. For a store the value comes first. Each is absent if the
    /// callback does not fit, which only matters if it is needed.
    pub load: Option<Value>,
    pub store: Option<Value>,
    /// A function of the extras, whose one call marks the place of the view.
    pub anchor: Value,
    pub token: Option<Value>,
    pub is_unit: bool,
    pub is_sink: bool,
}

pub fn token_of(call: Value) -> Option<Value> {
    call.arguments().next()?.called_function().filter(|callee| callee.name().starts_with(TOKEN))
}

/// What a function of one block returns.
pub fn only_result(function: Value) -> Option<Value> {
    let exit = function.first_block()?.terminator();
    exit.is(Opcode::LLVMRet).then(|| exit.operands().next()).flatten()
}

pub fn is_zero(value: Value) -> bool {
    value.is_undefined() || value.as_float() == Some(0.0) || (value.is_constant() && value.is_zero())
}

pub fn is_equality(instruction: Value) -> bool {
    use crate::binding::IntPredicate::*;
    instruction.is(Opcode::LLVMICmp) && matches!(instruction.int_predicate(), LLVMIntEQ | LLVMIntNE)
}

/// Those on a way to a return, less the hints to LLVM.
pub fn effects_of(function: Value) -> impl Iterator<Item = Value> {
    let goes_on = |step: &Value| !step.block().terminator().is(Opcode::LLVMUnreachable);
    function.instructions().filter(|&step| step.has_side_effects() && !is_hint(step)).filter(goes_on)
}

pub fn is_hint(instruction: Value) -> bool {
    let starts = ["llvm.assume", "llvm.lifetime", "llvm.experimental.noalias", "llvm.stack"];
    instruction
        .called_function()
        .is_some_and(|callee| starts.iter().any(|start| callee.name().starts_with(start)))
}

impl View {
    pub fn read(resolver: &Resolver, call: Value) -> Result<View, Obstacle> {
        let (module, token) = (resolver.module, token_of(call));
        let operands: Vec<Value> = call.arguments().skip(usize::from(token.is_some())).collect();
        let callbacks: Vec<Value> = operands.iter().take(2).map(|&operand| source_of(operand)).collect();
        let &[load, store] = &callbacks[..] else {
            return obstacle(call, "a view lacks its callbacks", "pass the functions that load and store");
        };
        if !load.is_function() || !store.is_function() || !call.ty().is_pointer() {
            let remedy = "name two functions, and declare the view as a pointer";
            return obstacle(call, "the callbacks of this view are not known when compiling", remedy);
        }
        let (element, extras) = (load.value_type().result(), operands[2..].to_vec());
        if !(element.is_float() || element.is_integer()) {
            return obstacle(call, "the callback that loads returns no number", "return the element");
        }
        let types: Vec<Type> = extras.iter().map(|extra| extra.ty()).collect();
        let offset = module.int(64);
        let [load, store] = [(load, element, &[offset][..]), (store, module.void(), &[element, offset])].map(
            |(callback, result, leading)| {
                resolver.adapter(call, &extras, callback, result.function(&[leading, &types].concat()))
            },
        );
        let result = load
            .filter(|&load| element.is_float() && effects_of(load).next().is_none())
            .and_then(only_result);
        let is_sink = result.is_some_and(is_zero);
        let is_unit = result.is_some() && load.is_some_and(|load| load.instructions().any(is_equality));
        if let Some(load) = load.filter(|&load| is_unit && !load.instructions().any(Value::may_read)) {
            load.attributes().add(&["memory", "nounwind", "willreturn"]);
        }
        let anchor =
            module.add_function("enzyme.view", module.void().function(&types), Linkage::LLVMExternalLinkage);
        anchor.attributes().add(&["nounwind", "noduplicate"]);
        Ok(View { element, extras, load, store, anchor, token, is_unit, is_sink })
    }
}

impl Resolver<'_> {
    /// The callback may ignore the last operands. All that it calls is inlined, but for the functions that accumulate.
    fn adapter(&self, view: Value, extras: &[Value], callback: Value, ty: Type) -> Option<Value> {
        let wanted = callback.value_type().parameters();
        let fits = |(given, wanted): (&Type, &Type)| {
            given == wanted
                || (given.is_float() && wanted.is_float())
                || [given, wanted].iter().all(|ty| ty.is_integer() || ty.is_pointer())
        };
        (wanted.len() <= ty.parameters().len() && ty.parameters().iter().zip(&wanted).all(fits))
            .then_some(())?;
        let (adapter, builder) =
            Builder::function(self.module, "enzyme.callback", ty, view.block().function());
        adapter.attributes().remove(&["nounwind"]);
        adapter.attributes().add(&["alwaysinline"]);
        builder.stand_at(view.location());
        let leading = std::iter::repeat_n(true, ty.parameters().len() - extras.len());
        let signs = leading.chain(extras.iter().map(|&extra| !is_unsigned(extra)));
        let arguments: Vec<Value> = adapter
            .parameters()
            .zip(wanted)
            .zip(signs)
            .map(|((given, ty), is_signed)| builder.convert(given, ty, is_signed))
            .collect();
        let call = builder.call(callback, &arguments);
        call.take_convention_of(callback);
        builder.ret(Some(call).filter(|_| !ty.result().is_void()));
        for _ in 0..DEEPEST {
            if adapter.instructions().nth(LARGEST).is_some() || !self.inline_all(adapter.calls()) {
                break;
            }
        }
        self.optimise(adapter, "sroa,early-cse,instsimplify,simplifycfg,simplifycfg,adce");
        Some(adapter)
    }

    /// Returns whether any of the calls could be inlined. An annotated one stays, for an outer derivative.
    pub(super) fn inline_all(&self, calls: Vec<Value>) -> bool {
        let can_inline = |call: &Value| {
            let callee = call.callee();
            is_direct(*call, callee)
                && !callee.is_declaration()
                && !callee.is_interposable()
                && !self.annotations.is_opaque(callee)
                && call.attributes().string(INACTIVE_CALL).is_none()
                && !self.annotations.accumulators.contains(&callee)
        };
        calls.into_iter().filter(can_inline).filter(|call| call.inline()).count() > 0
    }
}
