// Reading, writing and merging modules.

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Linker/IRMover.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Transforms/IPO/FunctionImport.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace {

// A `Linker` surveys its whole module when it is made, so one serves for all guests.
struct Merger {
  Module &Host;
  Linker Link;
  // LLVM merges types that look alike, and only its name tells a union from a struct.
  DenseSet<StructType *> Unions;
};

bool isUnion(StructType *Type) { return Type->getName().starts_with("union."); }

StructType *layoutOf(StructType *Type) {
  return StructType::get(Type->getContext(), Type->elements(), Type->isPacked());
}

} // namespace

extern "C" {

// Links the runtime routines in, for the module's own target. Returns whether they fit it.
bool ecc_link_runtime(Module *M, const char *Bitcode, size_t Size) {
  auto Runtime = cantFail(parseBitcodeFile(MemoryBufferRef(StringRef(Bitcode, Size), "support"), M->getContext()));
  if (!M->getTargetTriple().empty() && M->getTargetTriple().getArch() != Runtime->getTargetTriple().getArch())
    return false;
  Runtime->setTargetTriple(M->getTargetTriple());
  Runtime->setDataLayout(M->getDataLayout());
  while (!Runtime->named_metadata_empty())
    Runtime->eraseNamedMetadata(&*Runtime->named_metadata_begin());
  // A routine that asks for AVX is only called where the processor has it.
  for (Function &F : *Runtime)
    if (!F.getFnAttribute("target-features").getValueAsString().contains("+avx"))
      for (const char *Name : {"target-cpu", "target-features", "tune-cpu"})
        F.removeFnAttr(Name);
  return !Linker::linkModules(*M, std::move(Runtime));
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

// Null if the bytes have no such module. With `OnlyGlobals`, the bodies of its functions stay unread.
Module *ecc_read_bitcode(LLVMContext *Context, const char *Bitcode, size_t Size, unsigned Index, bool OnlyGlobals) {
  auto Buffer = MemoryBuffer::getMemBufferCopy(StringRef(Bitcode, Size));
  auto Modules = expectedToOptional(getBitcodeModuleList(*Buffer));
  if (!Modules || Index >= Modules->size())
    return nullptr;
  BitcodeModule &Chosen = (*Modules)[Index];
  auto Read =
      expectedToOptional(OnlyGlobals ? Chosen.getLazyModule(*Context, true, false) : Chosen.parseModule(*Context));
  if (Read && OnlyGlobals)
    (*Read)->setOwnedMemoryBuffer(std::move(Buffer));
  return Read ? Read->release() : nullptr;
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

bool ecc_is_device(Module *M) { return M->getTargetTriple().isGPU(); }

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

Merger *ecc_merger_new(Module *M) { return new Merger{*M, Linker(*M), {}}; }

// Moves all of the guest into the module, whose own flags prevail. Returns whether that worked.
bool ecc_merge(Merger *Into, Module *Guest) {
  Module &M = Into->Host;
  Guest->setTargetTriple(M.getTargetTriple());
  Guest->setDataLayout(M.getDataLayout());
  if (NamedMDNode *Flags = Guest->getModuleFlagsMetadata())
    Guest->eraseNamedMetadata(Flags);
  if (Guest->getNamedMetadata("llvm.dbg.cu") && !M.getModuleFlag("Debug Info Version"))
    M.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  for (StructType *Type : Guest->getIdentifiedStructTypes())
    if (isUnion(Type))
      Into->Unions.insert(layoutOf(Type));
  return !Into->Link.linkInModule(std::unique_ptr<Module>(Guest));
}

void ecc_merger_finish(Merger *Into) {
  if (!Into->Unions.empty())
    for (StructType *Type : Into->Host.getIdentifiedStructTypes())
      if (!isUnion(Type) && Into->Unions.contains(layoutOf(Type)))
        Type->setName("union.merged");
  delete Into;
}

// No pass may remove these globals, or change their types or their parameters.
void ecc_keep(Module *M, GlobalValue **Globals, unsigned Count) { appendToCompilerUsed(*M, ArrayRef(Globals, Count)); }

GlobalValue *ecc_add_local_alias(GlobalValue *Global, const char *Name) {
  GlobalAlias *Alias = GlobalAlias::create(GlobalValue::InternalLinkage, Name, Global);
  Alias->setThreadLocalMode(Global->getThreadLocalMode());
  return Alias;
}

// Direct calls keep their callee.
void ecc_replace_address(GlobalValue *Global, Constant *Other) {
  Global->replaceUsesWithIf(Other, [](Use &Operand) {
    auto *Call = dyn_cast<CallBase>(Operand.getUser());
    return !(Call && Call->isCallee(&Operand)) && !isa<BlockAddress, Function>(Operand.getUser());
  });
}

// Afterwards no instruction uses the global by way of a constant.
void ecc_expose_uses(GlobalValue *Global) { convertUsersOfConstantsToInstructions({Global}); }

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
}
