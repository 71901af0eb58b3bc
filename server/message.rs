//! The neutral history. A wire renders it only when it is sent.

use std::fs::File;
use std::io::Read;
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::blobs::Blob;
use crate::picture::{self, Picture};
use crate::text::{self, estimate_tokens};

/// The one tool whose input some wires send as plain text.
pub const PATCH_TOOL: &str = "apply_patch";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum Message {
    User(Prompt),
    /// What og itself has to tell the model, such as the fate of a hunk.
    Note {
        text: String,
    },
    Assistant(Reply),
    Tool(ToolResult),
}

impl Message {
    pub fn note(text: impl Into<String>) -> Self {
        Self::Note { text: text.into() }
    }

    /// An estimate.
    pub fn tokens(&self) -> usize {
        const FRAMING: usize = 4;
        const IMAGE_TOKENS: usize = 1600;
        let part = |part: &Part| match &part.content {
            Content::Text(text) | Content::Reasoning(text) => estimate_tokens(text),
            Content::Call(call) => estimate_tokens(&call.arguments.to_string()) + FRAMING,
        };
        FRAMING
            + self.images().len() * IMAGE_TOKENS
            + match self {
                Self::User(prompt) => estimate_tokens(&prompt.text) + estimate_tokens(&prompt.context),
                Self::Note { text } | Self::Tool(ToolResult { text, .. }) => estimate_tokens(text),
                Self::Assistant(reply) => reply.parts.iter().map(part).sum(),
            }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::User(Prompt { images, .. }) | Self::Tool(ToolResult { images, .. }) => images,
            Self::Note { .. } | Self::Assistant(_) => &[],
        }
    }

    pub fn is_signed(&self) -> bool {
        matches!(self, Self::Assistant(reply) if reply.parts.iter().any(|part| part.opaque.is_some()))
    }
}

/// A history that is cheap to share.
#[derive(Clone, Default)]
pub struct Messages {
    list: Arc<Vec<Message>>,
    id: HistoryId,
    tokens: usize,
}

/// Of two histories with the same id, the longer one begins with the shorter.
#[derive(Clone, Copy, PartialEq)]
pub struct HistoryId(u64);

impl Default for HistoryId {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Messages {
    pub fn id(&self) -> HistoryId {
        self.id
    }

    /// An estimate.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    pub fn push(&mut self, message: Message) {
        self.tokens += message.tokens();
        Arc::make_mut(&mut self.list).push(message);
    }

    pub fn drop_signatures(&mut self) {
        self.id = HistoryId::default();
        for message in Arc::make_mut(&mut self.list) {
            if let Message::Assistant(reply) = message {
                reply.parts.iter_mut().for_each(|part| part.opaque = None);
            }
        }
    }
}

impl From<Vec<Message>> for Messages {
    fn from(list: Vec<Message>) -> Self {
        Self {
            tokens: list.iter().map(Message::tokens).sum(),
            list: Arc::new(list),
            id: HistoryId::default(),
        }
    }
}

impl Deref for Messages {
    type Target = [Message];

    fn deref(&self) -> &[Message] {
        &self.list
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prompt {
    /// The user's own words.
    pub text: String,
    /// What rides along for the model: a selection, mentioned files, a focus map.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub context: String,
    /// The file that the user was in, and the lines selected there, from zero.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<(String, Range<usize>)>,
    /// The text that those lines were counted in. It is kept only while the prompt is queued.
    #[serde(skip)]
    pub seen_text: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// It asks for a quick edit.
    #[serde(default, rename = "quick", skip_serializing_if = "std::ops::Not::not")]
    pub is_quick: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempts: Option<usize>,
}

/// A picture in a prompt or a tool's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub mime_type: String,
    pub bytes: Blob,
}

impl Image {
    /// Gives its size in words too. The error says what is wrong with "it". This blocks.
    pub fn of_bytes(bytes: &[u8]) -> Result<(Self, String)> {
        let Picture { mime_type, bytes, description } = picture::prepare(bytes)?;
        Ok((
            Self { mime_type: mime_type.into(), bytes: Blob::Base64(BASE64.encode(bytes).into()) },
            description,
        ))
    }

