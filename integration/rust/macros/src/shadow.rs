//! `#[derive(Shadow)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, Result, parse_quote};

pub fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let shadow = quote!(::enzyme_autodiff::Shadow);
    let (arms, is_flat) = match &item.data {
        Data::Struct(record) => {
            let types = record.fields.iter().map(|field| &field.ty);
            (arm(quote!(Self), &record.fields), quote!(true #(&& <#types as #shadow>::IS_FLAT)*))
        }
        Data::Enum(choice) => {
            let arms = choice
                .variants
                .iter()
                .map(|syn::Variant { ident, fields, .. }| arm(quote!(Self::#ident), fields));
            (arms.collect(), quote!(false))
        }
        Data::Union(_) => {
            return Err(Error::new(item.ident.span(), "a union cannot have a shadow: use an enum"));
        }
    };
    item.generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(#shadow)));
    let (name, (parameters, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters #shadow for #name #arguments #bounds {
            const IS_FLAT: bool = #is_flat;

            fn fits(&self, shadow: &Self) -> bool {
                match (self, shadow) {
                    #arms
                    _ => false,
                }
            }
        }
    })
}

/// Matches two values of one variant, and compares their fields.
fn arm(variant: TokenStream, fields: &Fields) -> TokenStream {
    let members: Vec<_> = fields.members().collect();
    let [primals, shadows] = ["primal", "shadow"]
        .map(|side| (0..members.len()).map(|index| format_ident!("{side}{index}")).collect::<Vec<_>>());
    quote! {
        (#variant { #(#members: #primals),* }, #variant { #(#members: #shadows),* }) =>
            true #(&& ::enzyme_autodiff::Shadow::fits(#primals, #shadows))*,
    }
}
