//! Where the arrays of floats and of pointers begin, by the accesses that walk over them.

use super::*;

/// A pointer with more sources than this may begin anywhere.
const MOST_SOURCES: usize = 64;

/// The offsets at which walks begin in one object.
#[derive(Default)]
pub(super) struct Starts {
    pub known: FxHashSet<i64>,
    /// Some other walk may begin anywhere.
    pub is_incomplete: bool,
}

pub(super) struct Walks<'a> {
    program: &'a Program,
    graph: &'a Graph,
    calls: cranelift_entity::SecondaryMap<FunctionId, Vec<Site>>,
}

/// The address of a load or a store, or the destination of a copy.
pub(super) fn pointer_of(program: &Program, access: Site) -> Site {
    let inst = &program[access];
    access.with(inst.args[usize::from(matches!(inst.op, Op::Store(_)))])
}

impl<'a> Walks<'a> {
    pub fn new(program: &'a Program, graph: &'a Graph) -> Self {
        let mut walks = Walks { program, graph, calls: Default::default() };
        for (site, inst) in program.instructions() {
            if let Op::Call(callee) = inst.op {
                walks.calls[callee].push(site);
            }
        }
        walks
    }

    /// An object that nothing walks over has the arrays that were copied there.
    pub fn starts(&self, objects: impl Iterator<Item = Object>) -> FxHashMap<Object, Starts> {
        let mut all: FxHashMap<_, _> = objects.map(|object| (object, Starts::default())).collect();
        for (site, inst) in self.program.instructions() {
            let ty = match inst.op {
                Op::Load(_) => &inst.ty,
                Op::Store(_) => &self.program[site.with(inst.args[0])].ty,
                _ => continue,
            };
            if ty.float_kind().is_some() || ty.is_pointer() {
                let pointer = pointer_of(self.program, site);
                for Target { object, .. } in self.graph.targets(pointer).filter(|it| !it.at.is_exact()) {
                    all.entry(object).and_modify(|starts| starts.add(self.start(pointer, object)));
                }
            }
        }
        let is_array = |fact: &Fact| !fact.at.is_exact() && (is_float_claim(fact) || is_of_pointer(fact));
        for (&object, starts) in all.iter_mut().filter(|(_, it)| it.known.is_empty() && !it.is_incomplete) {
            let arrays = self.graph.objects[object].facts.iter().filter(is_array);
            arrays.for_each(|array| starts.add(Some(array.at.first()).filter(|&first| first >= 0)));
        }
        all
    }

    /// The lowest offset of a pointer in the object. An index that may be negative counts as zero.
    pub fn start(&self, pointer: Site, object: Object) -> Option<i64> {
        let (mut pending, mut seen, mut lowest) = (vec![(pointer, 0)], FxHashSet::default(), None);
        let (mut is_indexed, mut descends) = (false, false);
        while let Some((site, offset)) = pending.pop() {
            let Some(target) = self.graph.targets(site).find(|target| target.object == object) else {
                continue;
            };
            let inst = &self.program[site];
            let operands = inst.args.iter().map(|&arg| (site.with(arg), offset));
            match &inst.op {
                _ if !seen.insert(site) => {}
                _ if seen.len() > MOST_SOURCES => return None,
                _ if target.at.first() >= 0 => {
                    is_indexed |= !target.at.is_exact();
                    lowest = lowest.into_iter().chain([target.at.first() + offset]).min();
                }
                Op::Address(address) => {
                    is_indexed |= !address.terms.is_empty();
                    descends |= address.offset < 0;
                    pending.push((site.with(inst.args[0]), offset + address.offset.clamp(0, FAR)));
                }
                Op::Phi(_) | Op::Select | Op::Identity => pending.extend(operands),
                Op::Parameter(index) => pending.extend(
                    (self.calls[site.function].iter())
                        .map(|&call| (call.with(self.program[call].args[*index as usize]), offset)),
                ),
                _ => return None,
            }
        }
        // A walk down from a fixed place starts at its array's end.
        lowest.filter(|_| is_indexed || !descends)
    }
}

impl Starts {
    fn add(&mut self, start: Option<i64>) {
        self.known.extend(start);
        self.is_incomplete |= start.is_none();
    }
}
