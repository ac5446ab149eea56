//! Runs the phases in order. Each reads only the results of earlier ones.

use crate::analysis::classes::{self, Cause, Classes};
use crate::analysis::marks::{Inputs, Marks, is_heeded};
use crate::analysis::stops::{self, Stops};
use crate::analysis::threads;
use crate::analysis::{activity, memory};
use crate::diagnose::refusal::{self, Reason, Refusal};
use crate::diagnose::remarks;
use crate::diagnose::trace::{self, check};
use crate::forward::journal;
use crate::ir::external::{Behaviour, Mark};
use crate::ir::{Handle, Program};
use crate::linearise::widen;
use crate::opt::{guards, loops, prune, relax};
use crate::request::{Mode, Request, Shadows};
use crate::{flow, forward, ir, linearise, marks, reverse};

pub struct Derivative {
    /// Its root takes the original root's parameters, and then their shadows for each direction. If the
    /// request is split, the root only runs the forward sweep, and [`Self::reversal`] the other.
    pub program: Program,
    pub taped: Vec<remarks::Taped>,
    /// The calls through pointers that stop the program if their target is not one that we know.
    pub stops: Vec<Handle>,
    /// All of them only if the request asks.
    pub remarks: Vec<remarks::Remark>,
    /// In a probe: the calls whose accesses it does not tell of.
    pub unseen: Vec<(Handle, ir::external::Behaviour)>,
}

impl Derivative {
    pub fn reversal(&self) -> Option<ir::FunctionId> {
        let mut functions = self.program.functions.iter();
        functions.find(|(_, function)| function.signature.reverses == Some(Program::root())).map(|(id, _)| id)
    }
}

