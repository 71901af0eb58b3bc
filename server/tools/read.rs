use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read as _};

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, ReadVersion, Tool, ToolContext, notebook};
use crate::message::Image;
use crate::picture;
use crate::text::{self, keys};
use crate::workspace::{DiskSync, MAX_FILE_BYTES, RelPath};

const MAX_LINES: usize = 2000;
/// For a line among others. One that is read alone gets the whole answer.
const MAX_LINE_BYTES: usize = 2000;
/// A file's lines are counted only this far past the page.
const MAX_COUNTED_BYTES: usize = 256 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
    /// To read on in a long line
    column: Option<usize>,
}

impl Tool for Read {
    const NAME: &str = "read";
    const DESCRIPTION: &str = "Read a text file, with line numbers, or an image, or list a folder.";
    const ONLY_READS: bool = true;

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let path = context.workspace().resolve(&self.path)?;
        if context.is_folder(&path) {
            return Ok(Plan::Answer(self.page(
                list(&path, context)?.join("\n").as_bytes(),
                false,
                context,
            )?));
        }
        context.check_not_secret(&path, "")?;
        if picture::has_image_name(path.name()) {
            let shown = Image::of_bytes(&context.bytes(&path)?);
            let (image, size) = shown.with_context(|| format!("{path} cannot be shown"))?;
            return Ok(Plan::Show {
                answer: format!("The image {}{path}, of {size}.", context.path_prefix),
                image,
            });
        }
        let file = match context.file(&path) {
            Ok(file) => file,
            Err(why) => return self.read_uneditable(&path, context)?.map(Plan::Answer).ok_or(why),
        };
        let content = file.text.as_deref().ok_or_else(|| context.missing(&path))?;
        let mut answer = match notebook::cells(&path, content) {
            Some(cells) => self.page(keys::withhold(&notebook::render(&cells)).as_bytes(), false, context)?,
            None => self.page(keys::withhold(content).as_bytes(), true, context)?,
        };
        if file.current.sync() == DiskSync::Diverged {
            answer.push_str("\n[Conflict: this is the editor's unsaved text, and the file also changed on disk. Ask the user to save or reload it.]");
        }
        Ok(Plan::Read { answer, versions: vec![ReadVersion::of(&path, content)] })
    }
}

impl Read {
    /// For a file that is too large to edit, or is not UTF-8. `None` if it is no text at all.
    fn read_uneditable(&self, path: &RelPath, context: &ToolContext) -> Result<Option<String>> {
        let Ok(file) = context.open(path) else { return Ok(None) };
        let metadata = file.metadata()?;
        let mut reader = BufReader::with_capacity(64 << 10, file);
        if !metadata.is_file() || text::decode(reader.fill_buf()?).contains('\0') {
            return Ok(None);
        }
        if metadata.len() > MAX_FILE_BYTES {
            return self.page(reader, true, context).map(Some);
        }
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes)?;
        let content = text::decode(&bytes);
        context.check_not_secret(path, &content)?;
        let page = self.page(keys::withhold(&content).as_bytes(), true, context)?;
        Ok(Some(page + "\n[This file is not valid UTF-8, so only a command can change it.]"))
    }

    fn page(&self, mut reader: impl BufRead, is_numbered: bool, context: &ToolContext) -> Result<String> {
        let first = self.offset.unwrap_or(1).max(1);
        let column = self.column.unwrap_or(1).max(1);
        let limit = self.limit.filter(|&limit| limit > 0).map_or(MAX_LINES, |limit| limit.min(MAX_LINES));
        let limit = if column > 1 { 1 } else { limit };
        let mut passed = 0;
        while passed + 1 < first && reader.skip_until(b'\n')? > 0 {
            ensure!(!context.cancel.is_cancelled(), "The read was cancelled.");
            passed += 1;
        }
        let width = if limit == 1 { context.result_bytes.max(MAX_LINE_BYTES) } else { MAX_LINE_BYTES };
        let mut rows = Vec::new();
        let mut bytes = 0;
        let mut unshown = 0;
        while rows.len() < limit
            && let Some(part) = next_line(&mut reader, column - 1, width)?
        {
            let number = first + rows.len();
            let mut row = if is_numbered { format!("{number}\t{}", part.text) } else { part.text };
            if part.rest > 0 {
                let next = column + part.bytes;
                row += &format!("… [{} more bytes. Read on with offset={number}, column={next}.]", part.rest);
            }
            bytes += row.len() + 1;
            if bytes > context.result_bytes && !rows.is_empty() {
                unshown = 1;
                break;
            }
            rows.push(row);
        }
        match (rows.len(), passed) {
            (0, 0) => return Ok("(empty)".into()),
            (0, total) => {
                bail!("Offset {first} is past the end: there are {total} lines. Use a smaller offset.")
            }
            _ => {}
        }
        let mut counted_bytes = 0;
        while counted_bytes < MAX_COUNTED_BYTES
            && let length @ 1.. = reader.skip_until(b'\n')?
        {
            counted_bytes += length;
            unshown += 1;
        }
        if unshown > 0 {
            let last = passed + rows.len();
            let total =
                format!("{}{}", if counted_bytes < MAX_COUNTED_BYTES { "" } else { "over " }, last + unshown);
            rows.push(format!("[Lines {first}-{last} of {total}. Read on with offset={}.]", last + 1));
        }
        Ok(rows.join("\n"))
    }
}

