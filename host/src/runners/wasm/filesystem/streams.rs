//! Streams over an open file. They are always ready, since each does its work when it is asked.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use toolyard_files::{Errno, OpenFile};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

const LARGEST_WRITE: usize = 1 << 20;

pub(super) struct FileInput {
    pub file: Arc<OpenFile>,
    pub offset: u64,
}

pub(super) struct FileOutput {
    pub file: Arc<OpenFile>,
    /// None to append.
    pub offset: Option<u64>,
}

fn stream_error(errno: Errno) -> StreamError {
    match errno {
        Errno::Quota => StreamError::Trap(errno.into()),
        _ => StreamError::LastOperationFailed(errno.into()),
    }
}

#[async_trait]
impl Pollable for FileInput {
    async fn ready(&mut self) {}
}

#[async_trait]
impl InputStream for FileInput {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let bytes = self.file.read(size as u64, self.offset).map_err(stream_error)?;
        if bytes.is_empty() && size > 0 {
            return Err(StreamError::Closed);
        }
        self.offset += bytes.len() as u64;
        Ok(bytes.into())
    }
}

#[async_trait]
impl Pollable for FileOutput {
    async fn ready(&mut self) {}
}

#[async_trait]
impl OutputStream for FileOutput {
    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(LARGEST_WRITE)
    }

    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.file.write(&bytes, self.offset).map_err(stream_error)?;
        self.offset = self.offset.map(|offset| offset + bytes.len() as u64);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }
}
