//! A [`Change`] as serde sees it.

use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::ReadablePath;
use crate::change::{Change, FileChange, FileChangeKind, Landing};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct ChangeForm {
    #[serde(default)]
    version: u32,
    id: Option<String>,
    tool: Option<String>,
    time: Option<String>,
    files: Vec<FileForm>,
    #[serde(default)]
    diff: String,
}

/// Its paths are text, so that a name which is not UTF-8 cannot keep a change from being shown.
#[derive(Serialize, Deserialize)]
struct FileForm {
    path: String,
    #[serde(flatten)]
    kind: KindForm,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum KindForm {
    Created,
    Modified,
    Deleted,
    Moved { from: String },
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let describe = |file: &FileChange| FileForm {
            path: file.path.readable().into_owned(),
            kind: match &file.kind {
                FileChangeKind::Created => KindForm::Created,
                FileChangeKind::Modified => KindForm::Modified,
                FileChangeKind::Deleted => KindForm::Deleted,
                FileChangeKind::MovedFrom(path) => {
                    KindForm::Moved { from: path.readable().into_owned() }
                }
            },
        };
        let form = ChangeForm {
            version: VERSION,
            id: self.id().map(str::to_owned),
            tool: self.tool().map(str::to_owned),
            time: self.time().map(|time| humantime::format_rfc3339(time).to_string()),
            files: self.files().iter().map(describe).collect(),
            diff: self.diff(),
        };
        form.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Change {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let ChangeForm { version, id, tool, time, files, diff } =
            ChangeForm::deserialize(deserializer)?;
        if version > VERSION {
            let problem = format!("the change has version {version}, which needs a newer toolyard");
            return Err(D::Error::custom(problem));
        }
        let landing = match (id, tool, time) {
            (None, None, None) => None,
            (Some(id), Some(tool), Some(time)) => {
                let time = humantime::parse_rfc3339(&time)
                    .map_err(|error| D::Error::custom(format!("the change's `time`: {error}")))?;
                Some(Arc::new(Landing { id, tool, time, session: None, reversal: None }))
            }
            _ => return Err(D::Error::custom("a change has `id`, `tool` and `time`, or none")),
        };
        let files = files.into_iter().map(|FileForm { path, kind }| FileChange {
            path: path.into(),
            kind: match kind {
                KindForm::Created => FileChangeKind::Created,
                KindForm::Modified => FileChangeKind::Modified,
                KindForm::Deleted => FileChangeKind::Deleted,
                KindForm::Moved { from } => FileChangeKind::MovedFrom(from.into()),
            },
        });
        Ok(Self { landing, files: files.collect(), diff: diff.into() })
    }
}
