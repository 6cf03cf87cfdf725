//! Turns WIT into Rust: wit-bindgen's bindings, the embedded declaration, and the export.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;
use toolyard_wit::section;
use toolyard_wit::source::{PluginWit, offered};
use wit_bindgen_core::{Files, WorldGenerator};
use wit_bindgen_rust::{Opts, WithOption};
use wit_parser::WorldItem;

pub(crate) fn for_sdk() -> Result<TokenStream, String> {
    let wit = PluginWit::parse(vec![offered()], None)?;
    // Outside a plugin an import is a stub, which would abort the process and every test in it.
    let source = generate(wit, "crate", Vec::new())?;
    let stubs = source.replace("unsafe extern \"C\" fn wit_import", "unsafe fn wit_import");
    parse(&stubs.replace("{ unreachable!() }", "{ crate::testing::needs_the_host() }"))
}

/// Everything that makes the type `implementation` the plugin that `wit` declares.
pub(crate) fn for_plugin(wit: PluginWit, implementation: &Ident) -> Result<TokenStream, String> {
    if wit.resolve.worlds[wit.world].exports.is_empty() {
        let world = &wit.section.world;
        return Err(format!("the world `{world}` has no tools: export an interface or a function"));
    }
    let declaration = wit.section.to_json();
    let (name, length, bytes) =
        (section::NAME, declaration.len(), Literal::byte_string(&declaration));
    let from_sdk = interfaces_from_sdk(&wit);
    let bindings = parse(&generate(wit, "::toolyard_sdk", from_sdk)?)?;
    Ok(quote! {
        #[allow(unused_imports)]
        pub use self::__toolyard::*;

        #[allow(dead_code, missing_docs, unsafe_code, clippy::all, clippy::pedantic)]
        #[allow(clippy::undocumented_unsafe_blocks)]
        mod __toolyard {
            #bindings

            // Also keeps the tools from being dead code in a native build, which exports nothing.
            type __Plugin = super::#implementation;

            #[cfg(target_family = "wasm")]
            const _: () = {
                export!(__Plugin);

                #[used]
                #[unsafe(link_section = #name)]
                static DECLARATION: [u8; #length] = *#bytes;

                #[used]
                #[unsafe(link_section = ".init_array")]
                static START: extern "C" fn() = ::toolyard_sdk::__private::start;
            };
        }
    })
}

/// The imported interfaces of `toolyard:plugin`, each with the SDK module that stands for it.
fn interfaces_from_sdk(wit: &PluginWit) -> Vec<(String, WithOption)> {
    let from_sdk = |import: &WorldItem| {
        let WorldItem::Interface { id, .. } = import else { return None };
        let full_name = wit.resolve.id_of(*id)?;
        let name = full_name.strip_prefix("toolyard:plugin/")?.split('@').next()?;
        let module = WithOption::Path(format!("::toolyard_sdk::{name}"));
        Some((full_name, module))
    };
    wit.resolve.worlds[wit.world].imports.values().filter_map(from_sdk).collect()
}

fn generate(
    mut wit: PluginWit,
    sdk: &str,
    with: Vec<(String, WithOption)>,
) -> Result<String, String> {
    let options = Opts {
        runtime_path: Some(format!("{sdk}::__private::rt")),
        with,
        generate_all: true,
        generate_unused_types: true,
        ..Opts::default()
    };
    let mut files = Files::default();
    let generated = options.build().generate(&mut wit.resolve, wit.world, &mut files);
    generated.map_err(|error| format!("{error:#}"))?;
    Ok(files.iter().map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect())
}

fn parse(source: &str) -> Result<TokenStream, String> {
    source.parse().map_err(|error| format!("wit-bindgen wrote invalid Rust: {error}"))
}
