//! From a WIT type to its [`Shape`].

use wit_parser::{Docs, Function, Handle, Record, Resolve, Type, TypeDefKind, TypeId, TypeOwner};

use super::{Case, Field, Integer, Member, PathKind, Shape, values};
use crate::Access;
use crate::tags::DocComment;

/// Schemas have no references, so a few lines of WIT could unfold to any size.
const MOST_PARTS: usize = 10_000;
const DEEPEST: usize = 64;

/// Converts the types of one function. An error completes "it …".
pub(crate) struct ShapeReader<'a> {
    resolve: &'a Resolve,
    /// Whether records get their defaults and ranges, which bind only what a caller sends.
    pub reads_tags: bool,
    parts: usize,
    depth: usize,
}

impl<'a> ShapeReader<'a> {
    pub fn new(resolve: &'a Resolve) -> Self {
        Self { resolve, reads_tags: false, parts: 0, depth: 0 }
    }

    /// Without their defaults and ranges, which [`values::apply_tags`] adds.
    pub fn parameters(
        &mut self,
        function: &Function,
        docs: &DocComment,
    ) -> Result<Vec<Field>, String> {
        let field = |parameter: &wit_parser::Param| {
            let line = docs.parameters.iter().find(|(name, _)| *name == parameter.name);
            let description = line.map_or("", |(_, description)| description);
            self.field(&parameter.name, description, &parameter.ty)
        };
        function.params.iter().map(field).collect()
    }

    pub fn fields(&mut self, record: &Record) -> Result<Vec<Field>, String> {
        record.fields.iter().map(|it| self.field(&it.name, text(&it.docs), &it.ty)).collect()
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
        use {Access::*, PathKind::*};
        let ty = &self.resolve.types[id];
        let mut shape = match (self.host_type(id), &ty.kind) {
            (Some("json"), TypeDefKind::Type(Type::String)) => Shape::Json,
            (Some("directory"), TypeDefKind::Resource) => Shape::Path(Directory, Read),
            (Some("writable-directory"), TypeDefKind::Resource) => Shape::Path(Directory, Write),
            (Some("file"), TypeDefKind::Resource) => Shape::Path(File, Read),
            (Some("writable-file"), TypeDefKind::Resource) => Shape::Path(File, Write),
            (_, kind) => self.of_kind(kind)?,
        };
        // A comment that does not parse is from a package that was not written for toolyard.
        if let (true, TypeDefKind::Record(_), Shape::Record(fields)) =
            (self.reads_tags, &ty.kind, &mut shape)
            && let Ok(docs) = DocComment::parse(text(&ty.docs), &[])
        {
            values::apply_tags(&docs, ty.name.as_deref().unwrap_or_default(), fields)
                .map_err(|problem| format!("has a wrong tag: {problem}"))?;
        }
        Ok(shape)
    }

    fn of_kind(&mut self, kind: &TypeDefKind) -> Result<Shape, String> {
        Ok(match kind {
            TypeDefKind::Type(ty) => self.shape(ty)?,
            TypeDefKind::Handle(Handle::Own(id) | Handle::Borrow(id)) => {
                self.shape(&Type::Id(*id))?
            }
            TypeDefKind::List(item) if let Some(value) = self.map_value(item) => {
                Shape::Map(Box::new(self.shape(value)?))
            }
            TypeDefKind::List(item) => match self.shape(item)? {
                Shape::Integer(Integer { signed: false, bits: 8 }) => Shape::Bytes,
                item => Shape::List(Box::new(item)),
            },
            TypeDefKind::Option(inner) => Shape::Option(Box::new(self.shape(inner)?)),
            TypeDefKind::Tuple(tuple) => {
                Shape::Tuple(tuple.types.iter().map(|ty| self.shape(ty)).collect::<Result<_, _>>()?)
            }
            TypeDefKind::Record(record) => Shape::Record(self.fields(record)?),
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

    fn field(&mut self, name: &str, description: &str, ty: &Type) -> Result<Field, String> {
        Ok(Member::new(name, description, self.shape(ty)?))
    }

    fn case(&mut self, name: &str, description: &str, ty: &Option<Type>) -> Result<Case, String> {
        Ok(Member::new(name, description, ty.as_ref().map(|ty| self.shape(ty)).transpose()?))
    }

    /// The `T` of a `tuple<map-key, T>`.
    fn map_value(&self, item: &Type) -> Option<&'a Type> {
        let TypeDefKind::Tuple(tuple) = &self.resolve.types[self.aliased(item).last()?].kind else {
            return None;
        };
        let [key, value] = &tuple.types[..] else { return None };
        self.aliased(key).any(|id| self.host_type(id) == Some("map-key")).then_some(value)
    }

    /// A type, and each that it is another name for.
    fn aliased(&self, ty: &Type) -> impl Iterator<Item = TypeId> {
        let id_of = |ty: &Type| if let Type::Id(id) = ty { Some(*id) } else { None };
        std::iter::successors(id_of(ty), move |id| match &self.resolve.types[*id].kind {
            TypeDefKind::Type(ty) => id_of(ty),
            _ => None,
        })
    }

    /// The type's name, if `toolyard:plugin` defines it.
    fn host_type(&self, id: TypeId) -> Option<&'a str> {
        let ty = &self.resolve.types[id];
        let TypeOwner::Interface(owner) = ty.owner else { return None };
        let package = &self.resolve.packages[self.resolve.interfaces[owner].package?].name;
        ty.name.as_deref().filter(|_| package.namespace == "toolyard" && package.name == "plugin")
    }
}

pub(crate) fn text(docs: &Docs) -> &str {
    docs.contents.as_deref().unwrap_or_default().trim()
}

fn unsupported(what: &str) -> String {
    format!("takes or returns {what}, which has no JSON form")
}
