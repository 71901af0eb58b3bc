//! The body of a request. It is sent in pieces, so that a large one is never in memory as a whole.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value;

type Pieces = Box<dyn Iterator<Item = Bytes> + Send>;

#[derive(Clone)]
pub struct Payload {
    pieces: Arc<dyn Fn() -> Pieces + Send + Sync>,
    len: usize,
}

impl Payload {
    /// Each call of `pieces` must give the same `len` bytes of text.
    pub fn new(len: usize, pieces: impl Fn() -> Pieces + Send + Sync + 'static) -> Self {
        Self { pieces: Arc::new(pieces), len }
    }

    pub fn text(text: String) -> Self {
        let bytes = Bytes::from(text);
        Self::new(bytes.len(), move || Box::new(std::iter::once(bytes.clone())))
    }

    pub fn json(value: &Value) -> Self {
        Self::text(value.to_string())
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub fn to_text(&self) -> String {
        let mut text = String::with_capacity(self.len);
        for piece in (self.pieces)() {
            text += &String::from_utf8_lossy(&piece);
        }
        text
    }

    pub fn to_stream(&self) -> reqwest::Body {
        reqwest::Body::wrap_stream(futures_util::stream::iter((self.pieces)().map(Ok::<_, Infallible>)))
    }
}
