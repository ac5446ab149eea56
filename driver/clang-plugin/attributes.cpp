// Teaches clang Enzyme's attributes, as `__attribute__((enzyme_NAME))` and as `[[enzyme::NAME]]`.
//
// Each becomes `annotate("enzyme_NAME")`, which the engine reads, or an error. The only other change to a file is a
// mark on the unsigned arguments of Enzyme's entry points.

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTMutationListener.h"
#include "clang/AST/Attr.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/ParsedAttr.h"
#include "clang/Sema/Sema.h"
#include <cstring>

using namespace clang;

namespace {

enum Subjects { functions, globals, both };
enum Argument { none, string, variable };

struct Description {
  const char *name, *scoped_name;
  Subjects subjects;
  Argument argument;
};

constexpr Description inactive{"enzyme_inactive", "enzyme::inactive", both, none};
constexpr Description inactive_global{"enzyme_inactive_global", "enzyme::inactive_global", both, none};
constexpr Description inactive_noblock{"enzyme_inactive_noblock", "enzyme::inactive_noblock", both, none};
constexpr Description function_like{"enzyme_function_like", "enzyme::function_like", functions, string};
constexpr Description nofree{"enzyme_nofree", "enzyme::nofree", functions, none};
constexpr Description shadow{"enzyme_shadow", "enzyme::shadow", globals, variable};
constexpr Description should_recompute{"enzyme_shouldrecompute", "enzyme::shouldrecompute", functions, none};
constexpr Description sparse_accumulate{"enzyme_sparse_accumulate", "enzyme::sparse_accumulate", functions, none};

constexpr const Description *all[] = {&inactive, &inactive_global, &inactive_noblock, &function_like,
                                      &nofree,   &shadow,          &should_recompute, &sparse_accumulate};

template <unsigned Size> DiagnosticBuilder error(ASTContext &context, SourceLocation place, const char (&text)[Size]) {
  DiagnosticsEngine &diagnostics = context.getDiagnostics();
  return diagnostics.Report(place, diagnostics.getCustomDiagID(DiagnosticsEngine::Error, text));
}

Expr *address_of(ASTContext &context, VarDecl *variable) {
  const SourceLocation place = variable->getLocation();
  auto *reference = new (context) DeclRefExpr(context, variable, false, variable->getType(), VK_LValue, place);
  return UnaryOperator::Create(context, reference, UO_AddrOf, context.getPointerType(variable->getType()), VK_PRValue,
                               OK_Ordinary, place, false, FPOptionsOverride());
}

class Attribute : public ParsedAttrInfo {
public:
  Attribute(const Description &description, const char *annotation) : description(description), annotation(annotation) {
    spellings.push_back({ParsedAttr::AS_GNU, description.name});
    for (ParsedAttr::Syntax syntax : {ParsedAttr::AS_CXX11, ParsedAttr::AS_C23}) {
      spellings.append({{syntax, description.name}, {syntax, description.scoped_name}});
      // Clang skips the arguments of an attribute that it does not find under its name without the scope.
      if (description.argument != none)
        spellings.push_back({syntax, description.scoped_name + std::strlen("enzyme::")});
    }
    Spellings = spellings;
    NumArgs = description.argument != none;
  }

  bool diagAppertainsToDecl(Sema &sema, const ParsedAttr &attribute, const Decl *subject) const override {
    const auto *variable = dyn_cast<VarDecl>(subject);
    if (variable && variable->hasGlobalStorage() ? description.subjects != functions
                                                 : isa<FunctionDecl>(subject) && description.subjects != globals)
      return true;
    error(sema.Context, attribute.getLoc(),
          "'%0' applies only to %select{functions|global variables|functions and global variables}1")
        << description.name << description.subjects;
    return false;
  }

