//! Finds the kind of confinement that holds on this machine, by trying it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use super::{ConfinedProcess, ConfinementKind, Enclosure, ProcessEvent};

const PATIENCE: Duration = Duration::from_secs(30);

const SCRIPT: &str = r#"
echo made > made && chmod 700 made || exit 1
{ read -r text < "$1" && echo read; echo more >> "$1"; chmod 777 "$1"; } 2>/dev/null
echo held"#;

/// Works below `folder`. The error says why neither kind holds.
pub(crate) fn probe(folder: &Path, read: &[PathBuf]) -> Result<ConfinementKind, String> {
    // The tests try each kind on a machine that has both.
    let forced = std::env::var("TOOLYARD_CONFINEMENT").ok().filter(|_| cfg!(debug_assertions));
    let mut reasons = Vec::new();
    for (kind, name) in
        [(ConfinementKind::Namespaces, "namespaces"), (ConfinementKind::Landlock, "landlock")]
    {
        if forced.as_ref().is_none_or(|forced| forced == name) {
            match holds(kind, folder, read) {
                Ok(()) => return Ok(kind),
                Err(error) => reasons.push(format!(" With {name}: {error}.")),
            }
        }
    }
    Err(format!("Commands cannot be confined on this machine, so none is run.{}", reasons.concat()))
}

fn holds(kind: ConfinementKind, folder: &Path, read: &[PathBuf]) -> io::Result<()> {
    let scratch = tempfile::Builder::new().prefix("probe-").tempdir_in(folder)?;
    let [inside, outside, scaffold] = ["in", "out", "root"].map(|name| scratch.path().join(name));
    fs::create_dir(&inside)?;
    fs::create_dir(&scaffold)?;
    fs::write(&outside, "kept\n")?;
    let mut process = ConfinedProcess::start(Enclosure {
        kind,
        words: vec![
            "/bin/sh".into(),
            "-c".into(),
            SCRIPT.into(),
            "sh".into(),
            outside.clone().into(),
        ],
        environment: Vec::from_iter(std::env::var_os("PATH").map(|path| ("PATH".into(), path))),
        cwd: inside.clone(),
        read: read.to_vec(),
        write: vec![(inside.clone(), inside)],
        scaffold,
        largest_file: 1 << 20,
        most_processes: 64,
    })?;
    let (mut output, started) = (Vec::new(), Instant::now());
    while started.elapsed() < PATIENCE {
        match process.next(PATIENCE)? {
            Some(ProcessEvent::Output(bytes)) => output.extend(bytes),
            Some(ProcessEvent::Ended(_)) => break,
            _ => {}
        }
    }
    let mode = fs::metadata(&outside)?.permissions().mode();
    if output == b"held\n" && fs::read(&outside)? == b"kept\n" && mode & 0o111 == 0 {
        return Ok(());
    }
    let output = String::from_utf8_lossy(&output);
    Err(io::Error::other(format!("a trial did not go as it must, and printed {output:?}")))
}
