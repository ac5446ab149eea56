// What is known of the source, and diagnostics.

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

extern "C" {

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

// DWARF's encoding of a basic type, or zero.
unsigned ecc_debug_encoding(DIType *Type) {
  return isa<DIBasicType>(Type) ? cast<DIBasicType>(Type)->getEncoding() : 0;
}

// How many dimensions a Fortran array has if its descriptor gives its shape, and else zero.
unsigned ecc_debug_described_rank(DIType *Type) {
  auto *Array = dyn_cast<DICompositeType>(Type);
  return Array && Array->getRawDataLocation() ? std::max(1u, unsigned(Array->getElements().size())) : 0;
}

// The name of a parameter, which counts from one. The caller frees the result with LLVMDisposeMessage.
char *ecc_debug_parameter_name(Function *F, unsigned Number) {
  for (Instruction &I : instructions(F))
    for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
      if (Record.getVariable()->getArg() == Number && Record.getVariable()->getScope() == F->getSubprogram())
        return strdup(Record.getVariable()->getName().str().c_str());
  return strdup("");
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
