//! Loads and stores.

use super::*;
use crate::memory::{Content, Trust};

const NO_SHADOW: &str = "an active value is stored through a pointer that has no shadow; \
                         give that memory a zeroed shadow of its own";

const POINTER_IN_FLOAT: &str = "a pointer has been kept in a floating-point variable, and has lost its shadow; \
                                keep it in a pointer, an integer or a union";
const POINTER_MEETS_SEED: &str = "a pointer is stored where the caller's memory also holds an active value; \
                                  give the two separate places";

/// Set in an address, it tells the support routines to look a borrowed shadow up.
const BORROWED: u64 = 1 << 62;
/// The bits between say for which direction.
const ADDRESS_BITS: u64 = 48;

/// A shadow is only as aligned as its scalars, whatever the primal is.
fn shadow_align(access: &Access, part: &Part) -> u32 {
    let natural = part.ty.element().stride().min(8) as u32;
    natural.min(access.align).min(1 << part.offset.trailing_zeros().min(3))
}

/// A vector may lie across two pages of a borrowed shadow.
fn accessed_parts(parts: &[Part], shadow: Shadow) -> Vec<Part> {
    let lanes = |part: &Part| {
        let (start, content) = (part.offset, part.content);
        part.ty.scalars().into_iter().map(move |(offset, ty)| Part { offset: start + offset, ty, content })
    };
    if shadow.is_borrowed { parts.iter().flat_map(lanes).collect() } else { parts.to_vec() }
}

