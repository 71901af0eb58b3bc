//! Carries accepted hunks into a buffer or onto the disk, and checks that they arrived.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ropey::Rope;

use super::{FileChange, FileProposal, Place};
use crate::text::{self, diff, endings};
use crate::workspace::{
    Current, Editor, EditorRequest, HOW_TO_RELOAD, OwedSave, RelPath, Snapshot, Splice, Standing, Workspace,
};

/// How long an editor may take to report an edit that it claims to have made.
const ECHO_LIMIT: Duration = Duration::from_millis(1500);
/// An editor refuses an edit whenever a keystroke overtakes it.
const ATTEMPTS: usize = 5;

/// Applies those of the hunks `ids` that are pending. On an error they are still pending.
pub async fn land_hunks(
    workspace: &Workspace,
    path: &RelPath,
    file: &FileProposal,
    ids: &[u64],
) -> Result<Option<(Vec<u64>, FileChange)>> {
    let absolute = workspace.absolute(path);
    for _ in 0..ATTEMPTS {
        let current = editable(workspace, path)?;
        let (ids, splices): (Vec<_>, Vec<_>) =
            file.splices(current.text.as_deref(), |id| ids.contains(&id)).into_iter().unzip();
        if ids.is_empty() {
            return Ok(None);
        }
        let before = current.text.as_deref().unwrap_or("");
        let after = Splice::apply_all(before, &splices);
        let splices: Vec<_> = splices.iter().flat_map(|splice| changed_lines(before, splice)).collect();
        let traits = if current.text.is_some() { current.traits } else { file.traits };
        match (&current.buffer, workspace.editor.as_deref()) {
            // The file was deleted under its buffer, which is no place for the new one's text.
            (Some((_, Standing::Stale)), _) => workspace.disk.write(path, &after, traits)?,
            (Some((snapshot, _)), Some(editor)) => {
                ensure!(
                    !splices.iter().any(|splice| carries_lone_cr(before, splice)),
                    "{path} has a carriage return inside a line, which the editor would make a line break. Close the file, then accept again."
                );
                let has_landed = |now: &Snapshot| {
                    let text = now.rope.to_string();
                    let mut places = file.hunks.iter().zip(file.places(Some(&text)));
                    text == after
                        || (endings::same_lines(&text, &after) && !endings::same_lines(before, &after))
                        || places.all(|(hunk, place)| place == Place::Done || !ids.contains(&hunk.id))
                };
                if !edit_buffer(workspace, editor, path, snapshot, splices, has_landed).await? {
                    continue;
                }
                workspace.buffers.owe_save(&absolute, before, &after);
            }
            // Through the editor, the edit joins the file's undo history.
            (None, Some(editor))
                if editor.edits_closed_files()
                    && survives_an_editor(before, &after)
                    && !workspace.disk.is_read_only(path) =>
            {
                if !edit_closed_file(editor, &absolute, before, splices).await {
                    ensure!(
                        workspace.buffers.get(&absolute).is_none(),
                        "the editor refused the edit to {path}. Accept again."
                    );
                    ensure!(
                        workspace.current(path)?.text == current.text,
                        "{path} changed just now. Accept again."
                    );
                    workspace.disk.write(path, &after, traits)?;
                }
                let now = workspace.current(path)?.text;
                ensure!(
                    now.as_deref() != Some(before),
                    "the editor did not apply the edit to {path}. Accept again."
                );
                workspace.buffers.owe_save(&absolute, before, &after);
            }
            _ => workspace.disk.write(path, &after, traits)?,
        }
        let change = FileChange {
            path: path.clone(),
            to: None,
            before: current.text,
            after: Some(after.into()),
            traits,
            raw: None,
        };
        return Ok(Some((ids, change)));
    }
    bail!("{path} kept changing while the edit was on its way. Accept again.")
}

/// Renames or deletes the file, if that is still pending.
pub async fn land_removal(
    workspace: &Workspace,
    path: &RelPath,
    file: &FileProposal,
) -> Result<Option<FileChange>> {
    // A rename needs no text, so a binary file may have one.
    let current = workspace.current(path).unwrap_or_default();
    let (Some(removal), Some(Place::Pending(..))) =
        (&file.removal, file.removal_place(path, &current, workspace))
    else {
        return Ok(None);
    };
    let from = workspace.absolute(path);
    let is_open = workspace.buffers.get(&from).is_some();
    match (workspace.editor.as_deref().filter(|editor| editor.moves_files() && is_open), &removal.to) {
        (None, Some(to)) => workspace.disk.rename(path, to)?,
        (None, None) => workspace.disk.delete(path)?,
        (Some(editor), to) => {
            let request = match to {
                Some(to) => {
                    workspace
                        .disk
                        .make_parent(to)
                        .with_context(|| format!("cannot make the folder for {to}"))?;
                    EditorRequest::Rename { from, to: workspace.absolute(to) }
                }
                None => EditorRequest::Delete(from),
            };
            editor.request(request).await;
            ensure!(
                !workspace.disk.exists(path),
                "the editor did not remove {path}. Close it there, then accept again."
            );
            // Unsaved text comes back under the new name, and a command may be waiting for it.
            if let (Some(to), Some(text), Standing::Unsaved) = (to, &current.text, current.standing()) {
                let is_back = |now: &Snapshot| endings::same_lines(&now.rope.to_string(), text);
                workspace.buffers.wait_for(&workspace.absolute(to), ECHO_LIMIT, is_back).await;
            }
        }
    }
    workspace.pull([]).await;
    let before = current.text.filter(|_| removal.to.is_none());
    Ok(Some(FileChange {
        path: path.clone(),
        to: removal.to.clone(),
        before,
        after: None,
        traits: current.traits,
        raw: None,
    }))
}

