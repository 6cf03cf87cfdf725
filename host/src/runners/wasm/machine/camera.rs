//! Takes a picture by running the operator's capture command. A plugin has no say in the command.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncRead, AsyncReadExt as _};
use tokio::process::Command;
use toolyard_files::readable_size;

/// In an argument, this stands for the file to write. Without it the picture is read from stdout.
const OUTPUT: &str = "{output}";

const LARGEST_PICTURE: u64 = 64 << 20;
const LONGEST_COMPLAINT: u64 = 2000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CaptureError {
    #[error("No capture command is set. Set `camera_command` in toolyard.toml.")]
    NoCommand,
    #[error(
        "Cannot start `{program}`: {source}. Install it, or set `camera_command` in toolyard.toml."
    )]
    Start { program: String, source: io::Error },
    #[error("`{program}` failed ({status}): {complaint}")]
    Failed { program: String, status: std::process::ExitStatus, complaint: String },
    #[error("`{0}` made no picture. It must write one to stdout, or to `{OUTPUT}` in an argument.")]
    NoPicture(String),
    #[error("`{0}` wrote more than {size}. It must take a single picture.", size = readable_size(LARGEST_PICTURE))]
    TooLarge(String),
    #[error("Cannot read the picture: {0}")]
    Io(#[from] io::Error),
}

/// Runs `command`, or ffmpeg on the first camera. Dropping the future kills the process.
pub(crate) async fn capture(command: Option<&[String]>) -> Result<Vec<u8>, CaptureError> {
    let default = default_command();
    let (program, arguments) =
        command.unwrap_or(&default).split_first().ok_or(CaptureError::NoCommand)?;
    let scratch = tempfile::tempdir()?;
    let file = scratch.path().join("picture.jpg");
    let mut child = Command::new(program)
        .args(arguments.iter().map(|argument| with_output(argument, &file)))
        // Not the workspace: a tool could have put a program or a module there for it to pick up.
        .current_dir(&scratch)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|source| CaptureError::Start { program: program.clone(), source })?;

    let stdout = child.stdout.take().expect("stdout is piped");
    let stderr = child.stderr.take().expect("stderr is piped");
    let (mut picture, complaint) =
        tokio::try_join!(read_picture(stdout, program), read_complaint(stderr))?;
    let status = child.wait().await?;
    if !status.success() {
        return Err(CaptureError::Failed { program: program.clone(), status, complaint });
    }
    if arguments.iter().any(|argument| argument.contains(OUTPUT)) {
        picture = match tokio::fs::File::open(&file).await {
            Ok(file) => read_picture(file, program).await?,
            Err(_) => Vec::new(),
        };
    }
    if picture.is_empty() { Err(CaptureError::NoPicture(program.clone())) } else { Ok(picture) }
}

fn default_command() -> Vec<String> {
    let input = if cfg!(target_os = "macos") {
        "-f avfoundation -framerate 30 -i default"
    } else if cfg!(windows) {
        "-f vfwcap -i 0"
    } else {
        "-f v4l2 -i /dev/video0"
    };
    // The first half second is skipped, while the camera finds its exposure.
    let output = "-ss 0.5 -frames:v 1 -q:v 3 -f mjpeg -";
    format!("ffmpeg -loglevel error {input} {output}").split(' ').map(str::to_owned).collect()
}

fn with_output(argument: &str, file: &Path) -> OsString {
    match argument.split_once(OUTPUT) {
        Some((before, after)) => {
            [before.as_ref(), file.as_os_str(), after.as_ref()].into_iter().collect()
        }
        None => argument.into(),
    }
}

async fn read_picture(
    from: impl AsyncRead + Unpin,
    program: &str,
) -> Result<Vec<u8>, CaptureError> {
    let mut picture = Vec::new();
    let size = from.take(LARGEST_PICTURE + 1).read_to_end(&mut picture).await?;
    if size as u64 > LARGEST_PICTURE {
        return Err(CaptureError::TooLarge(program.to_owned()));
    }
    Ok(picture)
}

/// The start of what the command says. The rest is read too, or the command would block.
async fn read_complaint(mut from: impl AsyncRead + Unpin) -> Result<String, CaptureError> {
    let mut start = Vec::new();
    (&mut from).take(LONGEST_COMPLAINT).read_to_end(&mut start).await?;
    tokio::io::copy(&mut from, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&start).trim().to_owned())
}
