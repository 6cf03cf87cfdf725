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
    const CUSTOM_SECTION: u8 = 0;
    let mut payload = with_length(section::NAME.as_bytes());
    payload.extend(section.to_json());

    let exported = Declaration::of_exports(&component)?.tools;
    for tool in Declaration::from_section(section)?.tools {
        match exported.iter().find(|it| it.is_same_export(&tool)) {
            Some(export) if have_same_types(export, &tool) => {}
            Some(_) => return Err(EmbedError::OtherTypes(tool.wit_name)),
            None => {
                let place = tool.interface.unwrap_or_else(|| "its world".into());
                return Err(EmbedError::NotExported { name: tool.wit_name, place });
            }
        }
    }
    component.push(CUSTOM_SECTION);
    component.extend(with_length(&payload));
    Ok(component)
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
