//! The standard streams on Unix, read and written without a detour through another thread.
//!
//! Clients start a server with pipes or, like Node, with sockets. Files and terminals stay blocking.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;

use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use tokio::io::AsyncRead;
use tokio::net::unix::pipe;

pub(super) type Input = Box<dyn AsyncRead + Send + Unpin>;

/// The real stdout. While this lives, descriptor 1 leads to stderr.
pub(super) struct Output {
    file: File,
    /// Other processes may share these streams, and expect them as they were.
    were_blocking: Vec<OwnedFd>,
}

pub(super) fn open() -> io::Result<(Input, Output)> {
    let stdin = duplicate(io::stdin().as_fd())?;
    let mut output = Output { file: duplicate(io::stdout().as_fd())?, were_blocking: Vec::new() };
    io::stdout().flush()?;
    rustix::stdio::dup2_stdout(io::stderr())?;

    unblock(&output.file, &mut output.were_blocking)?;
    let input: Input = if unblock(&stdin, &mut output.were_blocking)? {
        // "Unchecked" admits a socket, which is read just as a pipe is.
        Box::new(pipe::Receiver::from_file_unchecked(stdin)?)
    } else {
        Box::new(tokio::io::stdin())
    };
    Ok((input, output))
}

fn duplicate(stream: BorrowedFd<'_>) -> io::Result<File> {
    stream.try_clone_to_owned().map(File::from)
}

/// Makes a pipe or socket non-blocking, and says whether `stream` is one.
fn unblock(stream: &File, were_blocking: &mut Vec<OwnedFd>) -> io::Result<bool> {
    let kind = stream.metadata()?.file_type();
    if !kind.is_fifo() && !kind.is_socket() {
        return Ok(false);
    }
    let flags = fcntl_getfl(stream)?;
    if !flags.contains(OFlags::NONBLOCK) {
        were_blocking.push(stream.try_clone()?.into());
        fcntl_setfl(stream, flags | OFlags::NONBLOCK)?;
    }
    Ok(true)
}

impl Output {
    pub async fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.file.write(bytes) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => bytes = &bytes[written..],
                // Watched only when full: a watched socket wakes us each time the client reads.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    pipe::Sender::from_file_unchecked(self.file.try_clone()?)?.writable().await?;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        for stream in &self.were_blocking {
            let _ = fcntl_getfl(stream).and_then(|now| fcntl_setfl(stream, now - OFlags::NONBLOCK));
        }
        let _ = io::stdout().flush();
        let _ = rustix::stdio::dup2_stdout(&self.file);
    }
}
