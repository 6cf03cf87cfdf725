//! From a WIT type to its [`Shape`].

use wit_parser::{Docs, Handle, Resolve, Type, TypeDefKind, TypeId, TypeOwner};

use super::shape::{Case, Field, Integer, Member, Shape};
use crate::Access;

/// Schemas have no references, so a few lines of WIT could unfold to any size.
const MOST_PARTS: usize = 10_000;
const DEEPEST: usize = 64;

/// Converts the types of one function. An error completes "it …".
pub(super) struct ShapeReader<'a> {
    resolve: &'a Resolve,
    parts: usize,
    depth: usize,
}

impl<'a> ShapeReader<'a> {
    pub fn new(resolve: &'a Resolve) -> Self {
        Self { resolve, parts: 0, depth: 0 }
    }

    pub fn shape(&mut self, ty: &Type) -> Result<Shape, String> {
        self.parts += 1;
        if self.parts > MOST_PARTS || self.depth > DEEPEST {
            return Err(format!("has a type of more than {MOST_PARTS} parts or {DEEPEST} levels"));
        }
        let integer = |signed, bits| Shape::Integer(Integer { signed, bits });
        Ok(match ty {
            Type::Bool => Shape::Bool,
            Type::U8 => integer(false, 8),
            Type::U16 => integer(false, 16),
            Type::U32 => integer(false, 32),
            Type::U64 => integer(false, 64),
            Type::S8 => integer(true, 8),
            Type::S16 => integer(true, 16),
            Type::S32 => integer(true, 32),
            Type::S64 => integer(true, 64),
            Type::F32 => Shape::F32,
            Type::F64 => Shape::F64,
            Type::Char => Shape::Char,
            Type::String => Shape::String,
            Type::ErrorContext => return Err(unsupported("an error context")),
            Type::Id(id) => {
                self.depth += 1;
                let shape = self.defined(*id);
                self.depth -= 1;
                shape?
            }
        })
    }

    fn defined(&mut self, id: TypeId) -> Result<Shape, String> {
        match (self.host_type(id), &self.resolve.types[id].kind) {
            (Some("json"), TypeDefKind::Type(Type::String)) => Ok(Shape::Json),
            (Some("directory"), TypeDefKind::Resource) => Ok(Shape::Directory(Access::Read)),
            (Some("writable-directory"), TypeDefKind::Resource) => {
                Ok(Shape::Directory(Access::Write))
            }
            (_, kind) => self.of_kind(kind),
        }
    }

    fn of_kind(&mut self, kind: &TypeDefKind) -> Result<Shape, String> {
        Ok(match kind {
            TypeDefKind::Type(ty) => self.shape(ty)?,
            TypeDefKind::Handle(Handle::Own(id) | Handle::Borrow(id)) => {
                self.shape(&Type::Id(*id))?
            }
            TypeDefKind::List(item) => match self.shape(item)? {
                Shape::Integer(Integer { signed: false, bits: 8 }) => Shape::Bytes,
                item => Shape::List(Box::new(item)),
            },
            TypeDefKind::Option(inner) => Shape::Option(Box::new(self.shape(inner)?)),
            TypeDefKind::Tuple(tuple) => {
                Shape::Tuple(tuple.types.iter().map(|ty| self.shape(ty)).collect::<Result<_, _>>()?)
            }
            TypeDefKind::Record(record) => {
                let fields =
                    record.fields.iter().map(|f| self.field(&f.name, text(&f.docs), &f.ty));
                Shape::Record(fields.collect::<Result<_, _>>()?)
            }
            TypeDefKind::Enum(names) => Shape::Enum(
                names.cases.iter().map(|c| Member::new(&c.name, text(&c.docs), None)).collect(),
            ),
            TypeDefKind::Flags(names) => Shape::Flags(
                names.flags.iter().map(|f| Member::new(&f.name, text(&f.docs), None)).collect(),
            ),
            TypeDefKind::Variant(variant) => {
                let cases = variant.cases.iter().map(|c| self.case(&c.name, text(&c.docs), &c.ty));
                Shape::Variant(cases.collect::<Result<_, _>>()?)
            }
            TypeDefKind::Result(result) => Shape::Result(vec![
                self.case("ok", "", &result.ok)?,
                self.case("err", "", &result.err)?,
            ]),
            TypeDefKind::Resource => return Err(unsupported("a resource")),
            other => return Err(unsupported(&format!("a {}", other.as_str()))),
        })
    }

    pub fn field(&mut self, name: &str, description: &str, ty: &Type) -> Result<Field, String> {
        Ok(Member::new(name, description, self.shape(ty)?))
    }

    fn case(&mut self, name: &str, description: &str, ty: &Option<Type>) -> Result<Case, String> {
        Ok(Member::new(name, description, ty.as_ref().map(|ty| self.shape(ty)).transpose()?))
    }

    /// The type's name, if `toolyard:plugin` defines it.
    fn host_type(&self, id: TypeId) -> Option<&'a str> {
        let ty = &self.resolve.types[id];
        let TypeOwner::Interface(owner) = ty.owner else { return None };
        let package = &self.resolve.packages[self.resolve.interfaces[owner].package?].name;
        ty.name.as_deref().filter(|_| package.namespace == "toolyard" && package.name == "plugin")
    }
}

pub(super) fn text(docs: &Docs) -> &str {
    docs.contents.as_deref().unwrap_or_default().trim()
}

fn unsupported(what: &str) -> String {
    format!("takes or returns {what}, which has no JSON form")
}