  AttrHandling handleDeclAttribute(Sema &sema, Decl *subject, const ParsedAttr &attribute) const override {
    SmallVector<Expr *, 1> arguments;
    if (description.argument != none) {
      arguments.push_back(description.argument == string ? read_name(sema, attribute)
                                                         : read_shadow(sema, cast<VarDecl>(subject), attribute));
      if (!arguments[0] || !sema.ConstantFoldAttrArgs(attribute, arguments))
        return AttributeNotApplied;
    }
    subject->addAttr(
        AnnotateAttr::Create(sema.Context, annotation, arguments.data(), arguments.size(), attribute.getRange()));
    return AttributeApplied;
  }

private:
  Expr *read_name(Sema &sema, const ParsedAttr &attribute) const {
    Expr *argument = attribute.isArgExpr(0) ? attribute.getArgAsExpr(0) : nullptr;
    const auto *text = argument ? dyn_cast<StringLiteral>(argument->IgnoreParenCasts()) : nullptr;
    if (text && text->isOrdinary())
      return argument;
    error(sema.Context, attribute.getLoc(), "'%0' takes a function's name as a string") << description.name;
    return nullptr;
  }

  Expr *read_shadow(Sema &sema, const VarDecl *subject, const ParsedAttr &attribute) const {
    Decl *named = nullptr;
    if (attribute.isArgIdent(0))
      named = sema.LookupSingleName(sema.getCurScope(), attribute.getArgAsIdent(0)->getIdentifierInfo(),
                                    attribute.getLoc(), Sema::LookupOrdinaryName);
    else if (auto *reference = dyn_cast<DeclRefExpr>(attribute.getArgAsExpr(0)->IgnoreParenCasts()))
      named = reference->getDecl();
    auto *other = dyn_cast_or_null<VarDecl>(named);
    if (!other || !other->hasGlobalStorage() || other->getTLSKind() != VarDecl::TLS_None ||
        subject->getTLSKind() != VarDecl::TLS_None || !sema.Context.hasSameType(other->getType(), subject->getType())) {
      error(sema.Context, attribute.getLoc(), "'%0' takes a global variable of the same type, and none of a thread's")
          << description.name;
      return nullptr;
    }
    sema.MarkVariableReferenced(attribute.getLoc(), other);
    return address_of(sema.Context, other);
  }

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
Registration<inactive_noblock, inactive> register_inactive_noblock;
Registration<shadow> register_shadow;
Registration<function_like> register_function_like;
Registration<nofree> register_nofree;
Registration<should_recompute> register_should_recompute;
Registration<sparse_accumulate> register_sparse_accumulate;

/// Clang only warns of an attribute that it does not know, and not even that in a system header.
class UnknownAttributes {
public:
  explicit UnknownAttributes(CompilerInstance &compiler) : compiler(compiler) {}

  void operator()(const Token &token) {
    if (depth == 0) {
      const bool opens_gnu = token.is(tok::l_paren) && before == tok::kw___attribute;
      depth = opens_gnu ? 1 : token.is(tok::l_square) && before == tok::l_square ? 2 : 0;
    } else if (token.isOneOf(tok::l_paren, tok::l_square)) {
      depth++;
    } else if (token.isOneOf(tok::r_paren, tok::r_square)) {
      depth--;
    } else if (depth == 2 && token.is(tok::identifier)) {
      const StringRef name = token.getIdentifierInfo()->getName().trim('_');
      check(token, is_in_scope && before == tok::coloncolon ? ("enzyme_" + name).str() : name.str());
      is_in_scope = name == "enzyme";
    }
    before = token.getKind();
  }

private:
  void check(const Token &token, StringRef name) {
    if (name.starts_with("enzyme_") && llvm::none_of(all, [&](const Description *it) { return name == it->name; }))
      error(compiler.getASTContext(), token.getLocation(),
            "unknown attribute '%0'; docs/modes.md lists Enzyme's [E105]")
          << name;
  }

  CompilerInstance &compiler;
  tok::TokenKind before = tok::unknown;
  /// Of brackets, within a list of attributes.
  int depth = 0;
  bool is_in_scope = false;
};

/// Hands each `unsigned` to an entry point as `__builtin_annotation(value, "enzyme_unsigned")`.
class Signs : public ASTConsumer, ASTMutationListener {
public:
  explicit Signs(CompilerInstance &compiler) : compiler(compiler) {}

  ASTMutationListener *GetASTMutationListener() override { return this; }

