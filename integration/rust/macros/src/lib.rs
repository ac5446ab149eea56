//! The attributes of `enzyme-autodiff`, which re-exports them.

mod derivative;
mod shadow;

use derivative::Mode;
use proc_macro::TokenStream;

/// Puts a reverse-mode derivative beside a function: `#[autodiff_reverse(NAME, ACTIVITY, ...)]`, with an
/// activity for each parameter and then one for the result, if there is a result.
///
/// | Activity | Of a parameter | Of the result |
/// |---|---|---|
/// | `Const` | No derivative | It is returned |
/// | `Duplicated` | A reference, followed by a `&mut` shadow to which the gradient is added | |
/// | `Active` | A value, whose gradient is returned after the result | It is returned, and its seed comes last |
/// | `ActiveOnly` | | Its seed comes last |
#[proc_macro_attribute]
pub fn autodiff_reverse(arguments: TokenStream, function: TokenStream) -> TokenStream {
    beside(function, |function| derivative::expand(Mode::Reverse, arguments.into(), function))
}

/// Puts a forward-mode derivative beside a function: `#[autodiff_forward(NAME, ACTIVITY, ...)]`, with an
/// activity for each parameter and then one for the result, if there is a result.
///
/// | Activity | Of a parameter | Of the result |
/// |---|---|---|
/// | `Const` | No derivative | It is returned |
/// | `Dual` | It is followed by its tangent | It is returned with its tangent |
/// | `DualOnly` | The same | Its tangent is returned |
#[proc_macro_attribute]
pub fn autodiff_forward(arguments: TokenStream, function: TokenStream) -> TokenStream {
    beside(function, |function| derivative::expand(Mode::Forward, arguments.into(), function))
}

/// Lets a struct or an enum be active, if all its fields can be.
#[proc_macro_derive(Shadow)]
pub fn derive_shadow(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(shadow::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The function stays whatever is wrong, so that its callers cause no further errors.
fn beside(
    mut function: TokenStream,
    expand: impl FnOnce(syn::ItemFn) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let derivative = syn::parse(function.clone()).and_then(expand);
    function.extend(TokenStream::from(derivative.unwrap_or_else(syn::Error::into_compile_error)));
    function
}
