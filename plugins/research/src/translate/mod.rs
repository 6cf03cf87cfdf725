//! `translate`.

mod libretranslate;
mod mymemory;

use crate::Translation;
use crate::service::setting;

pub fn translate(text: &str, target: &str, source: Option<&str>) -> Result<Translation, String> {
    if text.trim().is_empty() {
        return Err("There is no text to translate.".to_owned());
    }
    let target = language(target)?;
    let source = source.filter(|&code| code != "auto").map(language).transpose()?;
    let (endpoint, source) = (setting("TRANSLATE_URL"), source.as_deref());
    match setting("TRANSLATE_PROVIDER").map(|name| name.to_lowercase()).as_deref() {
        None | Some("mymemory") => mymemory::translate(endpoint, text, &target, source),
        Some("libretranslate") => libretranslate::translate(endpoint, text, &target, source),
        Some(other) => {
            Err(format!("TRANSLATE_PROVIDER is `{other}`: use `mymemory` or `libretranslate`."))
        }
    }
}

/// A language code as the providers spell it: `PT_BR` becomes `pt-BR`.
fn language(code: &str) -> Result<String, String> {
    let (language, variant) = code.split_at(code.find(['-', '_']).unwrap_or(code.len()));
    let is_plain = code.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if !is_plain || !(2..=3).contains(&language.len()) {
        return Err(format!("`{code}` is no language code. Use one such as `de` or `pt-BR`."));
    }
    Ok(language.to_ascii_lowercase() + &variant.replace('_', "-"))
}
