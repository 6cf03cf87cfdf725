//! `#[tools]`: a plugin whose author writes only Rust.
//!
//! The module is read into a [`model::ToolModule`], which is written out as WIT and then built like any
//! WIT-first plugin, with glue that converts between the author's types and the generated ones.
//! Each module of a crate is a plugin of its own in this way, and the host joins their declarations.

mod docs;
mod glue;
mod model;
mod names;
mod read;
mod resolve;
mod serde;
mod sources;
mod types;
mod wit;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Item, ItemMod};
use toolyard_wit::section::GENERATED;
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
    let text = wit::write(&plugin);
    let file = WitFile { path: GENERATED.into(), text: text.clone() };
    let bindings = PluginWit::parse(vec![vec![file]], None)
        .and_then(|wit| bindings::for_plugin(wit, &syn::parse_quote!(Plugin)))
        .map_err(|problem| in_the_source(&problem, &text, module))?;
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

/// Points a mistake in the generated WIT at the doc line that it came from.
fn in_the_source(problem: &str, wit: &str, module: &ItemMod) -> Error {
    let at_line = || {
        let (number, problem) =
            problem.strip_prefix(GENERATED)?.strip_prefix(':')?.split_once(": ")?;
        let line = wit.lines().nth(number.parse::<usize>().ok()?.checked_sub(1)?)?;
        let line = line.trim().strip_prefix("///")?.trim();
        Some(match docs::find(quote!(#module), line) {
            Some(span) => Error::new(span, problem),
            None => Error::new(module.ident.span(), format!("in `{line}`: {problem}")),
        })
    };
    at_line().unwrap_or_else(|| {
        Error::new(module.ident.span(), format!("this module makes no valid WIT: {problem}"))
    })
}
