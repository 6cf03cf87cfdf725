//! What Word, PowerPoint and Excel files have in common.

use super::xml::Node;

/// The text below `node`. A drawing holds its text twice, once for older programs.
pub fn line(node: Node) -> String {
    node.line(|text| matches!(text.parent().name(), "t" | "text") && !text.is_within("Fallback"))
}

/// A switch such as `<strike/>` is on unless it says otherwise.
pub fn is_on(switch: Option<Node>) -> bool {
    switch.is_some_and(|it| !it.has("val", &["0", "false", "off"]))
}
