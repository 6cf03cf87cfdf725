//! What a path means in one of the crate's modules, and how the glue can write it.
//!
//! This follows `use` as the compiler does, but sees nothing that a macro defines. A wrong guess
//! fails later, in the glue, as a mismatch of types.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Generics, Item, UseTree, Visibility};

use super::sources::{ModuleId, ROOT, Sources, is_for_tests};

#[derive(Clone)]
pub(super) enum Meaning<'a> {
    Module(ModuleId),
    Type(Definition<'a>),
    /// Something of another crate or of the prelude, by the name that it has there.
    Outside(Ident),
}

/// A struct, enum or alias.
#[derive(Clone, Copy)]
pub(super) struct Definition<'a> {
    pub module: ModuleId,
    pub ident: &'a Ident,
    pub generics: &'a Generics,
    pub item: &'a Item,
}

/// One name that a `use` brings in, or all of a module's if it has none.
struct Import<'a> {
    path: Vec<Ident>,
    name: Option<Ident>,
    visibility: &'a Visibility,
}

type Binding<'a> = (Meaning<'a>, &'a Visibility);

/// The imports that are being followed, so that a circle of them ends.
type Following = Vec<(ModuleId, Ident)>;

impl Definition<'_> {
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.item, other.item)
    }
}

impl Sources {
    /// None for a path into the crate that leads to nothing known.
    pub fn resolve(&self, module: ModuleId, path: &syn::Path) -> Option<Meaning<'_>> {
        let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.clone()).collect();
        match path.leading_colon {
            Some(_) => names.last().cloned().map(Meaning::Outside),
            None => self.follow(module, &names, true, &mut Vec::new()),
        }
    }

    /// Whether what `module` declares with `visibility` can be used in `from`.
    pub fn can_see(&self, from: ModuleId, module: ModuleId, visibility: &Visibility) -> bool {
        let reach = match visibility {
            Visibility::Inherited => module,
            Visibility::Restricted(it) if it.path.is_ident("self") => module,
            Visibility::Restricted(it) if it.path.is_ident("super") => {
                self.parent(module).unwrap_or(ROOT)
            }
            _ => ROOT,
        };
        self.is_within(from, reach)
    }

    /// A module's path, for the glue, which is a child of the macro's module.
    pub fn module_path(&self, module: ModuleId) -> TokenStream {
        let (start, outer) = match self.is_within(module, self.own) {
            true => (quote!(super), self.own),
            false => (quote!(crate), ROOT),
        };
        let names = self.names_below(outer, module);
        quote!(#start #(::#names)*)
    }

    /// A type's path, for the glue: through a re-export, if its own module is closed to the tools.
    pub fn type_path(&self, definition: Definition<'_>) -> TokenStream {
        let is_open = |module| {
            self.ancestors(module).all(|step| {
                let visibility = &self.modules[step].visibility;
                self.parent(step).is_none_or(|parent| self.can_see(self.own, parent, visibility))
            })
        };
        let offers_it = |module: &ModuleId| {
            is_open(*module)
                && matches!(
                    self.binding(*module, definition.ident, true, &mut Vec::new()),
                    Some((Meaning::Type(found), visibility))
                        if found.is(&definition) && self.can_see(self.own, *module, visibility)
                )
        };
        let mut modules = [definition.module].into_iter().chain(0..self.modules.len());
        let module = self.module_path(modules.find(offers_it).unwrap_or(definition.module));
        let ident = definition.ident;
        quote!(#module::#ident)
    }

    /// A function's path as `module` writes it, for the glue.
    pub fn function_path(&self, mut module: ModuleId, path: &syn::Path) -> TokenStream {
        let first = &path.segments[0].ident;
        let is_local = path.segments.len() == 1
            || first == "self"
            || first == "super"
            || self.binding(module, first, true, &mut Vec::new()).is_some();
        if path.leading_colon.is_some() || !is_local {
            return quote!(#path);
        }
        let mut rest = path.segments.iter().skip_while(|it| it.ident == "self").peekable();
        while rest.next_if(|it| it.ident == "super").is_some() {
            module = self.parent(module).unwrap_or(ROOT);
        }
        let module = self.module_path(module);
        quote!(#module #(::#rest)*)
    }

    fn follow(
        &self,
        start: ModuleId,
        path: &[Ident],
        with_globs: bool,
        following: &mut Following,
    ) -> Option<Meaning<'_>> {
        let mut meaning = Meaning::Module(start);
        for (index, name) in path.iter().enumerate() {
            meaning = match meaning {
                Meaning::Module(_) if name == "crate" => Meaning::Module(ROOT),
                Meaning::Module(module) if name == "super" => Meaning::Module(self.parent(module)?),
                same if name == "self" => same,
                Meaning::Module(module) => {
                    match self.binding(module, name, with_globs, following) {
                        Some((meaning, _)) => meaning,
                        None if index == 0 => Meaning::Outside(name.clone()),
                        None => return None,
                    }
                }
                Meaning::Outside(_) => Meaning::Outside(name.clone()),
                Meaning::Type(_) => return None,
            };
        }
        Some(meaning)
    }

    fn binding(
        &self,
        module: ModuleId,
        name: &Ident,
        with_globs: bool,
        following: &mut Following,
    ) -> Option<Binding<'_>> {
        if let found @ Some(_) = self.named(module, name, following) {
            return found;
        }
        // Each module that a glob reaches, with the glob of `module` that leads there.
        let mut reached = vec![(module, None)];
        let mut next = 0;
        while let Some(&(importer, first_glob)) = reached.get(next).filter(|_| with_globs) {
            next += 1;
            for glob in self.imports(importer).into_iter().filter(|it| it.name.is_none()) {
                if let Some(Meaning::Module(source)) =
                    self.follow(importer, &glob.path, false, following)
                    && self.can_see(module, importer, glob.visibility)
                    && reached.iter().all(|(seen, _)| *seen != source)
                {
                    let first_glob = first_glob.unwrap_or(glob.visibility);
                    match self.named(source, name, following) {
                        Some((meaning, own)) if self.can_see(importer, source, own) => {
                            return Some((meaning, first_glob));
                        }
                        _ => reached.push((source, Some(first_glob))),
                    }
                }
            }
        }
        None
    }

    /// What a module defines under `name`, or imports by that name.
    fn named(
        &self,
        module: ModuleId,
        name: &Ident,
        following: &mut Following,
    ) -> Option<Binding<'_>> {
        for item in &self.modules[module].items {
            let (attributes, visibility, ident, generics) = match item {
                Item::Struct(it) => (&it.attrs, &it.vis, &it.ident, &it.generics),
                Item::Enum(it) => (&it.attrs, &it.vis, &it.ident, &it.generics),
                Item::Type(it) => (&it.attrs, &it.vis, &it.ident, &it.generics),
                _ => continue,
            };
            if ident == name && !is_for_tests(attributes) {
                return Some((
                    Meaning::Type(Definition { module, ident, generics, item }),
                    visibility,
                ));
            }
        }
        if let Some((child, _)) = self.children(module).find(|(_, own)| *own == name) {
            return Some((Meaning::Module(child), &self.modules[child].visibility));
        }
        if following.contains(&(module, name.clone())) {
            return None;
        }
        following.push((module, name.clone()));
        let mut imports =
            self.imports(module).into_iter().filter(|it| it.name.as_ref() == Some(name));
        let found = imports
            .find_map(|it| Some((self.follow(module, &it.path, true, following)?, it.visibility)));
        following.pop();
        found
    }

    fn imports(&self, module: ModuleId) -> Vec<Import<'_>> {
        let mut imports = Vec::new();
        for item in &self.modules[module].items {
            if let Item::Use(it) = item
                && !is_for_tests(&it.attrs)
            {
                flatten(&it.tree, Vec::new(), &it.vis, &mut imports);
            }
        }
        imports
    }
}

fn flatten<'a>(
    tree: &UseTree,
    mut path: Vec<Ident>,
    visibility: &'a Visibility,
    imports: &mut Vec<Import<'a>>,
) {
    let name = match tree {
        UseTree::Path(step) => {
            path.push(step.ident.clone());
            return flatten(&step.tree, path, visibility, imports);
        }
        UseTree::Group(group) => {
            return group
                .items
                .iter()
                .for_each(|it| flatten(it, path.clone(), visibility, imports));
        }
        UseTree::Name(leaf) => {
            path.extend(Some(leaf.ident.clone()).filter(|name| name != "self"));
            path.last().cloned()
        }
        UseTree::Rename(leaf) => {
            path.push(leaf.ident.clone());
            Some(leaf.rename.clone())
        }
        UseTree::Glob(_) => None,
    };
    imports.push(Import { path, name, visibility });
}
