//! Writing a file so that a reader, or a power cut, finds the old contents or the new.

use std::fs::Permissions;
use std::io::{self, Write};
use std::path::Path;

/// Without `permissions`, only this user can read the new file.
pub(crate) fn replace_file(
    path: &Path,
    contents: &[u8],
    permissions: Option<Permissions>,
) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(contents)?;
    permissions.map_or(Ok(()), |it| draft.as_file().set_permissions(it))?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