struct LinePart {
    text: String,
    /// How many of the line's bytes that is, and how many follow.
    bytes: usize,
    rest: usize,
}

/// At most `width` bytes of the next line, after its first `skipped`. However long it is, no more is kept.
fn next_line(reader: &mut impl BufRead, skipped: usize, width: usize) -> io::Result<Option<LinePart>> {
    if reader.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut part = Vec::new();
    let mut length = 0;
    loop {
        let buffer = reader.fill_buf()?;
        let end = buffer.iter().position(|&byte| byte == b'\n');
        let piece = &buffer[..end.unwrap_or(buffer.len())];
        let wanted = piece.get(skipped.saturating_sub(length)..).unwrap_or_default();
        part.extend(&wanted[..wanted.len().min(width + 1 - part.len())]);
        length += piece.len();
        let (consumed, is_last) =
            (piece.len() + usize::from(end.is_some()), end.is_some() || buffer.is_empty());
        reader.consume(consumed);
        if is_last {
            break;
        }
    }
    let mut rest = length.saturating_sub(skipped + part.len());
    if rest == 0 {
        part.pop_if(|last| *last == b'\r');
    } else if let Some(start) = part.iter().rposition(|byte| byte & 0xc0 != 0x80).filter(|start| *start > 0) {
        // The last character may be cut in two.
        rest += part.drain(start..).count();
    }
    Ok(Some(LinePart { text: String::from_utf8_lossy(&part).into_owned(), bytes: part.len(), rest }))
}

fn list(folder: &RelPath, context: &ToolContext) -> Result<Vec<String>> {
    let disk = &context.workspace().disk;
    let output = &context.output;
    let mut names = BTreeSet::new();
    if context.is_output(folder) {
        names.extend(output.list(folder)?);
    } else if disk.is_folder(folder) {
        names.extend(disk.list(folder)?);
    }
    for path in output.tops_in(folder) {
        names.retain(|name| name.trim_end_matches('/') != path.name());
        if output.exists(path) {
            names.insert(format!("{}{}", path.name(), if output.is_folder(path) { "/" } else { "" }));
        }
    }
    for gone in context.staged.proposal.files().keys().filter(|path| context.staged.proposal.is_removed(path))
    {
        names.remove(gone.below(folder).unwrap_or_default());
    }
    let staged = context
        .staged
        .proposal
        .new_paths(folder)
        .filter_map(|new| new.below(folder)?.split_inclusive('/').next());
    names.extend(staged.map(String::from));
    let mut names = Vec::from_iter(names);
    names.sort_by_key(|name| name.to_lowercase());
    Ok(names)
}