impl Lineariser<'_> {
    /// Absent if none of the memory has one.
    pub(super) fn shadow_behind(&mut self, pointer: Value) -> Option<Shadow> {
        let has_own = self.analysis.has_shadow(self.site(pointer));
        if !self.analysis.may_borrow(self.site(pointer)) {
            return has_own.then(|| Shadow {
                start: self.shadow(pointer),
                condition: self.shadow_condition(pointer),
                is_borrowed: false,
            });
        }
        let address = self.builder.bits(pointer, Type::WORD);
        let lane = self.lane();
        let lane = self.builder.integer_by(IntegerOp::ShiftLeft, lane, ADDRESS_BITS);
        let mark = self.builder.integer_by(IntegerOp::Or, lane, BORROWED);
        let marked = self.builder.integer(IntegerOp::Or, address, mark);
        let mut start = self.builder.bits(marked, self.builder.ty(pointer));
        if has_own {
            let own = self.shadow(pointer);
            let is_present = self.builder.compare(Predicate::NotEqual, own, pointer);
            start = self.builder.select(is_present, own, start);
        }
        Some(Shadow { start, condition: None, is_borrowed: true })
    }

    /// The shadow that a write goes to, which is checked for if a derivative depends on it.
    pub(super) fn destination(&mut self, write: Value, pointer: Value) -> Option<Shadow> {
        let mut shadow = self.shadow_behind(pointer)?;
        if let Some(present) =
            shadow.condition.take_if(|_| self.analysis.activity.needs_shadow_at_run_time(self.site(write)))
        {
            let absent = self.builder.not(present);
            self.builder.fail_if(absent, NO_SHADOW);
        }
        Some(shadow)
    }

    pub(super) fn address_in(&mut self, shadow: Shadow, offset: i64) -> Value {
        let address = self.builder.offset(shadow.start, offset);
        if shadow.is_borrowed { self.builder.support(Routine::Borrow, &[address]) } else { address }
    }

    /// The shadow of the bytes that an instruction touches. Any two borrowed ones may be the same.
    pub(super) fn shadow_touch(&self, value: Value, shadow: Shadow) -> Touch {
        let touch = self.analysis.regions.in_space(self.primal()[value].touch, Space::Shadow);
        Touch { class: touch.class.filter(|_| !shadow.is_borrowed), ..touch }
    }

    /// Emits a linear operation on the shadow of what an instruction touches.
    pub(super) fn on_shadow(
        &mut self,
        value: Value,
        op: Linear,
        ty: Type,
        args: &[Value],
        shadow: Shadow,
    ) -> Value {
        let args: Operands = args.iter().copied().chain(shadow.condition).collect();
        let access = self.linear(op, ty, &args);
        self.builder.touching(access, Touch { reads: None, writes: None, ..self.shadow_touch(value, shadow) })
    }

    /// The graph does not follow a pointer through a float. Such code is mostly on a way that a union's
    /// tag rules out, so it is no reason to refuse.
    fn stop_if_in_float(&mut self, pointer: Value, accessed: Value) {
        let primal = self.primal();
        let mut source = primal.base(pointer);
        while primal[source].op == Op::Cast(Cast::Bits) {
            source = primal[source].args[0];
        }
        if primal[source].ty.float_kind().is_some()
            && self.analysis.graph.holds_floats(self.analysis.program, self.site(accessed))
        {
            let always = self.builder.int(1, Type::BOOL);
            self.builder.fail_if(always, POINTER_IN_FLOAT);
        }
    }

    pub(super) fn load(&mut self, value: Value, access: &Access) -> Outcome {
        let (analysis, site, inst) = (self.analysis, self.site(value), &self.primal()[value]);
        let pointer = inst.args[0];
        self.stop_if_in_float(pointer, value);
        self.builder.place(value);
        let parts = analysis.active_parts(site);
        let is_wanted = !parts.is_empty() || analysis.has_shadow(site);
        let Some(shadow) = is_wanted.then(|| self.shadow_behind(pointer)).flatten() else { return Ok(()) };
        for part in accessed_parts(&parts, shadow) {
            let is_in_team = analysis.teams.run(self.id)
                && !analysis.request.is_in_team
                && inst.touch.sharing != Sharing::Private;
            let within = match part.content {
                Content::Loose(_) if analysis.is_reverse() && is_in_team => {
                    let tangent = self.shared_piece(access, &part)?;
                    self.tangents[value].push((part, tangent));
                    continue;
                }
                Content::Loose(kind) if analysis.is_reverse() => analysis
                    .graph
                    .floats_around(&analysis.graph.spans(site.with(pointer), inst.ty.size() as i64), kind),
                _ => None,
            };
            let address = self.address_in(shadow, part.offset as i64);
            let op = Linear::Load { align: shadow_align(access, &part), within };
            let tangent = self.on_shadow(value, op, part.ty.clone(), &[address], shadow);
            self.tangents[value].push((part, tangent));
        }
        if shadow.is_borrowed {
            self.tangents[value] = self.tangent_as(value, &parts)?;
        }
        if analysis.has_shadow(site) {
            self.shadows[value] = Some(self.load_shadow_pointer(value, shadow, access));
        }
        Ok(())
    }

    /// Threads cannot add to parts of one adjoint. A member is most likely an integer, so there the program checks.
    fn shared_piece(&mut self, access: &Access, part: &Part) -> Outcome<Value> {
        let reason = Reason::InTeam(crate::refusal::TeamLimit::Pieces);
        if !access.is_of_member() {
            return Err(reason);
        }
        let message = self.builder.message(&format!("{}; {}", reason.message(), reason.remedy()));
        Ok(self.linear(Linear::Unknown, part.ty.clone(), &[message]))
    }

    fn load_shadow_pointer(&mut self, value: Value, shadow: Shadow, access: &Access) -> Value {
        let (analysis, ty) = (self.analysis, &self.primal()[value].ty);
        let mut touch = self.shadow_touch(value, shadow);
        if shadow.is_borrowed
            || analysis.request.is_split
            || analysis.regions.objects(touch.reads).any(|object| self.storage.mixed.contains(object))
        {
            touch.reads = None;
        }
        let address = self.address_in(shadow, 0);
        let mut loaded = self.builder.load(address, ty.clone(), access.align.min(8));
        self.builder.touching(loaded, touch);
        let may_be_number =
            matches!(ty, Type::Int(_)) && analysis.graph.holds_floats(analysis.program, self.site(value));
        if (analysis.may_lack_shadow(self.site(value)) || may_be_number)
            && !ty.is_aggregate()
            && ty.size() >= POINTER_BYTES
        {
            // A null in a shadow says that the primal's pointer leads to constant data, or is none.
            let absent = self.builder.is_zero(loaded);
            loaded = self.builder.select(absent, value, loaded);
        }
        shadow.condition.map_or(loaded, |present| self.builder.select(present, loaded, value))
    }

    pub(super) fn store(&mut self, store: Value, access: &Access) -> Outcome {
        let (value, pointer) = (self.primal()[store].args[0], self.primal()[store].args[1]);
        self.stop_if_in_float(pointer, value);
        let shadow = self.destination(store, pointer);
        // Nothing may come between the two steps of a change of sign, or an outer derivative would miss it.
        let change = signs::changed_in_place(self.analysis, self.site(store));
        if let Some(shadow) = shadow.filter(|_| change.is_none()) {
            if !access.adds {
                self.zero_twin(store, shadow);
            }
            self.store_in_shadow(store, value, shadow, access)?;
        }
        self.builder.place(store);
        shadow.zip(change).into_iter().for_each(|(shadow, change)| self.change_sign(store, shadow, change));
        Ok(())
    }

    fn store_in_shadow(&mut self, store: Value, value: Value, shadow: Shadow, access: &Access) -> Outcome {
        let analysis = self.analysis;
        let is_visible = analysis.writes_callers_shadow(self.site(store));
        let holds_seeds = is_visible && analysis.is_reverse();
        let trust = if holds_seeds { Trust::Layouts } else { Trust::Uses };
        let mut parts =
            accessed_parts(&analysis.graph.parts(analysis.program, self.site(value), trust), shadow);
        parts.retain(|part| !self.primal()[value].ty.is_pointer() || part.content == Content::Pointer);
        let floats: Vec<Part> = parts.iter().filter(|part| part.content.has_tangent()).cloned().collect();
        let tangent = self.tangent_as(value, &floats)?;
        for part in parts {
            let (address, align) = (self.address_in(shadow, part.offset as i64), shadow_align(access, &part));
            let mut condition = shadow.condition;
            let mirrored = match part.content {
                Content::Untyped { input: true } if is_visible => return Err(Reason::UnknownType),
                Content::Plain | Content::Untyped { .. } if !is_visible => continue,
                Content::Float(_) | Content::Loose(_) | Content::Untyped { .. } => {
                    let derivative = self.part_or_zero(&tangent, &part);
                    self.on_shadow(
                        store,
                        if access.adds { Linear::Accumulate { align } } else { Linear::Store { align } },
                        Type::Void,
                        &[derivative, address],
                        shadow,
                    );
                    continue;
                }
                Content::Plain => self.builder.bytes_of(value, part.offset, part.ty.clone()),
                Content::Pointer => {
                    let may_be_float = floats.iter().any(|float| float.overlaps(&part));
                    let may_meet_seeds = |certainly| {
                        analysis.may_meet_seeds(Site { function: self.id, value: store }, certainly)
                    };
                    let can_check = part.ty.size() == POINTER_BYTES
                        && !analysis.request.is_split
                        && !analysis.request.is_nested;
                    if (holds_seeds && may_be_float) || (!can_check && may_meet_seeds(true)) {
                        return Err(Reason::ConflictingTypes);
                    } else if can_check && may_meet_seeds(false) {
                        let (slot, message) = (
                            self.builder.zero_unless(condition, address),
                            self.builder.message(POINTER_MEETS_SEED),
                        );
                        self.builder.support(Routine::Reserve, &[slot, message]);
                    }
                    let [own, mut mirrored] = [value, self.shadow(value)]
                        .map(|whole| self.builder.bytes_of(whole, part.offset, part.ty.clone()));
                    if may_be_float && !analysis.is_reverse() {
                        // Only a pointer with a shadow may replace the tangent that has just been stored.
                        let differs = self.builder.compare(Predicate::NotEqual, own, mirrored);
                        condition = Some(condition.map_or(differs, |present| {
                            self.builder.integer(IntegerOp::And, present, differs)
                        }));
                    } else if !analysis.is_reverse()
                        && !is_visible
                        && matches!(self.primal()[value].ty, Type::Int(_))
                        && (part.ty == Type::WORD || !analysis.has_shadow(self.site(value)))
                    {
                        // It may be a mere integer, whose shadow must not pass for a tangent.
                        let differs = self.builder.compare(Predicate::NotEqual, own, mirrored);
                        mirrored = self.builder.zero_unless(Some(differs), mirrored);
                    }
                    mirrored
                }
            };
            let mirror = self.builder.store(mirrored, address, align, condition);
            self.builder.touching(mirror, self.shadow_touch(store, shadow));
        }
        Ok(())
    }
}
