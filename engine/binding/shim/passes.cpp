// Our pass within the host's pipeline, and the passes and analyses that we run ourselves.

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/BasicAliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ScopedNoAliasAA.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace {

struct EnzymePass : PassInfoMixin<EnzymePass> {
  void (*Run)(Module *);
  explicit EnzymePass(void (*Run)(Module *)) : Run(Run) {}
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Run(&M);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

// Whether an optional pass of the -O1 pipeline also runs at -O0. Those on whole modules that instrument do.
bool runsWithoutOptimising(StringRef Pass, Any Unit) {
  const Module **Whole = any_cast<const Module *>(&Unit);
  if (!Whole)
    return Pass == "AddDiscriminatorsPass";
  // Coroutines are split within the inliner's walk of the call graph, which misses those that nothing calls.
  if (Pass == "ModuleInlinerWrapperPass" || Pass == "GlobalDCEPass")
    return (*Whole)->getFunction("llvm.coro.id");
  return !is_contained({"AssignmentTrackingPass", "CGProfilePass", "CalledValuePropagationPass", "ConstantMergePass",
                        "DeadArgumentEliminationPass", "EliminateAvailableExternallyPass", "GlobalOptPass",
                        "IPSCCPPass", "InferFunctionAttrsPass", "MemProfRemoveInfo", "OpenMPOptPass",
                        "RecomputeGlobalsAAPass", "RelLookupTableConverterPass", "ReversePostOrderFunctionAttrsPass"},
                       Pass);
}

// Hands diagnostics on, and wants no remarks, so that passes do not spend time composing them.
struct NoRemarks : DiagnosticHandler {
  std::unique_ptr<DiagnosticHandler> Inner;
  explicit NoRemarks(std::unique_ptr<DiagnosticHandler> Inner) : Inner(std::move(Inner)) {}
  bool handleDiagnostics(const DiagnosticInfo &Info) override { return Inner->handleDiagnostics(Info); }
};

// Passes and analyses of our own, which know nothing of the user's level or target.
struct OwnPasses {
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Calls;
  ModuleAnalysisManager Modules;
  PassBuilder Builder;
  StringMap<FunctionPassManager> Pipelines;

  explicit OwnPasses(bool StrictAliasing) {
    Functions.registerPass([=] {
      AAManager Aliases;
      Aliases.registerFunctionAnalysis<BasicAA>();
      Aliases.registerFunctionAnalysis<ScopedNoAliasAA>();
      if (StrictAliasing)
        Aliases.registerFunctionAnalysis<TypeBasedAA>();
      return Aliases;
    });
    Builder.registerModuleAnalyses(Modules);
    Builder.registerCGSCCAnalyses(Calls);
    Builder.registerFunctionAnalyses(Functions);
    Builder.registerLoopAnalyses(Loops);
    Builder.crossRegisterProxies(Loops, Functions, Calls, Modules);
  }
};

} // namespace

extern "C" {

void ecc_register(PassBuilder *Builder, void (*Run)(Module *), const bool *SkipOptimisations) {
  Builder->registerPipelineStartEPCallback(
      [=](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(EnzymePass(Run)); });
  Builder->registerPipelineParsingCallback(
      [=](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Name == "enzyme")
          Passes.addPass(EnzymePass(Run));
        return Name == "enzyme";
      });
  if (auto *Callbacks = Builder->getPassInstrumentationCallbacks(); Callbacks && *SkipOptimisations)
    Callbacks->registerShouldRunOptionalPassCallback(
        [=](StringRef Pass, Any Unit) { return !*SkipOptimisations || runsWithoutOptimising(Pass, Unit); });
}

// The host prints the message, removes its unfinished outputs, and exits with a failure.
void ecc_stop_host(const char *Message) { reportFatalUsageError(Message); }

void ecc_generate_unoptimised_code(TargetMachine *Machine) { Machine->setOptLevel(CodeGenOptLevel::None); }

// Stops tracking source positions, unless they are part of real debug information.
void ecc_forget_positions(Module *M) {
  LLVMContext &Context = M->getContext();
  Context.setDiagnosticHandler(std::make_unique<NoRemarks>(Context.getDiagnosticHandler()));
  if (M->debug_compile_units().empty())
    StripDebugInfo(*M);
}

OwnPasses *ecc_passes_new(bool StrictAliasing) { return new OwnPasses(StrictAliasing); }

void ecc_passes_free(OwnPasses *Own) { delete Own; }

void ecc_forget_analyses(OwnPasses *Own, Function *F) { Own->Functions.clear(*F, F->getName()); }

void ecc_run_passes(OwnPasses *Own, Function *F, const char *Pipeline) {
  auto [Entry, IsNew] = Own->Pipelines.try_emplace(Pipeline);
  if (IsNew)
    cantFail(Own->Builder.parsePassPipeline(Entry->second, Pipeline));
  Entry->second.run(*F, Own->Functions);
  ecc_forget_analyses(Own, F);
}

// Once its loops are unrolled, a small array can live in registers, and needs neither a shadow nor a tape.
bool ecc_mark_short_loops(OwnPasses *Own, Function *F, bool OnlyOverVariables) {
  const uint64_t MostTrips = 16, LargestUnrolled = OnlyOverVariables ? 1000 : 5000, LargestArray = 512;
  auto &Evolution = Own->Functions.getResult<ScalarEvolutionAnalysis>(*F);
  auto IndexesArray = [&](Instruction &I) {
    auto *Array = isa<GetElementPtrInst>(I) ? dyn_cast<AllocaInst>(getUnderlyingObject(&I)) : nullptr;
    auto Size = Array ? Array->getAllocationSize(F->getDataLayout()) : std::nullopt;
    return Size && *Size <= LargestArray;
  };
  // Of each loop once it is unrolled, with all those within it. Inner loops come first.
  DenseMap<Loop *, uint64_t> Sizes;
  bool Any = false;
  const auto Loops = Own->Functions.getResult<LoopAnalysis>(*F).getLoopsInPreorder();
  for (Loop *L : reverse(Loops)) {
    uint64_t Trips = Evolution.getSmallConstantTripCount(L), Size = 0;
    for (BasicBlock *Block : L->blocks())
      Size += Block->size();
    for (Loop *Inner : *L)
      Size += Sizes[Inner];
    Sizes[L] = Trips && Trips <= MostTrips ? std::min(Size * Trips, LargestUnrolled + 1) : LargestUnrolled + 1;
    auto HasArray = [&](BasicBlock *Block) { return any_of(*Block, IndexesArray); };
    if (findStringMetadataForLoop(L, "enzyme.rolled"))
      continue;
    if (Sizes[L] <= LargestUnrolled && (!OnlyOverVariables || any_of(L->blocks(), HasArray))) {
      // Below -O2 the front end forbids unrolling, on which sparsity must not depend.
      if (!OnlyOverVariables)
        L->setLoopID(makePostTransformationMetadata(F->getContext(), L->getLoopID(), {"llvm.loop.unroll."}, {}));
      addStringMetadataToLoop(L, "llvm.loop.unroll.count", Trips);
      Any = true;
    }
  }
  ecc_forget_analyses(Own, F);
  return Any;
}

// Has each variable that moves by a constant step in a loop add that step to itself. One that takes its value from
// another, as `i` may from `i + 1`, is otherwise no induction variable to the engine, which would tape it.
void ecc_expose_inductions(OwnPasses *Own, Function *F) {
  auto &Evolution = Own->Functions.getResult<ScalarEvolutionAnalysis>(*F);
  SmallVector<std::tuple<PHINode *, BasicBlock *, ConstantInt *>> Found;
  for (Loop *L : Own->Functions.getResult<LoopAnalysis>(*F).getLoopsInPreorder())
    for (PHINode &Phi : L->getHeader()->phis()) {
      auto *Form = Phi.getType()->isIntegerTy() ? dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(&Phi)) : nullptr;
      auto *Step = Form && Form->getLoop() == L ? dyn_cast<SCEVConstant>(Form->getStepRecurrence(Evolution)) : nullptr;
      if (!Step || !L->getLoopLatch())
        continue;
      auto *Next = dyn_cast<BinaryOperator>(Phi.getIncomingValueForBlock(L->getLoopLatch()));
      if (!Next || !is_contained(Next->operands(), &Phi))
        Found.emplace_back(&Phi, L->getLoopLatch(), Step->getValue());
    }
  ecc_forget_analyses(Own, F);
  for (auto [Phi, Latch, Step] : Found)
    Phi->setIncomingValueForBlock(Latch,
                                  BinaryOperator::CreateAdd(Phi, Step, "", Latch->getTerminator()->getIterator()));
}

