//! What the host does to every answer: secrets out, length bounded, stability marked, notes added.

use serde_json::Value;
use toolyard_files::{list_files, readable_size};
use toolyard_wit::{Effect, Need, Stability};

use crate::policy::limits::exceeded;
use crate::policy::{Limits, Redactor};
use crate::tool::{Answer, Content, JsonObject, Observations, Origin, Reach, Tool, schema};

pub(super) fn finish(
    answer: &mut Answer,
    tool: &Tool,
    limits: &Limits,
    observed: &Observations,
    redactor: &Redactor,
) {
    // Before the cut, which could leave half a secret that no longer matches.
    redact(answer, redactor);
    if answer.is_error {
        answer.structured = None;
    }
    cut(answer, tool, limits);
    if tool.stability == Stability::Preliminary {
        mark_preliminary(answer);
    }
    for mut note in lacking_secrets(tool, observed).into_iter().chain(notes(answer, observed)) {
        redactor.text(&mut note);
        answer.note(note);
    }
}

fn redact(answer: &mut Answer, redactor: &Redactor) {
    for part in &mut answer.content {
        match part {
            Content::Text(text) => redactor.text(text),
            Content::Image { data, .. } | Content::Audio { data, .. } => redactor.bytes(data),
            Content::Other(block) => redactor.json(block),
        }
    }
    answer
        .structured
        .iter_mut()
        .flat_map(|object| object.values_mut())
        .for_each(|v| redactor.json(v));
}

fn cut(answer: &mut Answer, tool: &Tool, limits: &Limits) {
    let output = usize::try_from(limits.output).unwrap_or(usize::MAX);
    let structured_bytes = cut_structured(answer, tool, output);
    let mut text_bytes = 0;
    let mut attached_bytes = 0;
    answer.content.retain_mut(|part| {
        let text = match part {
            Content::Text(text) => Some(text),
            Content::Other(block) => match block.pointer_mut("/resource/text") {
                Some(Value::String(text)) => Some(text),
                _ => None,
            },
            Content::Image { .. } | Content::Audio { .. } => None,
        };
        let Some(text) = text else {
            attached_bytes += attached_size(part);
            return attached_bytes <= limits.request;
        };
        let room = output.saturating_sub(text_bytes);
        text_bytes += text.len();
        text.truncate(text.floor_char_boundary(room));
        room > 0
    });
    let longest = text_bytes.max(structured_bytes);
    if longest > output {
        // A model that is told to ask for less would do again what has been done.
        let advice = match tool.effect == Effect::Read || answer.is_error {
            true => "Ask for less",
            false => "The call succeeded, so do not repeat it for the rest",
        };
        let what = format!("[Cut here. {advice}: the answer has {longest} bytes, more than");
        answer.note(format!("{}]", exceeded(&what, readable_size(limits.output), "output")));
    }
    if attached_bytes > limits.request {
        let what = "Attachments were left out: they took the answer past";
        answer.note(exceeded(what, readable_size(limits.request), "request"));
    }
}

/// Shortens a structured result that is longer than `room`, with its text. Gives its whole length.
fn cut_structured(answer: &mut Answer, tool: &Tool, room: usize) -> usize {
    let Some(whole) = &answer.structured else { return 0 };
    let length = serde_json::to_vec(whole).map_or(0, |json| json.len());
    if length > room {
        let short = schema::shrink(whole, tool.output_schema(), room);
        for part in &mut answer.content {
            if let (Content::Text(text), Some(short)) = (part, &short)
                && is_twin(text, whole)
            {
                *text = serde_json::to_string(short).expect("JSON values serialise");
            }
        }
        answer.structured = short;
    }
    length
}

/// Whether a text is just the structured result once more.
fn is_twin(text: &str, object: &JsonObject) -> bool {
    serde_json::from_str(text).ok().as_ref() == Some(object)
}

fn attached_size(part: &Content) -> u64 {
    let bytes = match part {
        Content::Text(text) => text.len(),
        Content::Image { data, .. } | Content::Audio { data, .. } => data.len(),
        Content::Other(block) => match block.pointer("/resource/blob") {
            Some(Value::String(base64)) => base64.len() / 4 * 3,
            _ => block.to_string().len(),
        },
    };
    bytes as u64
}

fn mark_preliminary(answer: &mut Answer) {
    const MARKER: &str = r#"{"preliminary": true}"#;
    let text = answer.content.iter_mut().find_map(|part| match part {
        Content::Text(text) => Some(text),
        _ => None,
    });
    let was_twin =
        text.as_ref().zip(answer.structured.as_ref()).is_some_and(|(t, o)| is_twin(t, o));
    if let Some(object) = &mut answer.structured {
        object.insert("preliminary".into(), true.into());
    }
    match text {
        // It stays the same JSON as the structured result.
        Some(text) if was_twin => {
            *text =
                serde_json::to_string_pretty(&answer.structured).expect("JSON values serialise");
        }
        Some(text) => *text = format!("{}\n\n{MARKER}", text.trim_end_matches('\n')),
        None => answer.note(MARKER),
    }
}

/// A server answers a request without its credential with an error that does not say why. The
/// bundled tools work without theirs.
fn lacking_secrets(tool: &Tool, observed: &Observations) -> Vec<String> {
    let (Reach::Plugin(entitlement), Origin::Plugin(_), [_, ..]) =
        (tool.runner.reach(), &tool.origin, &observed.hosts[..])
    else {
        return Vec::new();
    };
    let secrets = entitlement.lacking().filter(|need| matches!(need, Need::Secret(_)));
    let note = |need| {
        let remedy = entitlement.how_to_meet(need);
        format!(
            "The tool needs `{need}`, which is not granted, so its requests went without: set {remedy}."
        )
    };
    secrets.map(note).collect()
}

fn notes(answer: &Answer, observed: &Observations) -> Vec<String> {
    let mut notes: Vec<_> = observed.refusals.iter().map(ToString::to_string).collect();
    if observed.more_refusals > 0 {
        notes.push(format!("{} more operations were refused.", observed.more_refusals));
    }
    if !observed.unseen.is_empty() {
        let paths = observed.unseen.join(", ");
        notes.push(format!("Out of reach, so seen as absent even if there: {paths}."));
    }
    let change = &answer.change;
    match change.id() {
        _ if change.files().is_empty() => {}
        Some(id) => notes.push(format!("Change {id}: {}.", list_files(change))),
        None => notes.push(format!("A dry run, so nothing was changed: {}.", list_files(change))),
    }
    notes
}
