//! What history keeps of one change. It is stored as JSON, so the fields are part of the format.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::Change;
use crate::change::Landing;
use crate::edit::{Edit, OldEntry};

#[derive(Serialize, Deserialize)]
pub(crate) struct ChangeRecord {
    /// Ten hexadecimal digits.
    pub id: String,
    pub tool: String,
    pub time: SystemTime,
    pub edits: Vec<Edit>,
    pub diff: String,
    /// The folders that held its temporary files. Version 1 has none.
    #[serde(default)]
    pub anchors: Vec<Anchor>,
    /// The id of the host that made it. Version 1 has none of the fields from here on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// Whether it is its session's first change, before which a reader need not look.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub opens_session: bool,
    /// The scope that made it, after those above it: `host/reviewer`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reversal: Option<Reversal>,
}

/// What an undo or a rewind takes back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reversal {
    pub ids: Vec<String>,
    /// If there are any, it takes back only what those changes did at or below them.
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "stored_path::list")]
    pub paths: Vec<PathBuf>,
}

/// Lets recovery tell a folder from the mount point that it has left behind.
#[derive(Serialize, Deserialize)]
pub(crate) struct Anchor {
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    pub inode: u64,
}

impl ChangeRecord {
    pub fn is_private(&self) -> bool {
        self.edits.iter().all(|edit| edit.is_private)
    }

    pub fn public_edits(&self) -> impl Iterator<Item = &Edit> {
        self.edits.iter().filter(|edit| !edit.is_private)
    }

    /// The files whose bytes are kept with it, in their order.
    pub fn saved(&self) -> impl Iterator<Item = &OldEntry> {
        self.edits.iter().filter_map(Edit::saved)
    }

    pub fn change(&self, root: Option<&Path>) -> Change {
        let mut change = Change::new(&self.edits, &self.diff, root);
        change.landing = Some(
            Landing {
                id: self.id.clone(),
                tool: self.tool.clone(),
                time: self.time,
                session: self.session.clone(),
                reversal: self.reversal.clone(),
            }
            .into(),
        );
        change
    }
}

/// A path as a JSON string or, if it is not Unicode, as an array of the system's code units.
pub(crate) mod stored_path {
    use std::ffi::OsString;
    #[cfg(unix)]
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    #[cfg(windows)]
    use std::os::windows::ffi::{OsStrExt, OsStringExt};
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Spelling {
        Text(PathBuf),
        #[cfg(unix)]
        Units(Vec<u8>),
        #[cfg(windows)]
        Units(Vec<u16>),
    }

    impl From<Spelling> for PathBuf {
        fn from(spelling: Spelling) -> Self {
            match spelling {
                Spelling::Text(path) => path,
                #[cfg(unix)]
                Spelling::Units(units) => OsString::from_vec(units).into(),
                #[cfg(windows)]
                Spelling::Units(units) => OsString::from_wide(&units).into(),
            }
        }
    }

    pub fn serialize<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(out),
            #[cfg(unix)]
            None => out.collect_seq(path.as_os_str().as_bytes()),
            #[cfg(windows)]
            None => out.collect_seq(path.as_os_str().encode_wide()),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<PathBuf, D::Error> {
        Spelling::deserialize(input).map(PathBuf::from)
    }

    pub mod list {
        use super::{Deserialize, Deserializer, Path, PathBuf, Serialize, Serializer, Spelling};

        #[derive(Serialize)]
        struct Item<'a>(#[serde(serialize_with = "super::serialize")] &'a Path);

        pub fn serialize<S: Serializer>(paths: &[PathBuf], out: S) -> Result<S::Ok, S::Error> {
            out.collect_seq(paths.iter().map(|path| Item(path)))
        }

        pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<PathBuf>, D::Error> {
            Ok(Vec::<Spelling>::deserialize(input)?.into_iter().map(PathBuf::from).collect())
        }
    }

    pub mod optional {
        use super::{Deserialize, Deserializer, PathBuf, Serializer, Spelling};

        pub fn serialize<S: Serializer>(path: &Option<PathBuf>, out: S) -> Result<S::Ok, S::Error> {
            match path {
                Some(path) => super::serialize(path, out),
                None => out.serialize_none(),
            }
        }

        pub fn deserialize<'de, D: Deserializer<'de>>(
            input: D,
        ) -> Result<Option<PathBuf>, D::Error> {
            Ok(Option::<Spelling>::deserialize(input)?.map(PathBuf::from))
        }
    }
}
