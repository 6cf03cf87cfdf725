//! Tabs whose labels stand in a row above all the panels. Each label is put before its own.

use htmd::node::Node;

use super::{Converter, append, block};
use crate::html::{self, has_class};

/// Material for MkDocs' tabs. None for any other element.
pub fn labelled(converter: &Converter, set: &Node<'_>) -> Option<String> {
    let parts = |class| {
        let holder = html::children(set).find(|child| has_class(child, class))?;
        Some(html::children(&holder).filter(|it| it.tag_name().is_some()).collect::<Vec<_>>())
    };
    if !has_class(set, "tabbed-set") {
        return None;
    }
    let (labels, panels) = (parts("tabbed-labels")?, parts("tabbed-content")?);
    (labels.len() == panels.len()).then(|| {
        let mut text = String::new();
        for (label, panel) in labels.iter().zip(&panels) {
            append(&mut text, &block(&format!("**{}**", html::text(label))));
            append(&mut text, &block(&converter.blocks(panel)));
        }
        text
    })
}
