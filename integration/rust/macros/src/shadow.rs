//! `#[derive(Shadow)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, Result, parse_quote};

pub fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let shadow = quote!(::enzyme_autodiff::Shadow);
    let (variants, is_flat) = match &item.data {
        Data::Struct(record) => {
            let types = record.fields.iter().map(|field| &field.ty);
            (vec![(quote!(Self), &record.fields)], quote!(true #(&& <#types as #shadow>::IS_FLAT)*))
        }
        Data::Enum(choice) => {
            let arms = choice
                .variants
                .iter()
                .map(|syn::Variant { ident, fields, .. }| (quote!(Self::#ident), fields));
            (arms.collect(), quote!(false))
        }
        Data::Union(_) => {
            return Err(Error::new(item.ident.span(), "a union cannot have a shadow: use an enum"));
        }
    };
    let comparisons: TokenStream =
        variants.iter().map(|(variant, fields)| comparison(variant, fields)).collect();
    let zeros: TokenStream = variants.iter().map(|(variant, fields)| zeros(variant, fields)).collect();
    item.generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(#shadow)));
    let (name, (parameters, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    let mut with_value = item.generics.clone();
    with_value.params.push(parse_quote!(EnzymeValue));
    let with_value = with_value.split_for_impl().0;
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters #shadow for #name #arguments #bounds {
            const IS_FLAT: bool = #is_flat;

            fn fits(&self, shadow: &Self) -> bool {
                match (self, shadow) {
                    #comparisons
                    _ => false,
                }
            }

            fn zeros(&self) -> Self {
                match *self { #zeros }
            }
        }

        #[automatically_derived]
        impl #with_value ::enzyme_autodiff::Point<EnzymeValue> for #name #arguments #bounds {
            type View = Self;
            type Gradient = Self;

            fn with_zeros(&self) -> (&Self, Self) {
                (self, #shadow::zeros(self))
            }
        }
    })
}

/// Matches two values of one variant, and compares their fields.
fn comparison(variant: &TokenStream, fields: &Fields) -> TokenStream {
    let members: Vec<_> = fields.members().collect();
    let [primals, shadows] = ["primal", "shadow"]
        .map(|side| (0..members.len()).map(|index| format_ident!("{side}{index}")).collect::<Vec<_>>());
    quote! {
        (#variant { #(#members: #primals),* }, #variant { #(#members: #shadows),* }) =>
            true #(&& ::enzyme_autodiff::Shadow::fits(#primals, #shadows))*,
    }
}

fn zeros(variant: &TokenStream, fields: &Fields) -> TokenStream {
    let members: Vec<_> = fields.members().collect();
    let names: Vec<_> = (0..members.len()).map(|index| format_ident!("field{index}")).collect();
    quote!(#variant { #(#members: ref #names),* } => #variant { #(#members: ::enzyme_autodiff::Shadow::zeros(#names)),* },)
}