/// Hears the name of each phase as that begins.
pub type Observer<'o> = &'o dyn Fn(&'static str);

pub fn differentiate(
    program: Program,
    request: &Request,
    observer: Observer,
) -> Result<Derivative, Vec<Refusal>> {
    let request = &Request { explains: request.explains || trace::wants_decisions(), ..request.clone() };
    let wants_checkpoints =
        |inst: &ir::Inst| matches!(inst.op.mark(), Some(Mark::Checkpoints | Mark::Budget));
    let is_unmarked =
        is_heeded(Mark::Budget, request) && !program.instructions().any(|it| wants_checkpoints(it.1));
    let Some(budget) = request.tape_budget.filter(|_| is_unmarked && request.kernel.is_none()) else {
        return differentiate_as_marked(program, request, observer);
    };
    let mut marked = program.clone();
    let plain = differentiate_as_marked(program, request, observer)?;
    if !plain.program.instructions().any(|(_, inst)| inst.op == ir::Op::Runtime(ir::Routine::Push)) {
        return Ok(plain);
    }
    let activity = analyse(&mut marked.clone(), request).activity;
    marked.functions.values_mut().for_each(flow::canonicalise);
    let Some(place) = marks::budget::mark_heaviest_loop(&mut marked, &activity, budget) else {
        return Ok(plain);
    };
    let mut derivative = differentiate_as_marked(marked, request, observer)?;
    let text = "the loop tapes most, so `tape-budget` marks it for checkpoints";
    derivative.remarks.push(remarks::Remark::new(place, remarks::Topic::Loop, text));
    Ok(derivative)
}

/// Tries again with fewer demands where that may help.
fn differentiate_as_marked(
    program: Program,
    request: &Request,
    observer: Observer,
) -> Result<Derivative, Vec<Refusal>> {
    let run_phases = |program, request: &Request| run_phases(program, request, observer);
    let needs_shadows = |inst: &ir::Inst| {
        inst.op.mark().is_some_and(Mark::marks_loop)
            || matches!(inst.op.behaviour(), Some(Behaviour::Rule(rule)) if rule.has_pointers)
    };
    let Some(spare) = program.instructions().any(|(_, inst)| needs_shadows(inst)).then(|| program.clone())
    else {
        return run_phases(program, request);
    };
    let is_for_tags = |it: &Refusal| it.reason == Reason::RuleWithoutShadow;
    let without_tags = &Request { shadows: Shadows::Direct, ..request.clone() };
    let (request, refusals) = match run_phases(program, request) {
        // Rules cannot follow tags. Without those, a refusal names what would have needed them.
        Err(refusals) if refusals.iter().any(is_for_tags) => match run_phases(spare.clone(), without_tags) {
            Err(refusals) => (without_tags, refusals),
            made => return made,
        },
        Err(refusals) => (request, refusals),
        made => return made,
    };
    // An unseen destructor makes pointers look foreign, and may overwrite anything that a marked loop reads.
    let is_of_marks = |it: &Refusal| {
        matches!(it.reason, Reason::Checkpoint(_) | Reason::Steady(_) | Reason::StoredInConstant)
    };
    let mut program = spare;
    let stops = stops::stop_while_unwinding(&mut program);
    if stops.is_empty() || !refusals.iter().all(is_of_marks) {
        return Err(refusals);
    }
    let mut derivative = run_phases(program, request)?;
    derivative.stops.extend(stops);
    Ok(derivative)
}

fn run_phases(
    mut program: Program,
    request: &Request,
    observer: Observer,
) -> Result<Derivative, Vec<Refusal>> {
    observer("analysing");
    marks::shape::give_shape(&mut program, request);
    let Findings { graph, regions, aliasing, activity, mut faults, stops } = analyse(&mut program, request);
    let verdict = threads::Threads {
        program: &program,
        request,
        graph: &graph,
        regions: &regions,
        activity: &activity,
    }
    .judge();
    verdict.mark(&mut program);
    check(&program, "analysis");
    // A fence makes all memory look active, so it is reported alone.
    faults = if verdict.faults.is_empty() { faults } else { verdict.faults };
    let journal =
        request.keeps_journal.then_some(journal::Journal { request, graph: &graph, regions: &regions });
    faults.extend(journal.iter().flat_map(|journal| journal.faults(&program)));
    if !faults.is_empty() {
        return Err(refusal::explain(&program, faults));
    }

    let inputs = Inputs {
        program: &program,
        request,
        graph: &graph,
        regions: &regions,
        activity: &activity,
        teams: &verdict.teams,
    };
    let marks = Marks::find(inputs).map_err(|fault| refusal::explain(&program, vec![fault]))?;

    observer("linearising");
    let analysis = linearise::Analysis {
        program: &program,
        request,
        graph: &graph,
        regions: &regions,
        activity: &activity,
        aliasing: &aliasing,
        classes: &Classes::default(),
        flat_axes: verdict.flat_axes,
        teams: &verdict.teams,
        marks: &marks,
    };
    let (mut linear, classes) =
        linearise_with_fewest_tags(analysis).map_err(|faults| refusal::explain(&program, faults))?;
    let analysis = linearise::Analysis { classes: &classes, ..analysis };
    check(&linear.program, "linearisation");
    if request.width > 1 {
        widen::widen(&mut linear, &program, request.width);
        check(&linear.program, "widening");
    }
    prune::prune(&mut linear.program, &graph, &regions);
    check(&linear.program, "pruning");
    let unseen = request.probe.map(|_| analysis.unseen_accesses()).unwrap_or_default();
    let mut remarks =
        if request.explains { linearise::remarks(&analysis, &linear.program) } else { Vec::new() };
    if request.can_relax_rounding() {
        relax::relax(&mut linear.program, request, &graph, &regions);
        check(&linear.program, "relaxation");
    }
    loops::rewrite(&mut linear, request, loops::Stage::BothModes);
    marks::once::guard_effects(&mut linear, &analysis);
    check(&linear.program, "guards of effects");
    remarks.extend(marks::remarks(&analysis));

    observer(if request.mode == Mode::Forward { "expanding tangents" } else { "transposing" });
    let forward: Vec<ir::FunctionId> = program.functions.keys().collect();
    let (mut derivative, taped) = match request.mode {
        Mode::Forward => {
            marks::iterate_tangents(&mut linear, &analysis)
                .map_err(|fault| refusal::explain(&program, vec![fault]))?;
            marks::remove_rest(&mut linear.program, request);
            (forward::expand(linear), Vec::new())
        }
        Mode::Reverse => reverse::transpose(linear, &analysis, &mut remarks)?,
    };
    if let Some(journal) = journal {
        journal.insert(&mut derivative, &forward);
    }
    check(&derivative, "differentiation");
    if request.can_drop_guards() {
        guards::version_blocks(&mut derivative);
        check(&derivative, "guard versioning");
    }
    let faults = threads::unavailable_routines(&derivative, request);
    if !faults.is_empty() {
        return Err(refusal::explain(&derivative, faults));
    }
    remarks.extend(taped.iter().map(remarks::Remark::from));
    remarks.extend(stops.remarks);
    trace::decisions(&program, &remarks);
    Ok(Derivative { program: derivative, taped, stops: stops.open_calls, remarks, unseen })
}

/// Tries direct shadows first, and tags whatever that fails on.
fn linearise_with_fewest_tags(
    analysis: linearise::Analysis,
) -> Result<(linearise::Linearised, Classes), Vec<(ir::Site, Reason)>> {
    let linearise::Analysis { program, request, graph, regions, activity, aliasing, .. } = analysis;
    let constraints = std::cell::LazyCell::new(|| {
        classes::Constraints::new(program, request, graph, regions, aliasing, activity)
    });
    let mut causes = Vec::new();
    if graph.is_coarse && request.can_tag() {
        causes.push(Cause::TooLarge);
    } else if request.shadows == Shadows::Tagged && constraints.can_tag_everything() {
        causes.push(Cause::Asked);
    }
    let mut tried = rustc_hash::FxHashSet::default();
    loop {
        let classes = if causes.is_empty() { Classes::default() } else { constraints.close(causes.clone()) };
        let faults = match linearise::linearise(&linearise::Analysis { classes: &classes, ..analysis }) {
            Ok(linear) => return Ok((linear, classes)),
            Err(faults) => faults,
        };
        let is_news = |(site, reason): &&(ir::Site, Reason)| {
            request.can_tag() && reason.is_mended_by_tags() && tried.insert(*site)
        };
        let count = causes.len();
        causes
            .extend(faults.iter().filter(is_news).map(|(site, reason)| Cause::Fault(*site, reason.clone())));
        if causes.len() == count {
            return Err(faults);
        }
    }
}

/// The instructions with an operand that may depend on an input, or that points at memory which may.
pub fn with_varied_operands(mut program: Program, request: &Request) -> Vec<Handle> {
    let Findings { graph, activity, .. } = analyse(&mut program, request);
    let has_varied = |(site, inst): &(ir::Site, &ir::Inst)| {
        inst.args.iter().any(|&arg| activity.is_or_leads_to_varied(&graph, site.with(arg)))
    };
    program.instructions().filter(has_varied).filter_map(|(_, inst)| inst.source.origin).collect()
}

pub struct Findings {
    pub graph: memory::Graph,
    regions: memory::Regions,
    aliasing: memory::Aliasing,
    pub activity: activity::Activity,
    faults: Vec<(ir::Site, refusal::Reason)>,
    stops: Stops,
}

pub fn analyse(program: &mut Program, request: &Request) -> Findings {
    program.functions.values_mut().for_each(flow::canonicalise);
    check(program, "canonicalisation");
    let (mut stops, mut is_too_large) = (
        Stops::default(),
        request.can_tag() && program.functions.values().any(|function| function.signature.works_on_tags),
    );
    loop {
        let mut graph = memory::Graph::new(program, request, is_too_large);
        is_too_large = graph.is_coarse;
        let regions = memory::Regions::mark(program, request, &graph);
        let aliasing = memory::Aliasing::find(program, request, &graph, &regions);
        let (mut activity, mut faults) = activity::analyse(program, request, &graph, &regions, &aliasing);
        if activity.is_out_of_sight && !std::mem::replace(&mut graph.has_unseen_floats, true) {
            (activity, faults) = activity::analyse(program, request, &graph, &regions, &aliasing);
        }
        if !stops.replace(program, request, graph.is_coarse, &faults) {
            return Findings { graph, regions, aliasing, activity, faults, stops };
        }
    }
}
