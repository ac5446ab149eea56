// Copies some of a module's globals into a module of their own.

#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace {

// Declares each global of the whole module as the part first names it.
struct Declarer final : ValueMaterializer {
  Module &Part;
  explicit Declarer(Module &Part) : Part(Part) {}

  Value *materialize(Value *Named) override {
    auto *Global = dyn_cast<GlobalValue>(Named);
    if (!Global)
      return nullptr;
    auto Linkage = Global->hasExternalWeakLinkage() ? GlobalValue::ExternalWeakLinkage : GlobalValue::ExternalLinkage;
    if (auto *Variable = dyn_cast<GlobalVariable>(Global)) {
      auto *Declared =
          new GlobalVariable(Part, Variable->getValueType(), Variable->isConstant(), Linkage, nullptr,
                             Variable->getName(), nullptr, Variable->getThreadLocalMode(), Variable->getAddressSpace());
      Declared->copyAttributesFrom(Variable);
      return Declared;
    }
    Function *Declared = Function::Create(cast<FunctionType>(Global->getValueType()), Linkage, Global->getName(), Part);
    if (auto *F = dyn_cast<Function>(Global)) {
      Declared->setAttributes(F->getAttributes());
      Declared->setCallingConv(F->getCallingConv());
      Declared->setVisibility(F->getVisibility());
      Declared->setDSOLocal(F->isDSOLocal());
    }
    return Declared;
  }
};

} // namespace

extern "C" {

// The part defines the globals. From `Owned` on they are mere copies: of functions to inline, and of constants.
Module *ecc_extract(Module *Whole, GlobalObject **Globals, unsigned Count, unsigned Owned) {
  auto *Part = new Module(Whole->getName(), Whole->getContext());
  Part->setSourceFileName(Whole->getSourceFileName());
  Part->setTargetTriple(Whole->getTargetTriple());
  Part->setDataLayout(Whole->getDataLayout());
  if (NamedMDNode *Flags = Whole->getModuleFlagsMetadata())
    for (MDNode *Flag : Flags->operands())
      Part->addModuleFlag(Flag);

  Declarer Declare(*Part);
  ValueToValueMapTy Map;
  for (GlobalObject *Global : ArrayRef(Globals, Count))
    Map[Global] = Declare.materialize(Global);
  for (auto [Index, Global] : enumerate(ArrayRef(Globals, Count))) {
    auto *Copy = cast<GlobalObject>(Map[Global]);
    Copy->setLinkage(Global->getLinkage());
    if (auto *Variable = dyn_cast<GlobalVariable>(Global)) {
      cast<GlobalVariable>(Copy)->setInitializer(MapValue(Variable->getInitializer(), Map, RF_None, nullptr, &Declare));
      if (Index >= Owned)
        Copy->setName("");
      continue;
    }
    auto *From = cast<Function>(Global), *To = cast<Function>(Copy);
    for (auto [Old, New] : zip(From->args(), To->args()))
      Map[&Old] = &New;
    SmallVector<ReturnInst *> Returns;
    CloneFunctionInto(To, From, Map, CloneFunctionChangeType::DifferentModule, Returns, "", nullptr, nullptr, &Declare);
    if (Index >= Owned)
      To->setLinkage(GlobalValue::AvailableExternallyLinkage);
  }
  if (NamedMDNode *Units = Part->getNamedMetadata("llvm.dbg.cu"); Units && !Units->getNumOperands())
    Part->eraseNamedMetadata(Units);
  return Part;
}
}
