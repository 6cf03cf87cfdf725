//! The standard streams on any platform, through tokio's blocking threads.

use std::io;

use tokio::io::AsyncWriteExt;

pub(super) type Input = tokio::io::Stdin;

pub(super) struct Output(tokio::io::Stdout);

pub(super) fn open() -> io::Result<(Input, Output)> {
    Ok((tokio::io::stdin(), Output(tokio::io::stdout())))
}

impl Output {
    pub async fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes).await?;
        self.0.flush().await
    }
}
