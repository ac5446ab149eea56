//! Writes the function that makes a request. It holds no `unsafe`, so its types are checked like any others.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, FnArg, GenericParam, Ident, ItemFn, Pat, Result, ReturnType, Signature, Token, Type};

/// The crate has requests for one more, which is the result.
const MOST_ACTIVE: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Forward,
    Reverse,
}

/// The parts of the derivative, as they are gathered.
#[derive(Default)]
struct Parts {
    parameters: Vec<TokenStream>,
    /// Statements before the request.
    locals: Vec<TokenStream>,
    /// Each argument of the request, and the name under which the closure gets it.
    active: Vec<(TokenStream, Ident)>,
    /// What the closure passes to the function.
    operands: Vec<TokenStream>,
    /// Each value that is returned, and its type.
    results: Vec<(TokenStream, Type)>,
}

pub fn expand(mode: Mode, arguments: TokenStream, function: ItemFn) -> Result<TokenStream> {
    let words = Punctuated::<Ident, Token![,]>::parse_terminated.parse2(arguments)?;
    let (words, signature) = (Vec::from_iter(words), &function.sig);
    let result = match &signature.output {
        ReturnType::Type(_, ty) if !matches!(&**ty, Type::Tuple(unit) if unit.elems.is_empty()) => {
            Some(&**ty)
        }
        _ => None,
    };
    let count = signature.inputs.len() + usize::from(result.is_some());
    let Some((name, activities)) = words.split_first().filter(|(_, activities)| activities.len() == count)
    else {
        let also = if result.is_some() { " and one for the result" } else { "" };
        let message =
            format!("expected the derivative's name and {count} activities: one for each parameter{also}");
        return Err(Error::new(Span::call_site(), message));
    };
    if let Some(keyword) = signature.asyncness {
        return Err(Error::new(keyword.span, "an `async` function cannot be differentiated"));
    }

    let mut parts = Parts::default();
    for (index, (input, activity)) in signature.inputs.iter().zip(activities).enumerate() {
        parts.add_parameter(mode, index, input, activity)?;
    }
    if !(1..=MOST_ACTIVE).contains(&parts.active.len()) {
        return Err(Error::new(name.span(), format!("from 1 to {MOST_ACTIVE} parameters must be active")));
    }
    let mut body = call(signature, &parts.operands);
    if let Some(ty) = result {
        body = parts.add_result(mode, ty, &activities[count - 1], body)?;
    }

    let Parts { parameters, locals, active, results, .. } = parts;
    let ((arguments, names), (values, types)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
        (active.into_iter().unzip(), results.into_iter().unzip());
    let (ItemFn { vis, .. }, Signature { unsafety, generics, ident, .. }) = (&function, signature);
    let (bounds, summary) = (&generics.where_clause, format!("The derivative of `{ident}`."));
    let request = if mode == Mode::Reverse { quote!(reverse) } else { quote!(forward) };
    Ok(quote! {
        #[doc = #summary]
        #[track_caller]
        #[allow(unused_parens, clippy::too_many_arguments, clippy::ptr_arg, clippy::unused_unit)]
        #[allow(clippy::needless_arbitrary_self_type)]
        #vis #unsafety fn #name #generics(#(#parameters),*) -> (#(#types),*) #bounds {
            #(#locals)*
            ::enzyme_autodiff::request::#request((#(#arguments,)*), move |(#(#names,)*)| { #body; });
            (#(#values),*)
        }
    })
}

fn call(signature: &Signature, operands: &[TokenStream]) -> TokenStream {
    let generics = signature.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    });
    let (name, owner) = (&signature.ident, signature.receiver().map(|_| quote!(Self::)));
    let call = quote!(#owner #name::<#(#generics),*>(#(#operands),*));
    if signature.unsafety.is_some() { quote!(unsafe { #call }) } else { call }
}

/// A name that none of the user's can meet.
fn local(name: &str, index: usize) -> Ident {
    format_ident!("{name}{index}", span = Span::mixed_site())
}

impl Parts {
    fn add_parameter(&mut self, mode: Mode, index: usize, input: &FnArg, activity: &Ident) -> Result<()> {
        let (name, mut ty) = match input {
            FnArg::Receiver(receiver) => (Ident::from(receiver.self_token), &*receiver.ty),
            FnArg::Typed(typed) => match &*typed.pat {
                Pat::Ident(pattern) => (pattern.ident.clone(), &*typed.ty),
                _ => (local("argument", index), &*typed.ty),
            },
        };
        while let Type::Group(group) = ty {
            ty = &group.elem;
        }
        let (label, inner) = (name.to_string(), local("primal", index));
        let shadow = format_ident!("d_{name}", span = Span::mixed_site());
        let request = quote_spanned!(ty.span()=> ::enzyme_autodiff::request);
        self.parameters.push(quote!(#name: #ty));
        let (argument, operand) = match (mode, &*activity.to_string(), ty) {
            (_, "Const", _) => {
                self.operands.push(name.into_token_stream());
                return Ok(());
            }
            (Mode::Reverse, "Duplicated" | "DuplicatedOnly", Type::Reference(reference))
            | (Mode::Forward, "Dual" | "DualOnly", Type::Reference(reference)) => {
                let pointee = &reference.elem;
                let (shadow_type, argument) = match (reference.mutability, mode) {
                    (Some(_), _) => (quote!(&mut #pointee), quote!(#request::writes(#label, #name, #shadow))),
                    (None, Mode::Reverse) => {
                        (quote!(&mut #pointee), quote!(#request::reads(#label, #name, #shadow)))
                    }
                    (None, Mode::Forward) => {
                        self.locals.push(quote!(let #shadow = #request::apart(#name, #shadow);));
                        (quote!(&#pointee), quote!(#request::tangent(#label, #name, &*#shadow)))
                    }
                };
                self.parameters.push(quote!(#shadow: #shadow_type));
                (argument, quote!(#inner))
            }
            (Mode::Forward, "Dual" | "DualOnly", _) => {
                self.parameters.push(quote!(#shadow: #ty));
                (quote!(#request::tangent(#label, &#name, &#shadow)), quote!(*#inner))
            }
            (Mode::Reverse, "Active", Type::Reference(_)) => {
                return Err(Error::new(
                    activity.span(),
                    "a reference cannot be `Active`: mark it `Duplicated`",
                ));
            }
            (Mode::Reverse, "Active", _) => {
                self.locals.push(quote!(let mut #shadow: #ty = #request::zero();));
                self.results.push((quote!(#shadow), ty.clone()));
                (quote!(#request::reads(#label, &#name, &mut #shadow)), quote!(*#inner))
            }
            (Mode::Reverse, "Duplicated" | "DuplicatedOnly", _) => {
                return Err(Error::new(
                    activity.span(),
                    "only a reference can be `Duplicated`: mark a value `Active`",
                ));
            }
            (Mode::Reverse, ..) => {
                return Err(Error::new(activity.span(), "expected `Const`, `Active` or `Duplicated`"));
            }
            (Mode::Forward, ..) => return Err(Error::new(activity.span(), "expected `Const` or `Dual`")),
        };
        self.active.push((argument, inner));
        self.operands.push(operand);
        Ok(())
    }

    /// Returns the statement that stores the call's value.
    fn add_result(
        &mut self,
        mode: Mode,
        ty: &Type,
        activity: &Ident,
        call: TokenStream,
    ) -> Result<TokenStream> {
        let [value, shadow, place] =
            ["value", "seed", "place"].map(|name| Ident::new(name, Span::mixed_site()));
        let request = quote_spanned!(ty.span()=> ::enzyme_autodiff::request);
        let is_wanted = match (mode, &*activity.to_string()) {
            (_, "Const") => {
                self.locals
                    .push(quote!(let mut #value = ::core::option::Option::None; let #place = &mut #value;));
                self.results.insert(0, (quote!(#value.unwrap()), ty.clone()));
                return Ok(quote!(*#place = ::core::option::Option::Some(#call)));
            }
            (Mode::Reverse, "Active") | (Mode::Forward, "Dual") => true,
            (Mode::Reverse, "ActiveOnly") | (Mode::Forward, "DualOnly") => false,
            (Mode::Reverse, _) => {
                return Err(Error::new(activity.span(), "expected `Const`, `Active` or `ActiveOnly`"));
            }
            (Mode::Forward, _) => {
                return Err(Error::new(activity.span(), "expected `Const`, `Dual` or `DualOnly`"));
            }
        };
        self.locals.push(quote!(let mut #value: #ty = #request::zero();));
        if mode == Mode::Reverse {
            self.parameters.push(quote!(mut #shadow: #ty));
        } else {
            self.locals.push(quote!(let mut #shadow: #ty = #request::zero();));
            self.results.push((quote!(#shadow), ty.clone()));
        }
        if is_wanted {
            self.results.insert(0, (quote!(#value), ty.clone()));
            self.active.push((quote!(#request::writes("", &mut #value, &mut #shadow)), place.clone()));
            Ok(quote!(*#place = #call))
        } else {
            self.active.push((quote!(#request::unneeded(&mut #value, &mut #shadow)), place.clone()));
            Ok(quote!(*#place.0 = #call))
        }
    }
}
