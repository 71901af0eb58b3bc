//! Puts an approval to the user at the terminal.

use anyhow::Result;

use super::Repl;
use crate::protocol::{
    Approval, ApprovalKind, Decision, FileView, HunkState, HunkView, Request, SettingChange, Verdict,
};
use crate::term::out;
use crate::term::style::{self, BOLD, YELLOW};
use crate::workspace::RelPath;

enum Answer {
    Decided(Verdict, Option<String>),
    ByHunk,
    Cancel,
}

impl Repl<'_> {
    /// Gives false if the user cancelled instead.
    pub(super) async fn review(&mut self, approval: &Approval) -> Result<bool> {
        let answer = match &approval.kind {
            ApprovalKind::Edits { files } => {
                hunks(files).try_for_each(|(path, hunk)| show(path, hunk))?;
                if hunks(files).count() == 1 {
                    self.ask("Apply? [y]es, [n]o, [a]lways, or say why not: ", "yna").await?
                } else {
                    self.ask("Apply? [y]es, [n]o, by [h]unk, [a]lways, or say why not: ", "ynha").await?
                }
            }
            ApprovalKind::Action { command, rules, warning, .. } => {
                out::data(&format!("{}\n", style::paint(BOLD, &format!("$ {command}"))))?;
                warning.iter().try_for_each(|warning| out::data(&(style::paint(YELLOW, warning) + "\n")))?;
                if rules.is_empty() {
                    self.ask("Run? [y]es, [n]o, or say why not: ", "yn").await?
                } else {
                    out::print(&format!("Always allows, in this project: {}\n", rules.join("; ")))?;
                    self.ask("Run? [y]es, [n]o, [a]lways, or say why not: ", "yna").await?
                }
            }
            // Only an editor has anything to save.
            ApprovalKind::Save { .. } => Answer::Cancel,
        };
        match answer {
            Answer::Cancel => return Ok(false),
            Answer::ByHunk => return self.review_by_hunk(approval).await,
            Answer::Decided(verdict, reason) => {
                if verdict == Verdict::Always && approval.is_edits() {
                    self.accepts_later_edits = true;
                    self.project.handle.notify(Request::Configure(
                        self.conversation.clone(),
                        SettingChange::AcceptLaterEdits,
                    ));
                }
                self.decide(vec![Decision { reason, ..approval.decision(verdict) }]).await;
            }
        }
        Ok(true)
    }

    /// The decisions go together, since a reason would set the model going at once.
    async fn review_by_hunk(&mut self, approval: &Approval) -> Result<bool> {
        let mut decisions = Vec::new();
        for (path, hunk) in hunks(approval.files()) {
            show(path, hunk)?;
            let Answer::Decided(verdict, reason) =
                self.ask("Apply this hunk? [y]es, [n]o, or say why not: ", "yn").await?
            else {
                break;
            };
            decisions.push(Decision { hunks: Some(vec![hunk.id]), reason, ..approval.decision(verdict) });
        }
        let is_whole = decisions.len() == hunks(approval.files()).count();
        decisions.sort_by_key(|decision| decision.reason.is_some());
        self.decide(decisions).await;
        Ok(is_whole)
    }

    async fn decide(&self, decisions: Vec<Decision>) {
        let send = |decision| self.project.handle.decide(&self.conversation, decision);
        let replies: Vec<_> = decisions.into_iter().map(send).collect();
        for reply in replies {
            if let Err(error) = reply.await {
                crate::term::fail(&error);
            }
        }
    }

    /// Enter alone, or a stray letter, is no answer.
    async fn ask(&mut self, question: &str, letters: &str) -> Result<Answer> {
        loop {
            let Some(line) = self.input.answer(question).await? else { return Ok(Answer::Cancel) };
            let word = line.trim().to_lowercase();
            let is_choice =
                word.chars().count() <= 1 || ["yes", "no", "hunk", "always"].contains(&word.as_str());
            return Ok(match word.chars().next().filter(|letter| letters.contains(*letter)) {
                _ if ["/quit", "/exit"].contains(&word.as_str()) => Answer::Cancel,
                _ if !is_choice => Answer::Decided(Verdict::Reject, Some(line.trim().to_owned())),
                Some('y') => Answer::Decided(Verdict::Accept, None),
                Some('n') => Answer::Decided(Verdict::Reject, None),
                Some('a') => Answer::Decided(Verdict::Always, None),
                Some(_) => Answer::ByHunk,
                None => continue,
            });
        }
    }
}

fn hunks(files: &[FileView]) -> impl Iterator<Item = (&RelPath, &HunkView)> {
    files.iter().flat_map(|file| file.hunks.iter().map(|hunk| (&file.path, hunk)))
}

fn show(path: &RelPath, hunk: &HunkView) -> std::io::Result<()> {
    let conflict =
        if hunk.state == HunkState::Conflict { " (in conflict: these lines have changed)" } else { "" };
    let title = style::paint(BOLD, hunk.describe(path).trim_start_matches("the "));
    out::data(&format!("{title}{}\n{}", style::paint(YELLOW, conflict), style::diff(&hunk.diff)))
}
