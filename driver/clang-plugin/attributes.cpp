// Teaches clang Enzyme's attributes, as `__attribute__((enzyme_NAME))` and as `[[enzyme::NAME]]`.
//
// Each becomes `annotate("enzyme_NAME")`, which the engine reads, or an error. Nothing else in a file changes.

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTMutationListener.h"
#include "clang/AST/Attr.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Sema/ParsedAttr.h"
#include "clang/Sema/Sema.h"
#include <cstring>

using namespace clang;

namespace {

struct Description {
  const char *name, *scoped_name;
  bool suits_globals, takes_string;
};

constexpr Description inactive{"enzyme_inactive", "enzyme::inactive", true, false};
constexpr Description inactive_global{"enzyme_inactive_global", "enzyme::inactive_global", true, false};
constexpr Description function_like{"enzyme_function_like", "enzyme::function_like", false, true};
constexpr Description nofree{"enzyme_nofree", "enzyme::nofree", false, false};
constexpr Description should_recompute{"enzyme_shouldrecompute", "enzyme::shouldrecompute", false, false};
constexpr Description sparse_accumulate{"enzyme_sparse_accumulate", "enzyme::sparse_accumulate", false, false};

template <unsigned Size> DiagnosticBuilder error(ASTContext &context, SourceLocation place, const char (&text)[Size]) {
  DiagnosticsEngine &diagnostics = context.getDiagnostics();
  return diagnostics.Report(place, diagnostics.getCustomDiagID(DiagnosticsEngine::Error, text));
}

class Attribute : public ParsedAttrInfo {
public:
  Attribute(const Description &description, const char *annotation) : description(description), annotation(annotation) {
    spellings.push_back({ParsedAttr::AS_GNU, description.name});
    for (ParsedAttr::Syntax syntax : {ParsedAttr::AS_CXX11, ParsedAttr::AS_C23}) {
      spellings.append({{syntax, description.name}, {syntax, description.scoped_name}});
      // Clang skips the arguments of an attribute that it does not find under its name without the scope.
      if (description.takes_string)
        spellings.push_back({syntax, description.scoped_name + std::strlen("enzyme::")});
    }
    Spellings = spellings;
    NumArgs = description.takes_string;
  }

  bool diagAppertainsToDecl(Sema &sema, const ParsedAttr &attribute, const Decl *subject) const override {
    const auto *variable = dyn_cast<VarDecl>(subject);
    if (isa<FunctionDecl>(subject) || (description.suits_globals && variable && variable->hasGlobalStorage()))
      return true;
    error(sema.Context, attribute.getLoc(), "'%0' applies only to functions%select{| and global variables}1")
        << description.name << description.suits_globals;
    return false;
  }

  AttrHandling handleDeclAttribute(Sema &sema, Decl *subject, const ParsedAttr &attribute) const override {
    SmallVector<Expr *, 1> arguments;
    if (description.takes_string) {
      Expr *argument = attribute.isArgExpr(0) ? attribute.getArgAsExpr(0) : nullptr;
      const auto *text = argument ? dyn_cast<StringLiteral>(argument->IgnoreParenCasts()) : nullptr;
      if (!text || !text->isOrdinary()) {
        error(sema.Context, attribute.getLoc(), "'%0' takes a function's name as a string") << description.name;
        return AttributeNotApplied;
      }
      arguments.push_back(argument);
      if (!sema.ConstantFoldAttrArgs(attribute, arguments))
        return AttributeNotApplied;
    }
    subject->addAttr(
        AnnotateAttr::Create(sema.Context, annotation, arguments.data(), arguments.size(), attribute.getRange()));
    return AttributeApplied;
  }

private:
  const Description &description;
  const char *annotation;
  SmallVector<Spelling> spellings;
};

template <const Description &Written, const Description &Meant = Written> class Registration {
  struct Info : Attribute {
    Info() : Attribute(Written, Meant.name) {}
  };
  ParsedAttrInfoRegistry::Add<Info> entry{Written.name, ""};
};

Registration<inactive> register_inactive;
Registration<inactive_global, inactive> register_inactive_global;
Registration<function_like> register_function_like;
Registration<nofree> register_nofree;
Registration<should_recompute> register_should_recompute;
Registration<sparse_accumulate> register_sparse_accumulate;

/// Clang emits a variable's annotations only with its definition. For an inactive one that the file uses and does
/// not define, this adds `static void *__enzyme_inactive_global_NAME = &variable;`.
class ExternalVariables : public ASTConsumer, ASTMutationListener {
public:
  explicit ExternalVariables(CompilerInstance &compiler) : compiler(compiler) {}

  ASTMutationListener *GetASTMutationListener() override { return this; }

  void DeclarationMarkedUsed(const Decl *declaration) override {
    if (const auto *variable = dyn_cast<VarDecl>(declaration); variable && variable->hasGlobalStorage())
      used.insert(const_cast<VarDecl *>(variable->getCanonicalDecl()));
  }

  void HandleTranslationUnit(ASTContext &context) override {
    for (VarDecl *variable : used.takeVector())
      if (!variable->hasDefinition() && is_inactive(variable->getMostRecentDecl()))
        name_as_inactive(context, variable);
  }

private:
  static bool is_inactive(const VarDecl *variable) {
    return llvm::any_of(variable->specific_attrs<AnnotateAttr>(),
                        [](const AnnotateAttr *attribute) { return attribute->getAnnotation() == inactive.name; });
  }

  void name_as_inactive(ASTContext &context, VarDecl *variable) {
    const SourceLocation place = variable->getLocation();
    const QualType type = variable->getType();
    if (variable->getTLSKind() != VarDecl::TLS_None || type->isReferenceType()) {
      error(context, place, "'enzyme_inactive' needs the definition of %0, whose address is not constant") << variable;
      return;
    }
    const QualType pointer = context.getPointerType(type);
    const std::string name = "__enzyme_inactive_global_" + variable->getName().str() + std::to_string(count++);
    TranslationUnitDecl *unit = context.getTranslationUnitDecl();
    auto *marker = VarDecl::Create(context, unit, place, place, &context.Idents.get(name), pointer, nullptr, SC_Static);
    auto *reference = new (context) DeclRefExpr(context, variable, false, type, VK_LValue, place);
    marker->setInit(UnaryOperator::Create(context, reference, UO_AddrOf, pointer, VK_PRValue, OK_Ordinary, place, false,
                                          FPOptionsOverride()));
    marker->setImplicit();
    marker->addAttr(UsedAttr::CreateImplicit(context));
    marker->addAttr(NoDebugAttr::CreateImplicit(context));
    // LLVM leaves this section out of the object, so the link needs the variable only if the code does.
    marker->addAttr(SectionAttr::CreateImplicit(context, "llvm.metadata"));
    unit->addDecl(marker);
    compiler.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(marker));
  }

  CompilerInstance &compiler;
  llvm::SetVector<VarDecl *> used;
  unsigned count = 0;
};

struct Action : PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    return std::make_unique<ExternalVariables>(compiler);
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

FrontendPluginRegistry::Add<Action> register_action("enzyme-cc", "Marks external variables as inactive");

} // namespace