  void DeclarationMarkedUsed(const Decl *declaration) override { has_requests |= is_entry_point(declaration); }

  bool HandleTopLevelDecl(DeclGroupRef declarations) override {
    for (Decl *declaration : declarations)
      visit(declaration);
    return true;
  }

private:
  static bool is_entry_point(const Decl *declaration) {
    const auto *function = dyn_cast_or_null<FunctionDecl>(declaration);
    return function && function->getIdentifier() && function->getName().contains("__enzyme_");
  }

  void visit(Decl *declaration) {
    if (!has_requests || declaration->isTemplated())
      return;
    if (auto *variable = dyn_cast<VarDecl>(declaration))
      visit(variable->getInit());
    else if (auto *function = dyn_cast<FunctionDecl>(declaration))
      visit(function->doesThisDeclarationHaveABody() ? function->getBody() : nullptr);
    else if (auto *context = dyn_cast<DeclContext>(declaration))
      for (Decl *member : context->decls())
        visit(member);
  }

  void visit(Stmt *statement) {
    if (!statement)
      return;
    for (Stmt *child : statement->children())
      visit(child);
    auto *call = dyn_cast<CallExpr>(statement);
    if (!call || call->isInstantiationDependent() || !is_entry_point(call->getCalleeDecl()))
      return;
    ASTContext &context = compiler.getASTContext();
    for (unsigned index = 0; index < call->getNumArgs(); index++) {
      Expr *argument = call->getArg(index);
      const auto *inner = dyn_cast<CallExpr>(argument);
      if (!argument->isPRValue() || !context.hasSameUnqualifiedType(argument->getType(), context.UnsignedIntTy) ||
          (inner && inner->getBuiltinCallee() == Builtin::BI__builtin_annotation))
        continue;
      const StringRef mark = "enzyme_unsigned";
      const SourceLocation place = argument->getExprLoc();
      Expr *operands[] = {argument,
                          StringLiteral::Create(context, mark, StringLiteralKind::Ordinary, false,
                                                context.getStringLiteralArrayType(context.CharTy, mark.size()), place)};
      call->setArg(index, compiler.getSema().BuildBuiltinCallExpr(place, Builtin::BI__builtin_annotation, operands));
    }
  }

  CompilerInstance &compiler;
  bool has_requests = false;
};

/// Clang emits a variable's annotations only with its definition. For one that the file uses and does not define, this
/// adds `static void *__enzyme_inactive_global_NAME = &variable;`, or such a variable that names the shadow.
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
      for (AnnotateAttr *attribute : variable->getMostRecentDecl()->specific_attrs<AnnotateAttr>())
        if (!variable->hasDefinition() && llvm::is_contained({inactive.name, shadow.name}, attribute->getAnnotation()))
          name(context, variable, attribute);
  }

private:
  void name(ASTContext &context, VarDecl *variable, AnnotateAttr *attribute) {
    const SourceLocation place = variable->getLocation();
    const QualType type = variable->getType();
    if (variable->getTLSKind() != VarDecl::TLS_None || type->isReferenceType()) {
      error(context, place, "'enzyme_inactive' needs the definition of %0, whose address is not constant") << variable;
      return;
    }
    const QualType pointer = context.getPointerType(type);
    const bool has_shadow = attribute->getAnnotation() == shadow.name;
    const std::string name = (has_shadow ? "__enzyme_shadowed_" : "__enzyme_inactive_global_") +
                             variable->getName().str() + std::to_string(count++);
    TranslationUnitDecl *unit = context.getTranslationUnitDecl();
    auto *marker = VarDecl::Create(context, unit, place, place, &context.Idents.get(name), pointer, nullptr, SC_Static);
    marker->setInit(address_of(context, variable));
    if (has_shadow)
      marker->addAttr(attribute);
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
    compiler.getPreprocessor().setTokenWatcher(UnknownAttributes(compiler));
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<ExternalVariables>(compiler));
    consumers.push_back(std::make_unique<Signs>(compiler));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

FrontendPluginRegistry::Add<Action> register_action("enzyme-cc", "Tells the engine what the IR would not");

} // namespace
