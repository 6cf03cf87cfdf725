//! Implements the generated `Guest` traits by calling the author's functions.
//!
//! The glue sits in a module inside the author's, so `super` reaches even private items and fields.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use super::model::{
    Fallback, NamedType, NamedTypeKind, Passing, RustCase, RustField, RustFields, RustType, ToolFn,
    ToolGroup, ToolModule,
};
use super::names::{camel, snake};

/// Which way a value is converted.
#[derive(Clone, Copy)]
enum ConvertTo {
    Author,
    Bindings,
}

impl ConvertTo {
    /// Puts the two forms of something in the order of the conversion.
    fn order<T>(self, authors: T, generated: T) -> (T, T) {
        match self {
            Self::Author => (generated, authors),
            Self::Bindings => (authors, generated),
        }
    }
}

struct Glue<'a>(&'a ToolModule);

pub(super) fn write(plugin: &ToolModule) -> TokenStream {
    let glue = Glue(plugin);
    let implement = |(index, group): (usize, &ToolGroup)| {
        let module = glue.module(index);
        let methods = group.tools.iter().map(|tool| glue.method(tool));
        quote!(impl #module::Guest for Plugin { #(#methods)* })
    };
    plugin.groups.iter().enumerate().map(implement).collect()
}

impl Glue<'_> {
    fn module(&self, group: usize) -> TokenStream {
        let ToolModule { namespace, name, groups, .. } = self.0;
        let path = [namespace, name, &groups[group].name].map(|name| snake(name));
        quote!(exports #(::#path)*)
    }

    fn method(&self, tool: &ToolFn) -> TokenStream {
        let (method, function) = (snake(&tool.name), &tool.path);
        let names = variables(tool.parameters.len());
        let types = tool.parameters.iter().map(|parameter| self.generated_type(&parameter.ty));
        let arguments = tool.parameters.iter().zip(&names).map(|(parameter, name)| {
            let value = self.convert(&parameter.ty, quote!(#name), ConvertTo::Author);
            match parameter.passing {
                Passing::Owned => value,
                Passing::Borrowed => quote!(&#value),
                Passing::OptionalBorrowed => quote!(#value.as_ref().map(|value| value as &_)),
            }
        });

        let output = tool.output.as_ref();
        let mut returned = self.generated_or_unit(output);
        let mut converted = self.convert_or_unit(output, ConvertTo::Bindings);
        if let Some(span) = tool.error {
            returned = quote!(Result<#returned, String>);
            let describe = quote_spanned!(span=> |error| ::toolyard_sdk::__private::ToolError::describe(error));
            converted = quote!(value.map(|value| #converted).map_err(#describe));
        }
        quote! {
            fn #method(#(#names: #types),*) -> #returned {
                let _flush = ::toolyard_sdk::__private::FlushOutput;
                match #function(#(#arguments),*) { value => #converted }
            }
        }
    }

    fn generated_type(&self, ty: &RustType) -> TokenStream {
        let parts: Vec<_> = ty.parts().into_iter().map(|part| self.generated_type(part)).collect();
        match ty {
            RustType::Scalar { rust, .. } => {
                let name = format_ident!("{rust}");
                quote!(#name)
            }
            RustType::String | RustType::Path | RustType::Json(_) => quote!(String),
            RustType::Handle(handle) => {
                let name = camel(handle.name);
                quote!(::toolyard_sdk::#name)
            }
            RustType::Map(..) => quote!(Vec<(String, #(#parts)*)>),
            RustType::List(_) => quote!(Vec<#(#parts)*>),
            RustType::Option(_) => quote!(Option<#(#parts)*>),
            RustType::Tuple(_) => quote!((#(#parts,)*)),
            RustType::Result(ok, err) => {
                let [ok, err] = [ok, err].map(|side| self.generated_or_unit(side.as_deref()));
                quote!(Result<#ok, #err>)
            }
            RustType::Named(named) => self.generated_name(named, &named.name),
        }
    }

    fn generated_or_unit(&self, ty: Option<&RustType>) -> TokenStream {
        ty.map_or(quote!(()), |ty| self.generated_type(ty))
    }

    fn generated_name(&self, owner: &NamedType, name: &str) -> TokenStream {
        let (module, name) = (self.module(owner.group), camel(name));
        quote!(#module::#name)
    }

    /// An expression for `value`, converted. It can take a method call without parentheses.
    fn convert(&self, ty: &RustType, value: TokenStream, to: ConvertTo) -> TokenStream {
        let inner = |ty| self.convert_or_unit(ty, to);
        match (ty, to) {
            (RustType::Scalar { rust: "u32" | "i32", .. }, _) => {
                quote!(::toolyard_sdk::__private::resize(#value))
            }
            (RustType::String, ConvertTo::Bindings) => quote!(String::from(#value)),
            (RustType::Scalar { .. } | RustType::String | RustType::Handle(_), _) => value,
            (RustType::Path, ConvertTo::Author) => quote!(::std::path::PathBuf::from(#value)),
            (RustType::Path, ConvertTo::Bindings) => quote!(#value.to_string_lossy().into_owned()),
            (RustType::Json(_), ConvertTo::Author) => {
                quote!(#value.parse::<::serde_json::Value>().expect("the host sends valid JSON"))
            }
            (RustType::Json(_), ConvertTo::Bindings) => {
                quote!(::serde_json::Value::to_string(&#value))
            }
            (RustType::List(item), _) => {
                let item = inner(Some(item));
                quote!(#value.into_iter().map(|value| #item).collect::<Vec<_>>())
            }
            (RustType::Map(_, item), _) => {
                let item = inner(Some(item));
                let entries = quote!(#value.into_iter().map(|(key, value)| (key, #item)));
                match to {
                    ConvertTo::Author => quote!(::toolyard_sdk::__private::into_map(#entries)),
                    ConvertTo::Bindings => quote!(::toolyard_sdk::__private::sorted(#entries)),
                }
            }
            (RustType::Option(some), _) => {
                let some = inner(Some(some));
                quote!(#value.map(|value| #some))
            }
            (RustType::Result(ok, err), _) => {
                let (ok, err) = (inner(ok.as_deref()), inner(err.as_deref()));
                quote!(#value.map(|value| #ok).map_err(|value| #err))
            }
            (RustType::Tuple(types), _) => {
                let names = variables(types.len());
                let parts =
                    types.iter().zip(&names).map(|(ty, n)| self.convert(ty, quote!(#n), to));
                quote!((match #value { (#(#names,)*) => (#(#parts,)*) }))
            }
            (RustType::Named(named), _) => {
                let arms = self.arms(named, to);
                quote!((match #value { #(#arms,)* }))
            }
        }
    }

    /// Converts a variable called `value`.
    fn convert_or_unit(&self, ty: Option<&RustType>, to: ConvertTo) -> TokenStream {
        ty.map_or(quote!(value), |ty| self.convert(ty, quote!(value), to))
    }

    fn convert_field(&self, field: &RustField, name: &TokenStream, to: ConvertTo) -> TokenStream {
        let converted = self.convert(&field.ty, name.clone(), to);
        match (&field.fallback, to) {
            (Some(Fallback { value, is_wrapped: true }), ConvertTo::Author) => {
                quote!(#converted.unwrap_or_else(|| #value))
            }
            (Some(Fallback { value, .. }), ConvertTo::Author) => {
                quote!(#converted.or_else(|| #value))
            }
            (Some(Fallback { is_wrapped: true, .. }), ConvertTo::Bindings) => {
                self.convert(&field.ty, quote!(Some(#name)), to)
            }
            _ => converted,
        }
    }

    fn arms(&self, named: &NamedType, to: ConvertTo) -> Vec<TokenStream> {
        let path = &named.path;
        let cases = match &named.kind {
            NamedTypeKind::Struct(fields) => {
                return vec![self.arm(named, fields, path.clone(), None, to)];
            }
            NamedTypeKind::Enum(cases) => cases,
        };
        let generated = self.generated_name(named, &named.name);
        let arm = |case: &RustCase| {
            let (authors, name) = (&case.ident, camel(&case.name));
            let case_path = Some(quote!(#generated::#name));
            self.arm(named, &case.fields, quote!(#path::#authors), case_path, to)
        };
        cases.iter().map(arm).collect()
    }

    /// A match arm that takes one form of `fields` apart, and builds the other.
    fn arm(
        &self,
        owner: &NamedType,
        fields: &RustFields,
        authors_path: TokenStream,
        case: Option<TokenStream>,
        to: ConvertTo,
    ) -> TokenStream {
        let names = variables(fields.list.len());
        let patterns: Vec<_> = names.iter().map(|name| quote!(#name)).collect();
        let converted = |(field, name)| self.convert_field(field, name, to);
        let values: Vec<_> = fields.list.iter().zip(&patterns).map(converted).collect();
        let (authors, generated) = match to {
            ConvertTo::Author => (values, patterns),
            ConvertTo::Bindings => (patterns, values),
        };

        let members = fields.list.iter().map(|field| &field.member);
        let skipped = fields.skipped.iter().map(|(member, value)| match to {
            ConvertTo::Author => quote!(#member: #value),
            ConvertTo::Bindings => quote!(#member: _),
        });
        let authors = quote!(#authors_path { #(#members: #authors,)* #(#skipped,)* });
        let payload = match (&fields.record, &generated[..]) {
            (Some(record), _) => {
                let record = self.generated_name(owner, record);
                let members = fields.list.iter().map(|field| snake(&field.name));
                quote!(#record { #(#members: #generated),* })
            }
            (None, [only]) => only.clone(),
            (None, _) => quote!((#(#generated,)*)),
        };
        let generated = match case {
            Some(case) if fields.list.is_empty() => case,
            Some(case) => quote!(#case(#payload)),
            None => payload,
        };
        let (pattern, value) = to.order(authors, generated);
        quote!(#pattern => #value)
    }
}

fn variables(count: usize) -> Vec<Ident> {
    (0..count).map(|index| format_ident!("value{index}")).collect()
}