// Reports, for each loop that can be counted, how often it repeats if it is left at its latch.
void ecc_count_loops(OwnPasses *Own, Function *F, void *State,
                     void (*Found)(void *, BasicBlock *Preheader, BasicBlock *Header, Value *Count)) {
  auto &Evolution = Own->Functions.getResult<ScalarEvolutionAnalysis>(*F);
  SCEVExpander Expander(Evolution, "repeats");
  Type *Word = Type::getInt64Ty(F->getContext());
  for (Loop *L : Own->Functions.getResult<LoopAnalysis>(*F).getLoopsInPreorder()) {
    BasicBlock *Preheader = L->getLoopPreheader(), *Latch = L->getLoopLatch();
    if (!Preheader || !Latch || !L->isLoopExiting(Latch))
      continue;
    const SCEV *Count = Evolution.getExitCount(L, Latch);
    if (isa<SCEVCouldNotCompute>(Count) || !Expander.isSafeToExpandAt(Count, Preheader->getTerminator()))
      continue;
    Count = Evolution.getTruncateOrZeroExtend(Count, Word);
    Found(State, Preheader, L->getHeader(), Expander.expandCodeFor(Count, Word, Preheader->getTerminator()));
  }
}

// The least and the greatest value of an integer, and a number that it is a multiple of.
void ecc_range(OwnPasses *Own, Function *F, Value *Integer, int64_t *Out) {
  auto &Evolution = Own->Functions.getResult<ScalarEvolutionAnalysis>(*F);
  const SCEV *Form = Evolution.getSCEV(Integer);
  ConstantRange Range = Evolution.getSignedRange(Form);
  Out[0] = Range.getSignedMin().trySExtValue().value_or(INT64_MIN);
  Out[1] = Range.getSignedMax().trySExtValue().value_or(INT64_MAX);
  // LLVM's multiples are those of the unsigned value, which differ for a negative one.
  uint64_t Multiple = Evolution.getConstantMultiple(Form).getLimitedValue(1 << 30);
  Out[2] = Multiple == 0 || Multiple == 1 << 30 ? 1 : Out[0] < 0 ? Multiple & -Multiple : Multiple;
}

// How often an instruction can run in one call of its function. Zero if there is no known bound.
uint64_t ecc_most_runs(OwnPasses *Own, Instruction *I) {
  auto &Evolution = Own->Functions.getResult<ScalarEvolutionAnalysis>(*I->getFunction());
  uint64_t Runs = 1;
  for (Loop *L = Own->Functions.getResult<LoopAnalysis>(*I->getFunction()).getLoopFor(I->getParent()); L;
       L = L->getParentLoop())
    Runs = SaturatingMultiply(Runs, uint64_t{Evolution.getSmallConstantMaxTripCount(L)});
  ecc_forget_analyses(Own, I->getFunction());
  return Runs;
}

// Call `ecc_forget_analyses` before the function changes.
bool ecc_is_in_innermost_loop(OwnPasses *Own, Instruction *I) {
  Loop *L = Own->Functions.getResult<LoopAnalysis>(*I->getFunction()).getLoopFor(I->getParent());
  return L && L->isInnermost();
}
}