    pub fn of_base64(data: &str) -> Result<Self> {
        let data = data.rsplit(',').next().unwrap_or(data).replace(['\n', '\r'], "");
        Ok(Self::of_bytes(&BASE64.decode(data).context("its data is not Base64")?)?.0)
    }

    pub fn of_file(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(picture::MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(Self::of_bytes(&bytes)?.0)
    }

    /// Each request needs it, so it is kept in the log and not in the blob store.
    pub fn base64(&self) -> &str {
        if let Blob::Base64(data) = &self.bytes { data } else { "" }
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.mime_type, self.base64())
    }
}

impl Prompt {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub parts: Vec<Part>,
    /// The endpoint, model and wire that wrote this. Opaque data goes back only there.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub origin: String,
}

impl Reply {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| match &part.content {
            Content::Call(call) => Some(call),
            _ => None,
        })
    }

    /// It has no call, and no text but reasoning.
    pub fn is_blank(&self) -> bool {
        self.parts.iter().all(|part| match &part.content {
            Content::Text(text) => text.trim().is_empty(),
            Content::Reasoning(_) => true,
            Content::Call(_) => false,
        })
    }

    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match &part.content {
            Content::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    #[serde(flatten)]
    pub content: Content,
    /// A signature or the like, which the provider wants back unchanged on this part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
}

impl Part {
    pub fn opaque_field(&self, name: &str) -> Option<&Value> {
        self.opaque.as_ref()?.get(name)
    }
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self { content, opaque: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Content {
    Text(String),
    Reasoning(String),
    Call(Call),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    /// og's own id: nine letters and digits, which every provider takes.
    pub id: String,
    /// The provider's id, which may be absent or repeat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_id: Option<String>,
    pub name: String,
    /// Always an object.
    pub arguments: Value,
    /// Why the arguments could not be read. Such a call never runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defect: Option<String>,
}

impl Call {
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        let id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        Self { id, provider_id: None, name: name.into(), arguments, defect: None }
    }

    /// The call in one line, such as `read src/main.rs`.
    pub fn summary(&self) -> String {
        let mut words = vec![self.name.as_str()];
        for key in ["command", "pattern", "name", "path", "to", "url", "prompt", "cmd", "file_path"] {
            words.extend(self.arguments.get(key).and_then(Value::as_str));
        }
        let patch = self.arguments["input"].as_str().filter(|_| self.name == PATCH_TOOL).unwrap_or_default();
        words.extend(
            patch.lines().filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1)),
        );
        text::one_line(&words.join(" "), 160)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolResult {
    pub call: String,
    pub status: Status,
    pub text: String,
    /// The exit code, for a command that ran to its end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit: Option<i32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Ok,
    Failed,
    Declined,
    Cancelled,
}

/// A tool as the model is told of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

/// The start of every request. It is frozen, so that each request extends the last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prefix {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    /// The settings it was built from. When they change, so must the prefix.
    #[serde(rename = "recipe")]
    pub cache_key: String,
    #[serde(default)]
    pub has_partial_map: bool,
}

impl Prefix {
    /// An estimate.
    pub fn tokens(&self) -> usize {
        estimate_tokens(&self.system) + estimate_tokens(&serde_json::json!(self.tools).to_string())
    }
}

/// What one request used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// The whole prompt, with the tokens that were read from the cache or written to it.
    pub input: usize,
    pub cached: usize,
    pub cache_write: usize,
    /// The part of `cache_write` that is kept for an hour, and costs more.
    #[serde(skip)]
    pub long_cache_write: usize,
    pub output: usize,
    /// In dollars, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The server did not count all of it, so og has guessed from its size.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_estimate: bool,
    /// How many requests this is the sum of, if it stands for several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requests: Option<usize>,
}

impl Usage {
    pub fn tokens(&self) -> usize {
        self.input.saturating_add(self.output)
    }
}
