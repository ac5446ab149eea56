// Changes to single functions.

#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/EscapeEnumerator.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

extern "C" {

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

// Where the condition holds, calls `Callee` in place of the pointer, with one more argument.
void ecc_call_instead(CallBase *Call, Value *Condition, Function *Callee, Value *Last) {
  CallBase &Direct = versionCallSite(*Call, Callee, nullptr);
  cast<BranchInst>(Direct.getParent()->getSinglePredecessor()->getTerminator())->setCondition(Condition);
  SmallVector<Value *> Arguments(Direct.args());
  Arguments.push_back(Last);
  IRBuilder<> Builder(&Direct);
  auto *Invoke = dyn_cast<InvokeInst>(&Direct);
  Direct.replaceAllUsesWith(
      Invoke ? Builder.CreateInvoke(Callee, Invoke->getNormalDest(), Invoke->getUnwindDest(), Arguments)
             : cast<CallBase>(Builder.CreateCall(Callee, Arguments)));
  Direct.eraseFromParent();
}

// The instruction that runs first once the call has returned, and only then.
Instruction *ecc_continuation(CallBase *Call) {
  auto *Invoke = dyn_cast<InvokeInst>(Call);
  if (!Invoke)
    return Call->getNextNode();
  BasicBlock *Next = Invoke->getNormalDest();
  return &*(Next->getSinglePredecessor() ? Next : SplitEdge(Invoke->getParent(), Next))->getFirstInsertionPt();
}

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

// Writes, for each block in order, the header of the outermost loop that holds it, or null. CycleInfo is the form of
// LoopInfo that also finds irreducible loops.
void ecc_outermost_headers(Function *F, BasicBlock **Headers) {
  CycleInfo Cycles;
  Cycles.compute(*F);
  for (BasicBlock &Block : *F) {
    const Cycle *Outermost = Cycles.getCycle(&Block);
    while (Outermost && Outermost->getParentCycle())
      Outermost = Outermost->getParentCycle();
    *Headers++ = Outermost ? Outermost->getHeader() : nullptr;
  }
}

BasicBlock *ecc_split_before(Instruction *I) { return I->getParent()->splitBasicBlock(I); }

void ecc_remove_unreachable_blocks(Function *F) { removeUnreachableBlocks(*F); }

void ecc_take_block(Function *F, BasicBlock *Block) {
  for (Instruction &I : *Block) {
    I.dropDbgRecords();
    // These name places of the old function.
    I.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    updateLoopMetadataDebugLocations(I,
                                     [](Metadata *Part) { return isa_and_nonnull<DILocation>(Part) ? nullptr : Part; });
  }
  F->splice(F->end(), Block->getParent(), Block->getIterator());
}

void ecc_delete_body(Function *F) { F->deleteBody(); }

void ecc_drop_dead_constant_users(Constant *C) { C->removeDeadConstantUsers(); }

bool ecc_may_read(Instruction *I) { return I->mayReadFromMemory(); }

bool ecc_may_write(Instruction *I) { return I->mayWriteToMemory(); }

bool ecc_has_side_effects(Instruction *I) { return I->mayHaveSideEffects(); }

bool ecc_is_interposable(GlobalValue *Global) { return GlobalValue::isInterposableLinkage(Global->getLinkage()); }

bool ecc_binds_locally(GlobalValue *Global) { return Global->isDSOLocal(); }
}