/// Leaves out the unchanged lines inside a hunk, where the user's cursor and marks may be.
fn changed_lines(before: &str, splice: &Splice) -> Vec<Splice> {
    let old = &before[splice.range.clone()];
    let (offsets, new) = (text::line_offsets(old), text::lines(&splice.text));
    let offset = |line: usize| splice.range.start + offsets[line];
    let changes = diff::changes(&text::lines(old), &new, 0).into_iter();
    changes
        .map(|(from, to)| Splice { range: offset(from.start)..offset(from.end), text: new[to].concat() })
        .collect()
}

fn editable(workspace: &Workspace, path: &RelPath) -> Result<Current> {
    let current = workspace.current(path)?;
    match current.standing() {
        Standing::Clean | Standing::Unsaved => Ok(current),
        Standing::Stale => bail!("{path} changed on disk. Reload it {HOW_TO_RELOAD}, then accept again."),
        Standing::Diverged => bail!(
            "{path} is in conflict: it changed both on disk and in the editor. Save or reload it, then accept again."
        ),
    }
}

/// `Ok(false)` if typing got there first, and the edit should be placed and sent again.
async fn edit_buffer(
    workspace: &Workspace,
    editor: &dyn Editor,
    path: &RelPath,
    snapshot: &Snapshot,
    splices: Vec<Splice>,
    has_landed: impl Fn(&Snapshot) -> bool,
) -> Result<bool> {
    let absolute = workspace.absolute(path);
    let before = snapshot.rope.to_string();
    let traces: Vec<String> = splices
        .iter()
        .map(|splice| {
            if splice.text.is_empty() { before[splice.range.clone()].to_owned() } else { splice.text.clone() }
        })
        .collect();
    let request = EditorRequest::Edit {
        path: absolute.clone(),
        text: snapshot.rope.clone(),
        version: Some(snapshot.version),
        splices,
    };
    let claimed = editor.request(request).await;
    let settled = |now: &Snapshot| if claimed { has_landed(now) } else { now.version != snapshot.version };
    workspace.buffers.wait_for(&absolute, ECHO_LIMIT, settled).await;
    match workspace.buffers.get(&absolute) {
        Some(now) if has_landed(&now) => Ok(true),
        // A plugin's word is good: a formatter on an auto-save has been over the edit since.
        Some(now) if now.version != snapshot.version && claimed && editor.has_plugin() => Ok(true),
        Some(now) if now.version != snapshot.version => {
            // Neovim claims an edit that it skipped. Send it again only if no trace of it is there.
            let text = now.rope.to_string();
            let skipped =
                traces.iter().all(|trace| text.matches(trace).count() == before.matches(trace).count());
            ensure!(
                !claimed || skipped,
                "{path} changed while the edit was on its way. Check it, then decide again."
            );
            Ok(false)
        }
        _ => bail!(
            "the editor did not apply the edit to {path}. If it is read-only there, lift that. Then accept again."
        ),
    }
}

/// Editors add a final newline and unify endings when they save.
fn survives_an_editor(before: &str, after: &str) -> bool {
    endings::are_uniform(before) && endings::are_uniform(after)
}

/// An insertion at the end of a file is sent together with the last line.
fn carries_lone_cr(before: &str, splice: &Splice) -> bool {
    let last_line = before.lines().next_back().filter(|_| splice.range.start == before.len());
    [&before[splice.range.clone()], &splice.text].into_iter().chain(last_line).any(endings::has_lone_cr)
}

async fn edit_closed_file(editor: &dyn Editor, path: &Path, text: &str, splices: Vec<Splice>) -> bool {
    let edit =
        EditorRequest::Edit { path: path.to_owned(), text: Rope::from_str(text), version: None, splices };
    let edited = editor.request(edit).await;
    if edited {
        editor
            .request(EditorRequest::Save(vec![OwedSave { path: path.to_owned(), has_user_changes: false }]))
            .await;
    }
    edited
}
