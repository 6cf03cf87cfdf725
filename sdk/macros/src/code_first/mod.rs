//! `#[tools]`: a plugin whose author writes only Rust.
//!
//! The module is read into a [`model::ToolModule`], which is written out as WIT and then built like any
//! WIT-first plugin, with glue that converts between the author's types and the generated ones.

mod docs;
mod glue;
mod model;
mod names;
mod read;
mod types;
mod wit;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Item, ItemMod};
use toolyard_wit::source::{PluginWit, WitFile};

use crate::bindings;

pub(crate) fn expand(arguments: TokenStream, mut module: ItemMod) -> TokenStream {
    let additions = additions(arguments, &module).unwrap_or_else(Error::into_compile_error);
    // The module is kept even after a mistake, so that its own code still gets checked.
    let Some((_, items)) = &mut module.content else { return additions };
    items.iter_mut().for_each(read::remove_markers);
    items.push(Item::Verbatim(additions));
    quote!(#module)
}

fn additions(arguments: TokenStream, module: &ItemMod) -> syn::Result<TokenStream> {
    let plugin = read::plugin(arguments, module)?;
    let path = format!("{}.wit", plugin.name).into();
    let file = WitFile { path, text: wit::write(&plugin) };
    let bindings = PluginWit::parse(vec![vec![file]], None)
        .and_then(|wit| bindings::for_plugin(wit, &syn::parse_quote!(Plugin)))
        .map_err(|problem| {
            Error::new(module.ident.span(), format!("this module makes no valid WIT: {problem}"))
        })?;
    let glue = glue::write(&plugin);
    Ok(quote! {
        #[allow(deprecated, clippy::all, clippy::pedantic)]
        mod __toolyard_plugin {
            pub struct Plugin;

            #bindings
            #glue
        }
    })
}
