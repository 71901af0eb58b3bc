//! The port on this machine to which a browser comes back after a sign-in.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const MAX_REQUEST_BYTES: u64 = 64 << 10;
/// A browser may open a connection and send nothing on it.
const REQUEST_LIMIT: Duration = Duration::from_secs(2);
const PAGE: &str = "og has the answer. You can close this page, and go back to the terminal.";

pub struct Redirect {
    pub address: Url,
    listener: TcpListener,
}

impl Redirect {
    /// `host` is how the address spells this machine. The port 0 stands for any free one.
    pub async fn listen(host: &str, port: u16, path: &str) -> Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", port))
            .await
            .with_context(|| format!("cannot listen for the browser on port {port}"))?;
        let address = Url::parse(&format!("http://{host}:{}{path}", listener.local_addr()?.port()))?;
        Ok(Self { address, listener })
    }

    /// The whole address that the browser next asks for.
    pub async fn next(&self) -> Result<Url> {
        loop {
            let (stream, _) = self.listener.accept().await?;
            if let Ok(Ok(Some(address))) = tokio::time::timeout(REQUEST_LIMIT, self.answer(stream)).await {
                return Ok(address);
            }
        }
    }

    async fn answer(&self, mut stream: TcpStream) -> io::Result<Option<Url>> {
        let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
        let first = lines.next_line().await?.unwrap_or_default();
        while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
        let start = format!("{}?", self.address.path());
        let target = first.split(' ').nth(1).filter(|target| target.starts_with(&start));
        let (status, page) = if target.is_some() { ("200 OK", PAGE) } else { ("404 Not Found", "") };
        let head = format!(
            "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\nconnection: close",
            page.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{page}").as_bytes()).await?;
        Ok(target.and_then(|target| self.address.join(target).ok()))
    }
}
