//! Gives a component the docs, tags and gates that its compiler dropped.

use super::compatibility::have_same_types;
use crate::{Declaration, DeclarationError, Section, section};

/// Why a declaration cannot go into a component.
#[derive(Debug, thiserror::Error)]
pub enum EmbedError {
    #[error(transparent)]
    Unreadable(#[from] DeclarationError),
    #[error("it exports `{0}` with other parameters or another result")]
    OtherTypes(String),
    #[error(
        "it does not export `{name}` in {place}. If that function is `@unstable`, turn on its \
         feature in the compiler"
    )]
    NotExported { name: String, place: String },
}

/// Appends the section, once it is known to describe what the component really exports.
pub fn embed(mut component: Vec<u8>, section: Section) -> Result<Vec<u8>, EmbedError> {
    let json = section.to_json();
    let exported = Declaration::of_exports(&component)?;
    for tool in Declaration::from_section(section)?.tools {
        match exported.tools.iter().find(|it| it.is_same_export(&tool)) {
            Some(export) if have_same_types(export, &tool) => {}
            Some(_) => return Err(EmbedError::OtherTypes(tool.wit_name)),
            None if exported.dispatches => {}
            None => {
                let place = tool.interface.unwrap_or_else(|| "its world".into());
                return Err(EmbedError::NotExported { name: tool.wit_name, place });
            }
        }
    }
    add_section(&mut component, section::NAME, &json);
    Ok(component)
}

pub(super) fn add_section(component: &mut Vec<u8>, name: &str, data: &[u8]) {
    const CUSTOM_SECTION: u8 = 0;
    component.push(CUSTOM_SECTION);
    component.extend(with_length(&[&with_length(name.as_bytes()), data].concat()));
}

/// Puts the length first, in LEB128.
fn with_length(bytes: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    let mut length = bytes.len();
    while length >= 0x80 {
        encoded.push(length as u8 | 0x80);
        length >>= 7;
    }
    encoded.push(length as u8);
    encoded.extend(bytes);
    encoded
}
