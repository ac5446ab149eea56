// What LLVM's C interface lacks. Decisions belong in Rust: this file takes long to compile.

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/BasicAliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ScopedNoAliasAA.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/IRMover.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/FunctionImport.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/EscapeEnumerator.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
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
  // Coroutines are split within the inliner's walk of the call graph.
  if (Pass == "ModuleInlinerWrapperPass")
    return (*Whole)->getFunction("llvm.coro.id");
  return !is_contained({"AssignmentTrackingPass", "CGProfilePass", "CalledValuePropagationPass", "ConstantMergePass",
                        "DeadArgumentEliminationPass", "EliminateAvailableExternallyPass", "GlobalDCEPass",
                        "GlobalOptPass", "IPSCCPPass", "InferFunctionAttrsPass", "MemProfRemoveInfo", "OpenMPOptPass",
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
struct Workshop {
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Calls;
  ModuleAnalysisManager Modules;
  PassBuilder Builder;
  StringMap<FunctionPassManager> Pipelines;

  explicit Workshop(bool StrictAliasing) {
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

Workshop *ecc_workshop_new(bool StrictAliasing) { return new Workshop(StrictAliasing); }

void ecc_workshop_free(Workshop *Shop) { delete Shop; }

void ecc_forget_analyses(Workshop *Shop, Function *F) { Shop->Functions.clear(*F, F->getName()); }

void ecc_run_passes(Workshop *Shop, Function *F, const char *Pipeline) {
  auto [Entry, IsNew] = Shop->Pipelines.try_emplace(Pipeline);
  if (IsNew)
    cantFail(Shop->Builder.parsePassPipeline(Entry->second, Pipeline));
  Entry->second.run(*F, Shop->Functions);
  ecc_forget_analyses(Shop, F);
}

// Once its loops are unrolled, a small array can live in registers, and needs neither a shadow nor a tape.
bool ecc_mark_short_loops(Workshop *Shop, Function *F, bool OnlyOverVariables) {
  const uint64_t MostTrips = 16, LargestUnrolled = OnlyOverVariables ? 1000 : 5000, LargestArray = 512;
  auto &Evolution = Shop->Functions.getResult<ScalarEvolutionAnalysis>(*F);
  auto IndexesArray = [&](Instruction &I) {
    auto *Array = isa<GetElementPtrInst>(I) ? dyn_cast<AllocaInst>(getUnderlyingObject(&I)) : nullptr;
    auto Size = Array ? Array->getAllocationSize(F->getDataLayout()) : std::nullopt;
    return Size && *Size <= LargestArray;
  };
  // Of each loop once it is unrolled, with all those within it. Inner loops come first.
  DenseMap<Loop *, uint64_t> Sizes;
  bool Any = false;
  const auto Loops = Shop->Functions.getResult<LoopAnalysis>(*F).getLoopsInPreorder();
  for (Loop *L : reverse(Loops)) {
    uint64_t Trips = Evolution.getSmallConstantTripCount(L), Size = 0;
    for (BasicBlock *Block : L->blocks())
      Size += Block->size();
    for (Loop *Inner : *L)
      Size += Sizes[Inner];
    Sizes[L] = Trips && Trips <= MostTrips ? std::min(Size * Trips, LargestUnrolled + 1) : LargestUnrolled + 1;
    auto HasArray = [&](BasicBlock *Block) { return any_of(*Block, IndexesArray); };
    if (Sizes[L] <= LargestUnrolled && (!OnlyOverVariables || any_of(L->blocks(), HasArray))) {
      // Below -O2 the front end forbids unrolling, on which sparsity must not depend.
      if (!OnlyOverVariables)
        L->setLoopID(makePostTransformationMetadata(F->getContext(), L->getLoopID(), {"llvm.loop.unroll."}, {}));
      addStringMetadataToLoop(L, "llvm.loop.unroll.count", Trips);
      Any = true;
    }
  }
  ecc_forget_analyses(Shop, F);
  return Any;
}

// Reports, for each loop that can be counted, how often it repeats if it is left at its latch.
void ecc_count_loops(Workshop *Shop, Function *F, void *State,
                     void (*Found)(void *, BasicBlock *Preheader, BasicBlock *Header, Value *Count)) {
  auto &Evolution = Shop->Functions.getResult<ScalarEvolutionAnalysis>(*F);
  SCEVExpander Expander(Evolution, "repeats");
  Type *Word = Type::getInt64Ty(F->getContext());
  for (Loop *L : Shop->Functions.getResult<LoopAnalysis>(*F).getLoopsInPreorder()) {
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
void ecc_range(Workshop *Shop, Function *F, Value *Integer, int64_t *Out) {
  auto &Evolution = Shop->Functions.getResult<ScalarEvolutionAnalysis>(*F);
  const SCEV *Form = Evolution.getSCEV(Integer);
  ConstantRange Range = Evolution.getSignedRange(Form);
  Out[0] = Range.getSignedMin().trySExtValue().value_or(INT64_MIN);
  Out[1] = Range.getSignedMax().trySExtValue().value_or(INT64_MAX);
  // LLVM's multiples are those of the unsigned value, which differ for a negative one.
  uint64_t Multiple = Evolution.getConstantMultiple(Form).getLimitedValue(1 << 30);
  Out[2] = Multiple == 0 || Multiple == 1 << 30 ? 1 : Out[0] < 0 ? Multiple & -Multiple : Multiple;
}

// How often an instruction can run in one call of its function. Zero if there is no known bound.
uint64_t ecc_most_runs(Workshop *Shop, Instruction *I) {
  auto &Evolution = Shop->Functions.getResult<ScalarEvolutionAnalysis>(*I->getFunction());
  uint64_t Runs = 1;
  for (Loop *L = Shop->Functions.getResult<LoopAnalysis>(*I->getFunction()).getLoopFor(I->getParent()); L;
       L = L->getParentLoop())
    Runs = SaturatingMultiply(Runs, uint64_t{Evolution.getSmallConstantMaxTripCount(L)});
  ecc_forget_analyses(Shop, I->getFunction());
  return Runs;
}

// Call `ecc_forget_analyses` before the function changes.
bool ecc_is_in_innermost_loop(Workshop *Shop, Instruction *I) {
  Loop *L = Shop->Functions.getResult<LoopAnalysis>(*I->getFunction()).getLoopFor(I->getParent());
  return L && L->isInnermost();
}

Function *ecc_clone_function(Function *F) {
  ValueToValueMapTy Map;
  Function *Clone = CloneFunction(F, Map);
  Clone->setLinkage(GlobalValue::InternalLinkage);
  Clone->setComdat(nullptr);
  for (BasicBlock &Block : *Clone)
    for (Instruction &I : Block)
      I.dropDbgRecords();
  return Clone;
}

// Moves a variadic function's body into a new function, which takes a pointer in place of the dots.
Function *ecc_replace_dots(Function *F) {
  SmallVector<Type *> Types(F->getFunctionType()->params());
  Types.push_back(PointerType::getUnqual(F->getContext()));
  Function *Fixed = Function::Create(FunctionType::get(F->getReturnType(), Types, false), F->getLinkage(), F->getName(),
                                     F->getParent());
  Fixed->copyAttributesFrom(F);
  Fixed->copyMetadata(F, 0);
  Fixed->splice(Fixed->begin(), F);
  for (auto [Old, New] : zip(F->args(), Fixed->args()))
    Old.replaceAllUsesWith(&New);
  F->eraseFromParent();
  return Fixed;
}

bool ecc_inline(CallBase *Call) {
  Function &Caller = *Call->getCaller(), &Callee = *Call->getCalledFunction();
  InlineFunctionInfo Info;
  if (!InlineFunction(*Call, Info).isSuccess())
    return false;
  AttributeFuncs::updateMinLegalVectorWidthAttr(Caller,
                                                Callee.getFnAttributeAsParsedInteger("min-legal-vector-width", 0));
  return true;
}

CallBase *ecc_without_unwinding(CallBase *Call) {
  auto *Invoke = dyn_cast<InvokeInst>(Call);
  return Invoke ? changeToCall(Invoke) : Call;
}

void ecc_promote_call(CallBase *Call, Function *Callee) { promoteCallWithIfThenElse(*Call, Callee); }

void ecc_set_callee(CallBase *Call, Function *Callee) { Call->setCalledFunction(Callee); }

// Makes every call that may unwind out of the function pass through a `resume`.
void ecc_expose_unwinding(Function *F) {
  EscapeEnumerator Exits(*F);
  while (Exits.Next()) {
  }
}

// Turns constant expressions into instructions, so that the globals within them can be seen.
void ecc_expand_constants(Function *F) {
  SmallVector<Instruction *> Pending;
  for (BasicBlock &Block : *F)
    for (Instruction &I : Block)
      if (!isa<LandingPadInst>(I))
        Pending.push_back(&I);
  while (!Pending.empty()) {
    Instruction *I = Pending.pop_back_val();
    for (Use &Operand : I->operands()) {
      auto *Expression = dyn_cast<ConstantExpr>(Operand);
      if (!Expression)
        continue;
      auto *Phi = dyn_cast<PHINode>(I);
      Instruction *Before = Phi ? Phi->getIncomingBlock(Operand)->getTerminator() : I;
      Instruction *Expanded = Expression->getAsInstruction();
      Expanded->insertBefore(Before->getIterator());
      if (Phi)
        Phi->setIncomingValueForBlock(Before->getParent(), Expanded);
      else
        Operand.set(Expanded);
      Pending.push_back(Expanded);
    }
  }
}

// Numbers the labels whose addresses are taken, so that a clone can share the tables that hold them.
void ecc_expand_computed_gotos(Function *F) {
  DenseMap<BasicBlock *, ConstantInt *> Numbers;
  IntegerType *Word = Type::getInt64Ty(F->getContext());
  for (BasicBlock &Block : *F) {
    auto *Goto = dyn_cast<IndirectBrInst>(Block.getTerminator());
    if (!Goto || Goto->getNumDestinations() == 0)
      continue;
    IRBuilder<> Builder(Goto);
    auto *Switch = Builder.CreateSwitch(Builder.CreatePtrToInt(Goto->getAddress(), Word), Goto->getDestination(0));
    for (unsigned Index = 0; Index < Goto->getNumDestinations(); ++Index) {
      BasicBlock *Label = Goto->getDestination(Index);
      ConstantInt *Number = Numbers.try_emplace(Label, ConstantInt::get(Word, Numbers.size() + 1)).first->second;
      if (Index > 0 && (Label == Switch->getDefaultDest() || Switch->findCaseValue(Number) != Switch->case_default()))
        Label->removePredecessor(&Block, true);
      else if (Index > 0)
        Switch->addCase(Number, Label);
    }
    Goto->eraseFromParent();
  }
  for (auto [Label, Number] : Numbers)
    if (BlockAddress *Address = BlockAddress::lookup(Label)) {
      Address->replaceAllUsesWith(ConstantExpr::getIntToPtr(Number, Address->getType()));
      Address->destroyConstant();
    }
}

// Cuts long blocks with empty `asm goto` statements, which cost nothing and which no pass merges again.
void ecc_cut_long_blocks(Function *F, unsigned Longest) {
  SmallVector<Instruction *> Cuts;
  for (BasicBlock &Block : *F) {
    unsigned Length = 0;
    for (Instruction &I : make_range(Block.getFirstInsertionPt(), Block.end()))
      if (!isa<AllocaInst>(I) && ++Length % Longest == 0)
        Cuts.push_back(&I);
  }
  FunctionType *Empty = FunctionType::get(Type::getVoidTy(F->getContext()), false);
  for (Instruction *Cut : reverse(Cuts)) {
    BasicBlock *First = Cut->getParent(), *Second = First->splitBasicBlock(Cut);
    First->getTerminator()->eraseFromParent();
    CallBrInst *Boundary = CallBrInst::Create(Empty, InlineAsm::get(Empty, "", "", true), Second, {}, {}, "", First);
    Boundary->setDoesNotThrow();
    Boundary->setOnlyAccessesInaccessibleMemory();
  }
}

BasicBlock *ecc_split_before(Instruction *I) { return I->getParent()->splitBasicBlock(I); }

void ecc_remove_unreachable_blocks(Function *F) { removeUnreachableBlocks(*F); }

void ecc_keep_signature(Function *F) { appendToCompilerUsed(*F->getParent(), F); }

void ecc_delete_body(Function *F) { F->deleteBody(); }

void ecc_drop_dead_constant_users(Constant *C) { C->removeDeadConstantUsers(); }

bool ecc_may_read(Instruction *I) { return I->mayReadFromMemory(); }

bool ecc_may_write(Instruction *I) { return I->mayWriteToMemory(); }

bool ecc_has_side_effects(Instruction *I) { return I->mayHaveSideEffects(); }

bool ecc_is_interposable(GlobalValue *Global) { return GlobalValue::isInterposableLinkage(Global->getLinkage()); }

// Links the support routines in, for the module's own target. Returns whether they fit it.
bool ecc_link_support(Module *M, const char *Bitcode, size_t Size) {
  auto Support = cantFail(parseBitcodeFile(MemoryBufferRef(StringRef(Bitcode, Size), "support"), M->getContext()));
  if (!M->getTargetTriple().empty() && M->getTargetTriple().getArch() != Support->getTargetTriple().getArch())
    return false;
  Support->setTargetTriple(M->getTargetTriple());
  Support->setDataLayout(M->getDataLayout());
  while (!Support->named_metadata_empty())
    Support->eraseNamedMetadata(&*Support->named_metadata_begin());
  for (Function &F : *Support)
    for (const char *Name : {"target-cpu", "target-features", "tune-cpu"})
      F.removeFnAttr(Name);
  return !Linker::linkModules(*M, std::move(Support));
}

// Gives the module's declarations their bodies from a library, as private copies. Returns whether that worked.
bool ecc_link_library(Module *M, const char *Bitcode, size_t Size) {
  auto Library =
      expectedToOptional(getLazyBitcodeModule(MemoryBufferRef(StringRef(Bitcode, Size), ""), M->getContext()));
  if (!Library)
    return false;
  (*Library)->setTargetTriple(M->getTargetTriple());
  (*Library)->setDataLayout(M->getDataLayout());
  return !Linker::linkModules(*M, std::move(*Library), Linker::LinkOnlyNeeded, [](Module &M, const StringSet<> &Added) {
    for (StringRef Name : Added.keys())
      if (GlobalValue *Global = M.getNamedValue(Name); !Global->isDeclaration())
        Global->setLinkage(GlobalValue::InternalLinkage);
  });
}

// Gives one declaration its body from a library, and reads no more than that takes.
bool ecc_import(Module *M, const char *Bitcode, size_t Size, const char *Name) {
  MemoryBufferRef Buffer(StringRef(Bitcode, Size), "");
  auto Library = expectedToOptional(getLazyBitcodeModule(Buffer, M->getContext(), true, true)).value_or(nullptr);
  Function *F = Library ? Library->getFunction(Name) : nullptr;
  if (!F || errorToBool(F->materialize()) || errorToBool(Library->materializeMetadata()))
    return false;
  Library->setTargetTriple(M->getTargetTriple());
  for (NamedMDNode &Node : make_early_inc_range(Library->named_metadata()))
    if (Node.getName() != "llvm.dbg.cu")
      Library->eraseNamedMetadata(&Node);
  return !errorToBool(IRMover(*M).move(std::move(Library), {F}, nullptr, true));
}

uint64_t ecc_flag(Module *M, const char *Name) {
  auto *Flag = mdconst::extract_or_null<ConstantInt>(M->getModuleFlag(Name));
  return Flag ? Flag->getZExtValue() : 0;
}

// Leaves out the symbol table, which only a linker reads and which takes time to make.
void ecc_write_bitcode(Module *M, void *State, void (*Written)(void *, const char *, size_t)) {
  SmallVector<char, 0> Bytes;
  BitcodeWriter Writer(Bytes);
  Writer.writeModule(*M);
  Writer.writeStrtab();
  Written(State, Bytes.data(), Bytes.size());
}

// Null if the bytes are not a module. With `OnlyGlobals`, the bodies of its functions stay unread.
Module *ecc_read_bitcode(LLVMContext *Context, const char *Bitcode, size_t Size, bool OnlyGlobals) {
  auto Buffer = MemoryBuffer::getMemBufferCopy(StringRef(Bitcode, Size));
  auto Read =
      OnlyGlobals ? getOwningLazyBitcodeModule(std::move(Buffer), *Context, true) : parseBitcodeFile(*Buffer, *Context);
  return expectedToOptional(std::move(Read)).value_or(nullptr).release();
}

// Puts bytes into a section that no executable or shared library keeps.
void ecc_embed(Module *M, const char *Bytes, size_t Size, const char *Section) {
  embedBufferInModule(*M, MemoryBufferRef(StringRef(Bytes, Size), ""), Section);
}

// Whether its objects are ELF files for the architecture that we run on.
bool ecc_is_native(Module *M) {
  const Triple &Target = M->getTargetTriple();
  return Target.isOSBinFormatELF() && Target.getArch() == Triple(LLVM_HOST_TRIPLE).getArch();
}

bool ecc_is_device(Module *M) { return M->getTargetTriple().isNVPTX(); }

// Drops what describes the module's own object, and must not appear in a second one.
void ecc_forget_object(Module *M) {
  M->setModuleInlineAsm("");
  for (NamedMDNode &Node : make_early_inc_range(M->named_metadata()))
    if (!is_contained({"llvm.dbg.cu", "llvm.module.flags"}, Node.getName()))
      M->eraseNamedMetadata(&Node);
  if (NamedMDNode *Units = M->getNamedMetadata("llvm.dbg.cu"))
    for (MDNode *Node : Units->operands()) {
      auto *Unit = cast<DICompileUnit>(Node);
      Unit->replaceGlobalVariables(nullptr);
      Unit->replaceImportedEntities(nullptr);
      Unit->replaceMacros(nullptr);
    }
}

// Moves all of the guest into the module, whose own flags prevail. Returns whether that worked.
bool ecc_merge(Module *M, Module *Guest) {
  Guest->setTargetTriple(M->getTargetTriple());
  Guest->setDataLayout(M->getDataLayout());
  if (NamedMDNode *Flags = Guest->getModuleFlagsMetadata())
    Guest->eraseNamedMetadata(Flags);
  if (Guest->getNamedMetadata("llvm.dbg.cu") && !M->getModuleFlag("Debug Info Version"))
    M->addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  // LLVM merges types that look alike, and only its name tells a union from a struct.
  auto IsUnion = [](StructType *Type) { return Type->getName().starts_with("union."); };
  auto Unions = to_vector(make_filter_range(Guest->getIdentifiedStructTypes(), IsUnion));
  if (Linker::linkModules(*M, std::unique_ptr<Module>(Guest)))
    return false;
  if (!Unions.empty())
    for (StructType *Type : M->getIdentifiedStructTypes())
      if (!IsUnion(Type) && any_of(Unions, [&](StructType *Union) { return Type->isLayoutIdentical(Union); }))
        Type->setName("union.merged");
  return true;
}

// An alias gives way to a new declaration, which is returned.
GlobalValue *ecc_make_declaration(GlobalValue *Global) {
  if (convertToDeclaration(*Global))
    return Global;
  Module &M = *Global->getParent();
  GlobalValue *Declaration = Global->getValueType()->isFunctionTy() ? cast<GlobalValue>(&M.getFunctionList().back())
                                                                    : &*std::prev(M.global_end());
  Global->eraseFromParent();
  return Declaration;
}

// Gives a generated function debug information, as if it stood at `Near`.
void ecc_describe(Function *F, DILocation *Near) {
  DICompileUnit *Unit = Near->getScope()->getSubprogram()->getUnit();
  DIBuilder Builder(*F->getParent(), false, Unit);
  auto Flags = DISubprogram::SPFlagDefinition | DISubprogram::SPFlagLocalToUnit;
  DISubprogram *Subprogram = Builder.createFunction(Near->getFile(), F->getName(), "", Near->getFile(), Near->getLine(),
                                                    Builder.createSubroutineType(Builder.getOrCreateTypeArray({})),
                                                    Near->getLine(), DINode::FlagArtificial, Flags);
  F->setSubprogram(Subprogram);
  Builder.finalizeSubprogram(Subprogram);
}

// The same file, line and column within a generated function. Line 0 if there is no position.
// For a debugger, the calls that were inlined on the way there keep their frames, but for that of a root.
DILocation *ecc_relocate(Function *F, DILocation *Where) {
  DILocalScope *Scope = F->getSubprogram();
  if (!Scope)
    return nullptr;
  DILocation *Call = Where ? Where->getInlinedAt() : nullptr;
  const bool IsFromRoot = Call && !Call->getInlinedAt() && Call->getScope()->getSubprogram()->isArtificial();
  if (Call && !IsFromRoot && F->getSubprogram()->getUnit()->getEmissionKind() != DICompileUnit::NoDebug)
    return DILocation::get(F->getContext(), Where->getLine(), Where->getColumn(), Where->getScope(),
                           ecc_relocate(F, Call));
  if (Where && Where->getFile() != Scope->getFile())
    Scope = DILexicalBlockFile::get(F->getContext(), Scope, Where->getFile(), 0);
  return DILocation::get(F->getContext(), Where ? Where->getLine() : 0, Where ? Where->getColumn() : 0, Scope);
}

const char *ecc_function_at(DILocation *Where, size_t *Size) {
  StringRef Name = Where->getScope()->getSubprogram()->getName();
  *Size = Name.size();
  return Name.data();
}

const char *ecc_symbol_at(DILocation *Where, size_t *Size) {
  StringRef Symbol = Where->getScope()->getSubprogram()->getLinkageName();
  *Size = Symbol.size();
  return Symbol.data();
}

DIType *ecc_debug_base(DIType *Type) {
  if (auto *Composite = dyn_cast<DICompositeType>(Type))
    return Composite->getBaseType();
  return isa<DIDerivedType>(Type) ? cast<DIDerivedType>(Type)->getBaseType() : nullptr;
}

// An element of a struct, or a function's result and then its parameters. Null after the last.
DIType *ecc_debug_part(DINode *Node, unsigned Index) {
  MDTuple *Parts = nullptr;
  if (auto *Composite = dyn_cast_or_null<DICompositeType>(Node))
    Parts = Composite->getElements().get();
  else if (auto *Subprogram = dyn_cast_or_null<DISubprogram>(Node); Subprogram && Subprogram->getType())
    Parts = Subprogram->getType()->getTypeArray().get();
  return Parts && Index < Parts->getNumOperands() ? dyn_cast_or_null<DIType>(Parts->getOperand(Index)) : nullptr;
}

Value *ecc_global_metadata(GlobalObject *Global, unsigned Kind) {
  MDNode *Node = Global->getMetadata(Kind);
  return Node ? MetadataAsValue::get(Global->getContext(), Node) : nullptr;
}

// The caller frees the result with LLVMDisposeMessage.
char *ecc_demangle(const char *Symbol) { return strdup(demangle(Symbol).c_str()); }

void ecc_error(Function *F, DILocation *Where, const char *Message) {
  F->getContext().diagnose(DiagnosticInfoUnsupported(*F, Message, DiagnosticLocation(DebugLoc(Where))));
}

void ecc_fail(Module *M, const char *Message) { M->getContext().emitError(Message); }

void ecc_warning(Function *F, DILocation *Where, const char *Message) {
  F->getContext().diagnose(DiagnosticInfoUnsupported(*F, Message, DiagnosticLocation(DebugLoc(Where)), DS_Warning));
}

bool ecc_wants_remarks(Module *M) { return M->getContext().getDiagHandlerPtr()->isPassedOptRemarkEnabled("enzyme"); }

void ecc_remark(Function *F, DILocation *Where, const char *Message) {
  OptimizationRemark Remark("enzyme", "tape", DiagnosticLocation(DebugLoc(Where)), &F->getEntryBlock());
  if (Remark.isEnabled())
    F->getContext().diagnose(Remark << Message);
}
}
