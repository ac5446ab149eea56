// AMD's GPUs keep variables in address spaces of their own. While requests are served, all are in the flat one, as on
// any other target. Such a module does not pass LLVM's verifier.

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/AMDGPUAddrSpace.h"

using namespace llvm;

namespace {

void moveTo(AllocaInst &Variable, unsigned Space) {
  Type *Old = Variable.getType(), *New = PointerType::get(Variable.getContext(), Space);
  SmallVector<Use *> Uses(make_pointer_range(Variable.uses()));
  Variable.mutateType(New);
  Instruction *AsOld = nullptr;
  for (Use *Use : Uses) {
    auto *User = cast<Instruction>(Use->getUser());
    if (isa<AddrSpaceCastInst>(User) && User->getType() == New) {
      User->replaceAllUsesWith(&Variable);
      User->eraseFromParent();
    } else if (auto *Mark = dyn_cast<LifetimeIntrinsic>(User)) {
      Mark->setCalledFunction(Intrinsic::getOrInsertDeclaration(Variable.getModule(), Mark->getIntrinsicID(), New));
    } else {
      if (!AsOld)
        AsOld = new AddrSpaceCastInst(&Variable, Old, "", std::next(Variable.getIterator()));
      Use->set(AsOld);
    }
  }
}

void moveVariables(Module &M, unsigned Space) {
  for (Function &F : M) {
    SmallVector<AllocaInst *> Variables;
    for (Instruction &I : instructions(F))
      if (auto *Variable = dyn_cast<AllocaInst>(&I); Variable && Variable->getAddressSpace() != Space)
        Variables.push_back(Variable);
    for (AllocaInst *Variable : Variables)
      moveTo(*Variable, Space);
  }
}

// A kernel stores each pointer that it is given, and loads it again as a flat one.
void castArguments(Function &F) {
  for (Argument &Pointer : F.args())
    if (Pointer.getType()->isPointerTy() && Pointer.getType()->getPointerAddressSpace() == AMDGPUAS::GLOBAL_ADDRESS)
      for (Use &Use : make_early_inc_range(Pointer.uses()))
        if (auto *Store = dyn_cast<StoreInst>(Use.getUser()); Store && Use.getOperandNo() == 0)
          Use.set(new AddrSpaceCastInst(&Pointer, PointerType::getUnqual(F.getContext()), "", Store->getIterator()));
}

} // namespace

extern "C" {

bool ecc_is_amd(Module *M) { return M->getTargetTriple().isAMDGCN(); }

void ecc_use_flat_memory(Module *M) {
  if (!ecc_is_amd(M))
    return;
  M->setDataLayout(M->getTargetTriple().computeDataLayout() + "-A0-G0");
  moveVariables(*M, AMDGPUAS::FLAT_ADDRESS);
  for (Function &F : *M)
    if (F.getCallingConv() == CallingConv::AMDGPU_KERNEL)
      castArguments(F);
}

void ecc_use_own_memory(Module *M) {
  if (!ecc_is_amd(M))
    return;
  M->setDataLayout(M->getTargetTriple().computeDataLayout());
  moveVariables(*M, AMDGPUAS::PRIVATE_ADDRESS);
  for (GlobalVariable &Flat : make_early_inc_range(M->globals())) {
    if (Flat.getAddressSpace() != AMDGPUAS::FLAT_ADDRESS || Flat.hasAppendingLinkage())
      continue;
    auto *Moved = new GlobalVariable(*M, Flat.getValueType(), Flat.isConstant(), Flat.getLinkage(),
                                     Flat.hasInitializer() ? Flat.getInitializer() : nullptr, "", &Flat);
    Moved->copyAttributesFrom(&Flat);
    Moved->takeName(&Flat);
    Flat.replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(Moved, Flat.getType()));
    Flat.eraseFromParent();
  }
}
}
