//! The macros of `toolyard-sdk`, which documents and re-exports them.

mod bindings;
mod code_first;
mod wit_first;

use proc_macro::TokenStream;

#[proc_macro]
pub fn plugin(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(wit_first::expand))
}

#[proc_macro_attribute]
pub fn tools(arguments: TokenStream, module: TokenStream) -> TokenStream {
    finish(syn::parse(module).map(|module| code_first::expand(arguments.into(), module)))
}

/// The SDK's own bindings to `toolyard:plugin`.
#[doc(hidden)]
#[proc_macro]
pub fn host_bindings(_: TokenStream) -> TokenStream {
    finish(bindings::for_sdk().map_err(|e| syn::Error::new(proc_macro2::Span::call_site(), e)))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}
