//! `plugin!`: a plugin whose author writes the WIT.

use std::env;
use std::path::PathBuf;

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{LitStr, Token};
use toolyard_wit::source::{PluginWit, read_packages};

use crate::bindings;

syn::custom_keyword!(world);

/// `"notes.wit", Notes` and perhaps `, world = "name"`.
pub(crate) struct PluginArguments {
    path: LitStr,
    implementation: Ident,
    world: Option<String>,
}

impl Parse for PluginArguments {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let path = input.parse()?;
        input.parse::<Token![,]>()?;
        let mut arguments = Self { path, implementation: input.parse()?, world: None };
        if input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            input.parse::<world>()?;
            input.parse::<Token![=]>()?;
            arguments.world = Some(input.parse::<LitStr>()?.value());
        }
        Ok(arguments)
    }
}

pub(crate) fn expand(arguments: PluginArguments) -> syn::Result<TokenStream> {
    let at_path = |message| syn::Error::new(arguments.path.span(), message);
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let packages = read_packages(&root.join(arguments.path.value())).map_err(at_path)?;
    let paths: Vec<_> = packages.iter().flatten().map(|f| f.path.display().to_string()).collect();
    let plugin = PluginWit::parse(packages, arguments.world.as_deref())
        .and_then(|wit| bindings::for_plugin(wit, &arguments.implementation))
        .map_err(at_path)?;
    Ok(quote! {
        #plugin

        // The host cannot join two such declarations. This name clashes first.
        #[cfg(target_family = "wasm")]
        #[doc(hidden)]
        #[macro_export]
        macro_rules! a_crate_holds_one_plugin {
            () => {};
        }

        // Tells cargo to build again when the WIT changes.
        #(const _: &[u8] = include_bytes!(#paths);)*
    })
}
