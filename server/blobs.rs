//! File contents that a conversation keeps, stored by hash.
//!
//! A small content stays in the log. A larger one goes into one append-only pack beside the log, as
//! its difference from the last content of the same file where that is shorter. So many edits of a
//! large file store it once. The pack is a version line, then a header line and a body for each blob.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};

use crate::config::dirs;
use crate::sync::Lock;
use crate::text::{self, Splice};

const VERSION_LINE: &str = "{\"version\":1}\n";
const MAX_INLINE_BYTES: usize = 512;
/// Reading a blob applies each difference in its chain, so a whole copy follows this many.
const MAX_CHAIN: usize = 500;
const CACHED_TEXTS: usize = 4;

/// The SHA-256 of a blob's bytes, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BlobId(Arc<str>);

impl BlobId {
    fn of(bytes: &[u8]) -> Self {
        Self(text::sha256_hex(bytes).into())
    }
}

/// A file's content, or where to find it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Blob {
    Text(Arc<str>),
    Base64(Arc<str>),
    Sha256(BlobId),
}

impl Blob {
    /// Whether these are its bytes. It needs no store.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        match self {
            Self::Text(text) => text.as_bytes() == bytes,
            Self::Base64(encoded) => **encoded == BASE64.encode(bytes),
            Self::Sha256(id) => *id == BlobId::of(bytes),
        }
    }
}

/// Every method blocks, so only jobs call them.
pub struct BlobStore {
    path: PathBuf,
    /// Opened when first needed. Most conversations never need one.
    pack: Lock<Option<Pack>>,
}

impl BlobStore {
    pub fn new(path: PathBuf) -> Self {
        Self { path, pack: Lock::default() }
    }

    /// Stores a text of the file `name`.
    pub fn put_text(&self, text: &Arc<str>, name: &str) -> Result<Blob> {
        if text.len() <= MAX_INLINE_BYTES {
            return Ok(Blob::Text(Arc::clone(text)));
        }
        let id = self.with_pack(|pack| pack.put_text(text, name));
        id.map(Blob::Sha256).with_context(|| self.cannot_save())
    }

    pub fn put_bytes(&self, bytes: &[u8]) -> Result<Blob> {
        if bytes.len() <= MAX_INLINE_BYTES {
            return Ok(Blob::Base64(BASE64.encode(bytes).into()));
        }
        let id = BlobId::of(bytes);
        let header = Header { id: id.clone(), bytes: bytes.len() as u64, base: None, name: None };
        self.with_pack(|pack| pack.append(header, bytes)).with_context(|| self.cannot_save())?;
        Ok(Blob::Sha256(id))
    }

    pub fn text(&self, blob: &Blob) -> Result<Arc<str>> {
        match blob {
            Blob::Text(text) => Ok(Arc::clone(text)),
            Blob::Base64(_) => Ok(String::from_utf8(self.bytes(blob)?)?.into()),
            Blob::Sha256(id) => self.with_pack(|pack| pack.text(id)).with_context(|| self.cannot_read()),
        }
    }

    pub fn bytes(&self, blob: &Blob) -> Result<Vec<u8>> {
        match blob {
            Blob::Text(text) => Ok(text.as_bytes().to_vec()),
            Blob::Base64(encoded) => Ok(BASE64.decode(encoded.as_bytes())?),
            Blob::Sha256(id) => self.with_pack(|pack| pack.bytes(id)).with_context(|| self.cannot_read()),
        }
    }

    /// Makes what was stored survive a power cut.
    pub fn sync(&self) -> io::Result<()> {
        if let Some(pack) = &mut *self.pack.lock()
            && std::mem::take(&mut pack.needs_sync)
        {
            pack.file.sync_data()?;
        }
        Ok(())
    }

    fn with_pack<T>(&self, work: impl FnOnce(&mut Pack) -> Result<T>) -> Result<T> {
        let mut slot = self.pack.lock();
        let pack = match &mut *slot {
            Some(pack) => pack,
            None => slot.insert(Pack::open(
                dirs::private_file(&self.path)?.read(true).write(true).open(&self.path)?,
            )?),
        };
        work(pack)
    }

    fn cannot_save(&self) -> String {
        format!("cannot save the conversation to {}", self.path.display())
    }

