//! The modules of the crate that is being compiled, read from its files.
//!
//! A macro is given only its own module, and a tool's types may be defined in any other.

use std::path::{Path, PathBuf};
use std::{env, fs};

use proc_macro2::Ident;
use syn::{Attribute, Expr, ExprLit, Item, ItemMod, Lit, Meta, Visibility};

/// A `#[path]` can make a module its own child.
const DEEPEST: usize = 32;

pub(super) type ModuleId = usize;
pub(super) const ROOT: ModuleId = 0;

pub(super) struct Module {
    /// Its parent and its name there. None for the root.
    pub place: Option<(ModuleId, Ident)>,
    pub visibility: Visibility,
    pub items: Vec<Item>,
}

pub(super) struct Sources {
    pub modules: Vec<Module>,
    /// The module that the macro was put on.
    pub own: ModuleId,
}

/// Where a module's text is, and where the files of its children are.
struct Location {
    file: PathBuf,
    children: PathBuf,
    is_inline: bool,
}

struct Reader<'a> {
    modules: Vec<Module>,
    marked: &'a ItemMod,
    /// None if the compiler does not say, as in an editor.
    marked_file: Option<PathBuf>,
    own: Option<ModuleId>,
}

impl Sources {
    /// A file that cannot be read or parsed counts as empty: the compiler reports it.
    pub fn read(marked: &ItemMod) -> Self {
        let marked_file =
            marked.ident.span().unwrap().local_file().and_then(|it| it.canonicalize().ok());
        let mut reader = Reader { modules: Vec::new(), marked, marked_file, own: None };
        let file = root_file();
        let root = Location { children: folder_of(&file), file, is_inline: false };
        reader.add(None, Visibility::Inherited, items_in(&root.file), &root, 0);
        // Another macro wrote the module, or it stands in a doc test.
        let own = reader.own.unwrap_or_else(|| {
            let place = Some((ROOT, marked.ident.clone()));
            reader.add(place, marked.vis.clone(), body(marked).to_vec(), &root, 1)
        });
        Self { modules: reader.modules, own }
    }

    pub fn parent(&self, module: ModuleId) -> Option<ModuleId> {
        self.modules[module].place.as_ref().map(|(parent, _)| *parent)
    }

    /// The module, and those around it up to the root.
    pub fn ancestors(&self, module: ModuleId) -> impl Iterator<Item = ModuleId> {
        std::iter::successors(Some(module), |module| self.parent(*module))
    }

    pub fn children(&self, module: ModuleId) -> impl Iterator<Item = (ModuleId, &Ident)> {
        self.modules.iter().enumerate().filter_map(move |(id, child)| {
            child.place.as_ref().filter(|(parent, _)| *parent == module).map(|(_, name)| (id, name))
        })
    }

    pub fn is_within(&self, module: ModuleId, outer: ModuleId) -> bool {
        self.ancestors(module).any(|ancestor| ancestor == outer)
    }

    /// The names that lead from `outer` down to `module`.
    pub fn names_below(&self, outer: ModuleId, module: ModuleId) -> Vec<&Ident> {
        let steps = self.ancestors(module).take_while(|step| *step != outer);
        let mut names: Vec<_> =
            steps.filter_map(|step| Some(&self.modules[step].place.as_ref()?.1)).collect();
        names.reverse();
        names
    }
}

impl Reader<'_> {
    fn add(
        &mut self,
        place: Option<(ModuleId, Ident)>,
        visibility: Visibility,
        items: Vec<Item>,
        location: &Location,
        depth: usize,
    ) -> ModuleId {
        let id = self.modules.len();
        self.modules.push(Module { place, visibility, items: Vec::new() });
        for item in &items {
            let Item::Mod(child) = item else { continue };
            let is_own = self.own.is_none() && self.is_marked(child, location);
            if !is_own && (depth > DEEPEST || is_for_tests(&child.attrs)) {
                continue;
            }
            let inner = location.of(child);
            let items = match &child.content {
                // The macro's own tokens know their places, so its errors can point at them.
                Some(_) if is_own => body(self.marked).to_vec(),
                Some((_, items)) => items.clone(),
                None => items_in(&inner.file),
            };
            self.own = self.own.or(is_own.then_some(self.modules.len()));
            self.add(Some((id, child.ident.clone())), child.vis.clone(), items, &inner, depth + 1);
        }
        self.modules[id].items = items;
        id
    }

    fn is_marked(&self, module: &ItemMod, location: &Location) -> bool {
        let is_in = |file: &PathBuf| location.file.canonicalize().is_ok_and(|own| own == *file);
        module.ident == self.marked.ident
            && module.content.is_some()
            && functions(module).eq(functions(self.marked))
            && self.marked_file.as_ref().is_none_or(is_in)
    }
}

impl Location {
    fn of(&self, child: &ItemMod) -> Self {
        let name = syn::ext::IdentExt::unraw(&child.ident).to_string();
        let (is_inline, children) = (child.content.is_some(), self.children.join(&name));
        let base = if self.is_inline { self.children.clone() } else { folder_of(&self.file) };
        let (file, children) = match (path_attribute(&child.attrs), is_inline) {
            (Some(path), true) => (self.file.clone(), base.join(path)),
            (Some(path), false) => (base.join(&path), folder_of(&base.join(path))),
            (None, true) => (self.file.clone(), children),
            (None, false) => {
                let beside = Some(children.with_extension("rs")).filter(|file| file.is_file());
                (beside.unwrap_or_else(|| children.join("mod.rs")), children)
            }
        };
        Self { file, children, is_inline }
    }
}

/// A macro runs inside the compiler, whose command line names the root. An editor's does not.
fn root_file() -> PathBuf {
    let mut arguments = env::args_os().map(PathBuf::from);
    let named = arguments.find(|it| it.extension().is_some_and(|end| end == "rs") && it.is_file());
    named.unwrap_or_else(|| {
        Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("src/lib.rs")
    })
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}

fn items_in(file: &Path) -> Vec<Item> {
    let text = fs::read_to_string(file).unwrap_or_default();
    syn::parse_file(&text.replace("\r\n", "\n")).map(|file| file.items).unwrap_or_default()
}

fn body(module: &ItemMod) -> &[Item] {
    module.content.as_ref().map_or(&[], |(_, items)| items)
}

fn functions(module: &ItemMod) -> impl Iterator<Item = &Ident> {
    body(module).iter().filter_map(|item| match item {
        Item::Fn(function) => Some(&function.sig.ident),
        _ => None,
    })
}

pub(super) fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        attribute.path().is_ident("cfg")
            && attribute.parse_args::<Ident>().is_ok_and(|it| it == "test")
    })
}

fn path_attribute(attributes: &[Attribute]) -> Option<String> {
    attributes.iter().find_map(|attribute| match &attribute.meta {
        Meta::NameValue(it) if it.path.is_ident("path") => match &it.value {
            Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) => Some(path.value()),
            _ => None,
        },
        _ => None,
    })
}
