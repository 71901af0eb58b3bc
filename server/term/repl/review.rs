//! Puts an approval to the user at the terminal.

use anyhow::Result;

use super::Repl;
use crate::protocol::{
    Approval, ApprovalKind, ConversationStatus, Decision, FileView, HunkState, HunkView, Offer, Request,
    SettingChange, Verdict,
};
use crate::term::out;
use crate::term::style::{self, BOLD, GREEN, YELLOW};
use crate::workspace::RelPath;

enum Answer {
    Decided(Verdict, Option<String>),
    ByHunk,
    Skip,
    Check,
    TakeOffer,
    Cancel,
}

impl Repl<'_> {
    /// Gives false if the user cancelled instead.
    pub(super) async fn review(&mut self, approval: &Approval, status: &ConversationStatus) -> Result<bool> {
        let offer = status.offer();
        let mut choices = vec!["[y]es", "[n]o"];
        let answer = match &approval.kind {
            ApprovalKind::Edits { files, checks, .. } => {
                hunks(files).try_for_each(|(path, hunk)| show(path, hunk))?;
                show_checks(approval)?;
                if hunks(files).count() > 1 {
                    choices.push("by [h]unk");
                }
                if !checks.is_empty() && !status.is_running {
                    choices.push("[c]heck again");
                }
                choices.push("[a]lways");
                self.ask_with_offer("Apply?", choices, offer).await?
            }
            ApprovalKind::Action { command, rules, warning, .. } => {
                out::data(&format!("{}\n", style::paint(BOLD, &format!("$ {command}"))))?;
                warning.iter().try_for_each(|warning| out::data(&(style::paint(YELLOW, warning) + "\n")))?;
                if !rules.is_empty() {
                    out::print(&format!("Always allows, in this project: {}\n", rules.join("; ")))?;
                    choices.push("[a]lways");
                }
                self.ask_with_offer("Run?", choices, offer).await?
            }
            // Only an editor has anything to save.
            ApprovalKind::Save { .. } => Answer::Cancel,
        };
        match answer {
            Answer::Cancel | Answer::Skip => return Ok(false),
            Answer::Check => {
                if let Err(error) = self.project.handle.check(&self.conversation).await {
                    crate::term::fail(&error);
                }
            }
            Answer::TakeOffer => {
                self.decide(Vec::from_iter(
                    offer.map(|(approval, offer)| approval.decision(offer.verdict())),
                ))
                .await;
            }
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
        let mut is_whole = true;
        // Skipping the others leaves time to check what is left after a rejection.
        let choices =
            if approval.checks().is_empty() { &["[y]es", "[n]o"][..] } else { &["[y]es", "[n]o", "[s]kip"] };
        for (path, hunk) in hunks(approval.files()) {
            show(path, hunk)?;
            match self.ask("Apply this hunk?", choices).await? {
                Answer::Decided(verdict, reason) => {
                    decisions.push(Decision {
                        hunks: Some(vec![hunk.id]),
                        reason,
                        ..approval.decision(verdict)
                    });
                }
                Answer::Skip => {}
                _ => {
                    is_whole = false;
                    break;
                }
            }
        }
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

    /// Goes through the latest applied hunks, and reverts those that the user does not keep.
    pub(super) async fn review_applied(&mut self) -> Result<()> {
        let batches = self.project.handle.changes(&self.conversation, &self.project.overrides).await?;
        let Some(batch) = batches.iter().rfind(|batch| !batch.undone) else {
            return Ok(out::print("No change of this conversation is in your files.\n")?);
        };
        let mut reverted = Vec::new();
        let hunks = batch.files.iter().flat_map(|file| file.hunks.iter().map(move |hunk| (file, hunk)));
        'hunks: for (file, hunk) in hunks.filter(|(_, hunk)| !hunk.reverted) {
            let title = style::paint(BOLD, &format!("applied to {}:{}", file.path, hunk.line + 1));
            out::data(&format!("{title}\n{}", style::diff(&hunk.diff)))?;
            loop {
                let answer =
                    self.input.answer("Keep this hunk? [k]eep, [r]evert, or keep [a]ll the rest: ").await?;
                match answer.unwrap_or("a".into()).trim().to_lowercase().as_str() {
                    "k" | "keep" | "y" | "yes" => {}
                    "r" | "revert" | "n" | "no" => reverted.push(hunk.id),
                    "a" | "all" => break 'hunks,
                    _ => continue,
                }
                break;
            }
        }
        if !reverted.is_empty()
            && let Err(error) = self.project.handle.revert(&self.conversation, batch.seq, reverted).await
        {
            crate::term::fail(&error);
        }
        Ok(())
    }

    async fn ask_with_offer(
        &mut self,
        question: &str,
        mut choices: Vec<&str>,
        offer: Option<(&Approval, Offer)>,
    ) -> Result<Answer> {
        if let Some((_, offer)) = offer {
            out::print(&format!("w: {}.\n", offer.title()))?;
            choices.push("[w]ork in place");
        }
        self.ask(question, &choices).await
    }

    /// Each choice has its letter in brackets. Enter alone, or a stray letter, is no answer.
    async fn ask(&mut self, question: &str, choices: &[&str]) -> Result<Answer> {
        let question = format!("{question} {}, or say why not: ", choices.join(", "));
        let is_offered = |letter: &char| choices.iter().any(|choice| choice.contains(&format!("[{letter}]")));
        loop {
            let Some(line) = self.input.answer(&question).await? else { return Ok(Answer::Cancel) };
            let word = line.trim().to_lowercase();
            let letter = word.chars().next().filter(is_offered);
            let is_choice = word.chars().count() <= 1
                || ["yes", "no", "hunk", "always"].contains(&word.as_str())
                || (letter.is_some() && ["check", "skip", "work"].contains(&word.as_str()));
            return Ok(match letter {
                _ if ["/quit", "/exit"].contains(&word.as_str()) => Answer::Cancel,
                _ if word == "/check" => Answer::Check,
                _ if !is_choice => Answer::Decided(Verdict::Reject, Some(line.trim().to_owned())),
                Some('y') => Answer::Decided(Verdict::Accept, None),
                Some('n') => Answer::Decided(Verdict::Reject, None),
                Some('a') => Answer::Decided(Verdict::Always, None),
                Some('h') => Answer::ByHunk,
                Some('s') => Answer::Skip,
                Some('c') => Answer::Check,
                Some(_) => Answer::TakeOffer,
                None => continue,
            });
        }
    }
}

fn show_checks(approval: &Approval) -> std::io::Result<()> {
    let mut has_passed = approval.checks().iter().map(|check| check.current && check.exit == Some(0));
    for line in approval.check_lines() {
        let colour = if has_passed.next() == Some(true) { GREEN } else { YELLOW };
        out::data(&(style::paint(colour, &line) + "\n"))?;
    }
    Ok(())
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