    fn cannot_read(&self) -> String {
        format!("cannot read a saved text from {}", self.path.display())
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    id: BlobId,
    /// The length of the body.
    bytes: u64,
    /// If set, the body is a JSON list of splices to this blob's text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    base: Option<BlobId>,
    /// The file that a text is from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

struct Location {
    offset: u64,
    bytes: u64,
    base: Option<BlobId>,
    /// How many differences lie between this blob and a whole copy.
    chain: usize,
}

struct Pack {
    file: File,
    /// Where the last whole blob ends. Anything after it was cut short, and is written over.
    end: u64,
    locations: HashMap<BlobId, Location>,
    latest_by_name: HashMap<String, BlobId>,
    cache: VecDeque<(BlobId, Arc<str>)>,
    needs_sync: bool,
}

impl Pack {
    fn open(file: File) -> Result<Self> {
        let length = file.metadata()?.len();
        let mut reader = BufReader::new(file.try_clone()?);
        let mut pack = Self {
            file,
            end: 0,
            locations: HashMap::new(),
            latest_by_name: HashMap::new(),
            cache: VecDeque::new(),
            needs_sync: false,
        };
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            return Ok(pack);
        }
        ensure!(line == VERSION_LINE.as_bytes(), "it is damaged, or from a newer og");
        pack.end = line.len() as u64;
        loop {
            line.clear();
            let offset = pack.end + reader.read_until(b'\n', &mut line)? as u64;
            match serde_json::from_slice::<Header>(&line) {
                Ok(header) if line.ends_with(b"\n") && header.bytes <= length.saturating_sub(offset) => {
                    reader.seek_relative(header.bytes as i64)?;
                    pack.register(header, offset);
                }
                _ => return Ok(pack),
            }
        }
    }

    fn register(&mut self, header: Header, offset: u64) {
        let Header { id, bytes, base, name } = header;
        self.end = offset + bytes;
        let chain = match &base {
            None => 0,
            Some(base) if let Some(base) = self.locations.get(base) => base.chain + 1,
            Some(_) => return,
        };
        if let Some(name) = name {
            self.latest_by_name.insert(name, id.clone());
        }
        self.locations.entry(id).or_insert(Location { offset, bytes, base, chain });
    }

    fn append(&mut self, header: Header, body: &[u8]) -> Result<()> {
        if self.locations.contains_key(&header.id) {
            return Ok(());
        }
        let version = if self.end == 0 { VERSION_LINE } else { "" };
        let head = format!("{version}{}\n", serde_json::to_string(&header)?);
        self.file.set_len(self.end)?;
        self.file.seek(SeekFrom::Start(self.end))?;
        self.file.write_all(head.as_bytes())?;
        self.file.write_all(body)?;
        self.needs_sync = true;
        self.register(header, self.end + head.len() as u64);
        Ok(())
    }

    fn put_text(&mut self, text: &Arc<str>, name: &str) -> Result<BlobId> {
        if let Some((id, _)) = self.cache.iter().find(|(_, cached)| cached == text) {
            return Ok(id.clone());
        }
        let id = BlobId::of(text.as_bytes());
        if !self.locations.contains_key(&id) {
            let (base, body) = match self.difference(text, name) {
                Some((base, splices)) => (Some(base), splices),
                None => (None, text.as_bytes().to_vec()),
            };
            let header = Header { id: id.clone(), bytes: body.len() as u64, base, name: Some(name.into()) };
            self.append(header, &body)?;
        }
        self.remember(&id, text);
        Ok(id)
    }

    /// `text` as splices to the last text of its file, if that is the shorter way to store it.
    fn difference(&mut self, text: &str, name: &str) -> Option<(BlobId, Vec<u8>)> {
        let base = self.latest_by_name.get(name)?.clone();
        if self.locations.get(&base)?.chain >= MAX_CHAIN {
            return None;
        }
        let splices = serde_json::to_vec(&Splice::between(&self.text(&base).ok()?, text, 0)).ok()?;
        if splices.len() < text.len() { Some((base, splices)) } else { None }
    }

    fn text(&mut self, id: &BlobId) -> Result<Arc<str>> {
        if let Some(text) = self.cached(id) {
            return Ok(text);
        }
        let text = String::from_utf8(self.bytes(id)?)?.into();
        self.remember(id, &text);
        Ok(text)
    }

    fn bytes(&self, id: &BlobId) -> Result<Vec<u8>> {
        let mut differences = Vec::new();
        let mut next = id;
        let mut bytes = loop {
            if let Some(text) = self.cached(next) {
                break text.as_bytes().to_vec();
            }
            let location = self.locations.get(next).context("it is missing there")?;
            let Some(base) = &location.base else { break self.body(location)? };
            differences.push(location);
            next = base;
        };
        for location in differences.into_iter().rev() {
            let splices: Vec<Splice> = serde_json::from_slice(&self.body(location)?)?;
            let text = str::from_utf8(&bytes)?;
            ensure!(Splice::all_fit(text, &splices), "it is damaged");
            bytes = Splice::apply_all(text, &splices).into_bytes();
        }
        ensure!(BlobId::of(&bytes) == *id, "it is damaged");
        Ok(bytes)
    }

    fn body(&self, location: &Location) -> io::Result<Vec<u8>> {
        let mut file = &self.file;
        let mut body = vec![0; location.bytes as usize];
        file.seek(SeekFrom::Start(location.offset))?;
        file.read_exact(&mut body)?;
        Ok(body)
    }

    fn cached(&self, id: &BlobId) -> Option<Arc<str>> {
        let (_, text) = self.cache.iter().find(|(cached, _)| cached == id)?;
        Some(Arc::clone(text))
    }

    fn remember(&mut self, id: &BlobId, text: &Arc<str>) {
        self.cache.truncate(CACHED_TEXTS - 1);
        self.cache.push_front((id.clone(), Arc::clone(text)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(number: usize) -> Arc<str> {
        (0..2000)
            .map(|line| if line < number { "changed\n".into() } else { format!("{line}\n") })
            .collect::<String>()
            .into()
    }

    #[test]
    fn a_pack_cut_anywhere_keeps_its_whole_blobs_and_takes_new_ones() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pack");
        let store = BlobStore::new(path.clone());
        let mut stored = Vec::new();
        for number in 0..6 {
            let blob = store.put_text(&version(number), "a").unwrap();
            stored.push((blob, std::fs::metadata(&path).unwrap().len() as usize));
        }
        let whole = std::fs::read(&path).unwrap();
        assert!(whole.len() < 2 * version(0).len());

        for cut in (0..20).chain(whole.len() - 500..=whole.len()).step_by(7) {
            std::fs::write(&path, &whole[..cut]).unwrap();
            let added = BlobStore::new(path.clone()).put_text(&version(9), "a").unwrap();
            let store = BlobStore::new(path.clone());
            assert_eq!(store.text(&added).unwrap(), version(9));
            for (number, (blob, end)) in stored.iter().enumerate() {
                assert_eq!(store.text(blob).ok() == Some(version(number)), *end <= cut, "cut at {cut}");
            }
        }
    }
}
