//! HTML as Markdown. A page can nest deeply enough to overflow the converter's stack, or keep it
//! busy for minutes, so it runs in a process of its own.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::MAX_PAGE_BYTES;
use crate::child::{self, Child};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const NOISE: [&str; 9] = ["script", "style", "noscript", "template", "svg", "iframe", "img", "nav", "head"];

/// What that process does.
pub fn to_markdown(html: &str) -> io::Result<String> {
    htmd::HtmlToMarkdown::builder().skip_tags(NOISE.into()).build().convert(html)
}

pub async fn convert(html: &str) -> Result<String> {
    let mut command = child::command(child::own_program()?)?;
    command
        .args([child::INTERNAL, "markdown"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = Child::spawn(command)?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let exchange = async {
        stdin.write_all(html.as_bytes()).await.ok()?;
        drop(stdin);
        let mut markdown = String::new();
        stdout.take(2 * MAX_PAGE_BYTES as u64).read_to_string(&mut markdown).await.ok()?;
        child.wait().await.ok()?.success().then_some(markdown)
    };
    let converted = tokio::time::timeout(TIME_LIMIT, exchange).await.ok().flatten();
    converted.context("The page is nested too deeply, or is too intricate, to read. Try another source.")
}
