//! The questions that the REPL asks, and what their answers do.

use std::collections::VecDeque;

use anyhow::Result;

use super::session::Session;
use crate::protocol::{
    AppliedHunk, AppliedHunkId, Approval, ApprovalKind, ConversationStatus, Decision, FileView, HunkState,
    HunkView, PromptInput, Request, SettingChange, Verdict,
};
use crate::term::style::{self, BOLD, YELLOW};
use crate::term::{fail, out};
use crate::workspace::RelPath;

const YES: [&str; 10] = ["yes", "ok", "okay", "yep", "yeah", "sure", "accept", "apply", "lgtm", "yes please"];
const SIDE_COMMANDS: [&str; 4] = ["/jobs", "/check", "/uncheck", "/output"];

pub struct Question {
    title: String,
    /// Each has its letter in brackets.
    choices: Vec<&'static str>,
    subject: Subject,
}

enum Subject {
    Whole {
        approval: Approval,
    },
    /// The hunk with this index. The decisions go together, since a reason would set the model going at once.
    Hunk {
        approval: Approval,
        index: usize,
        decisions: Vec<Decision>,
    },
    /// The first of these hunks, each with its path.
    Applied {
        batch: usize,
        hunks: VecDeque<(String, AppliedHunk)>,
        reverted: Vec<AppliedHunkId>,
    },
}

pub enum Answer {
    Letter(char),
    Reason(String),
    /// A slash command that leaves the question open.
    Command(String),
    Cancel,
}

impl Question {
    /// Shows what the approval is about. Only an editor has anything to save, so that is no question here.
    pub fn about(approval: &Approval) -> Result<Option<Self>> {
        let mut choices = vec!["[y]es", "[n]o"];
        let title = match &approval.kind {
            ApprovalKind::Edits { checks, .. } => {
                for FileView { path, hunks, generated, .. } in approval.files() {
                    hunks.iter().try_for_each(|hunk| {
                        if *generated { show_folded(path, hunk) } else { show(path, hunk) }
                    })?;
                }
                approval.check_lines().iter().try_for_each(|line| out::data(&style::check_line(line)))?;
                if hunks(approval).any(|(_, hunk)| hunk.state == HunkState::Conflict) {
                    out::print("/rebase asks the model to redo the hunks that are in conflict.\n")?;
                }
                if hunks(approval).count() > 1 || approval.files().iter().any(|file| file.generated) {
                    choices.push("by [h]unk");
                }
                if !checks.is_empty() {
                    choices.extend(["[c]heck again", "[o]utput"]);
                }
                choices.push("[a]lways");
                "Apply?"
            }
            ApprovalKind::Action { command, rules, warning, question, .. } => {
                out::data(&format!("\n{}\n", style::paint(BOLD, &format!("$ {command}"))))?;
                if let Some(warning) = warning {
                    out::data(&(style::paint(YELLOW, warning) + "\n"))?;
                }
                if !rules.is_empty() {
                    out::print(&format!("Always allows, in this project: {}\n", rules.join("; ")))?;
                    choices.push("[a]lways");
                }
                question.as_deref().unwrap_or("Run?")
            }
            ApprovalKind::Save { .. } => return Ok(None),
        };
        Ok(Some(Self {
            title: title.to_owned(),
            choices,
            subject: Subject::Whole { approval: approval.clone() },
        }))
    }

    /// Goes through the latest applied hunks, to revert those that the user does not keep.
    pub async fn about_applied(session: &Session<'_>) -> Result<Option<Self>> {
        let batches =
            session.project.handle.changes(&session.conversation, &session.project.overrides).await?;
        let Some(batch) = batches.into_iter().rfind(|batch| !batch.undone) else {
            out::print("No change of this conversation is in your files.\n")?;
            return Ok(None);
        };
        let mut hunks = VecDeque::new();
        for file in batch.files {
            hunks.extend(
                file.hunks.into_iter().filter(|hunk| !hunk.reverted).map(|hunk| (file.path.clone(), hunk)),
            );
        }
        next_applied(batch.seq, hunks, Vec::new(), session).await
    }

    pub fn prompt(&self) -> String {
        match self.subject {
            Subject::Applied { .. } => format!("{} {}: ", self.title, self.choices.join(", ")),
            _ => format!("{} {}, or say why not: ", self.title, self.choices.join(", ")),
        }
    }

    /// Whether what it asks about is still open, as it was shown.
    pub fn stands(&self, status: &ConversationStatus) -> bool {
        let (Subject::Whole { approval, .. } | Subject::Hunk { approval, .. }) = &self.subject else {
            return !status.is_running;
        };
        let ids =
            |approval: &Approval| hunks(approval).map(|(_, hunk)| (hunk.id, hunk.state)).collect::<Vec<_>>();
        status.approvals.iter().any(|open| {
            (open.id, open.revision) == (approval.id, approval.revision) && ids(open) == ids(approval)
        })
    }

    /// Whether some hunks have been decided, and that has yet to be sent.
    pub fn has_answers(&self) -> bool {
        match &self.subject {
            Subject::Whole { .. } => false,
            Subject::Hunk { decisions, .. } => !decisions.is_empty(),
            Subject::Applied { reverted, .. } => !reverted.is_empty(),
        }
    }

    pub fn is_about_applied(&self) -> bool {
        matches!(self.subject, Subject::Applied { .. })
    }

    /// Enter alone, or a stray letter, is no answer.
    pub fn read(&self, line: &str) -> Option<Answer> {
        let word = line.trim().trim_end_matches(['.', '!']).to_lowercase();
        let letter = match word.as_str() {
            "/quit" | "/exit" => return Some(Answer::Reason(word)),
            word if SIDE_COMMANDS.contains(&word.split(' ').next()?) => {
                return Some(Answer::Command(line.trim().to_owned()));
            }
            word if YES.contains(&word) => 'y',
            "no" | "nope" => 'n',
            "accept the rest" | "rest" | "all" if !matches!(self.subject, Subject::Whole { .. }) => 'a',
            "hunk" | "always" | "check" | "output" | "skip" | "keep" | "revert" => word.chars().next()?,
            word if word.chars().count() <= 1 => word.chars().next()?,
            _ if self.is_about_applied() => return None,
            _ => return Some(Answer::Reason(line.trim().to_owned())),
        };
        let is_offered = "yn".contains(letter)
            || self.choices.iter().any(|choice| choice.contains(&format!("[{letter}]")));
        if is_offered { Some(Answer::Letter(letter)) } else { None }
    }

    /// Gives the question that follows at once, if any. What was answered before a cancel stands.
    pub async fn answer(mut self, answer: Answer, session: &mut Session<'_>) -> Result<Option<Self>> {
        let (handle, id) = (&session.project.handle, &session.conversation);
        // These leave the question open.
        let done = match &answer {
            Answer::Letter('c') => Some(handle.check(id, None).await),
            Answer::Letter('o') => {
                Some(handle.check_output(id, None).await.and_then(|output| Ok(out::print(&(output + "\n"))?)))
            }
            Answer::Command(line) => Some(handle.prompt(id, PromptInput::new(line)).await.map(drop)),
            _ => None,
        };
        if let Some(done) = done {
            done.unwrap_or_else(|error| _ = fail(&error));
            return Ok(Some(self));
        }
        // The evidence may have come in since the question was asked.
        if let Subject::Whole { approval } = &mut self.subject
            && let Ok(status) = handle.status(id).await
            && let Some(now) = status
                .approvals
                .into_iter()
                .find(|now| (now.id, now.revision) == (approval.id, approval.revision))
        {
            *approval = now;
        }
        match (self.subject, answer) {
            (Subject::Whole { .. }, Answer::Cancel) => {}
            (Subject::Whole { approval, .. }, Answer::Letter('h')) => {
                return next_hunk(approval, 0, Vec::new(), session).await;
            }
            (Subject::Whole { approval, .. }, Answer::Letter('a')) => {
                if approval.is_edits() {
                    session.settings.accepts_later_edits = true;
                    session.project.handle.notify(Request::Configure(
                        session.conversation.clone(),
                        SettingChange::AcceptLaterEdits,
                    ));
                }
                decide(vec![approval.decision(Verdict::Always)], session).await;
            }
            (Subject::Whole { approval, .. }, answer) => {
                decide(vec![decision(&approval, answer)], session).await
            }
            (Subject::Hunk { decisions, .. }, Answer::Cancel) => decide(decisions, session).await,
            (Subject::Hunk { approval, index, mut decisions }, answer) => {
                let count =
                    if matches!(answer, Answer::Letter('a')) { hunks(&approval).count() - index } else { 1 };
                if !matches!(answer, Answer::Letter('s')) {
                    let ids = hunks(&approval).skip(index).take(count).map(|(_, hunk)| hunk.id).collect();
                    decisions.push(Decision { hunks: Some(ids), ..decision(&approval, answer) });
                }
                return next_hunk(approval, index + count, decisions, session).await;
            }
            (Subject::Applied { batch, mut hunks, mut reverted }, answer) => {
                let shown = hunks.pop_front().map(|(_, hunk)| hunk.id);
                match answer {
                    Answer::Letter('r' | 'n') => reverted.extend(shown),
                    Answer::Letter('a') | Answer::Cancel => hunks.clear(),
                    _ => {}
                }
                return next_applied(batch, hunks, reverted, session).await;
            }
        }
        Ok(None)
    }
}

fn decision(approval: &Approval, answer: Answer) -> Decision {
    match answer {
        Answer::Letter('y' | 'a') => approval.decision(Verdict::Accept),
        Answer::Reason(reason) => Decision { reason: Some(reason), ..approval.decision(Verdict::Reject) },
        _ => approval.decision(Verdict::Reject),
    }
}

async fn next_hunk(
    approval: Approval,
    index: usize,
    decisions: Vec<Decision>,
    session: &Session<'_>,
) -> Result<Option<Question>> {
    let Some((path, hunk)) = hunks(&approval).nth(index) else {
        decide(decisions, session).await;
        return Ok(None);
    };
    show(path, hunk)?;
    let mut choices = vec!["[y]es", "[n]o", "[a]ccept the rest"];
    // Skipping the others leaves time to check what is left after a rejection.
    if !approval.checks().is_empty() {
        choices.push("[s]kip");
    }
    Ok(Some(Question {
        title: "Apply this hunk?".into(),
        choices,
        subject: Subject::Hunk { approval, index, decisions },
    }))
}

async fn next_applied(
    batch: usize,
    hunks: VecDeque<(String, AppliedHunk)>,
    reverted: Vec<AppliedHunkId>,
    session: &Session<'_>,
) -> Result<Option<Question>> {
    let Some((path, hunk)) = hunks.front() else {
        if !reverted.is_empty() {
            session.project.handle.revert(&session.conversation, batch, reverted).await?;
        }
        return Ok(None);
    };
    let title = style::paint(BOLD, &format!("applied to {path}:{}", hunk.line + 1));
    out::data(&format!("\n{title}\n{}", style::diff(&hunk.diff, extension(path))))?;
    let choices = vec!["[k]eep", "[r]evert", "or keep [a]ll the rest"];
    Ok(Some(Question {
        title: "Keep this hunk?".into(),
        choices,
        subject: Subject::Applied { batch, hunks, reverted },
    }))
}

async fn decide(mut decisions: Vec<Decision>, session: &Session<'_>) {
    decisions.sort_by_key(|decision| decision.reason.is_some());
    let send = |decision| session.project.handle.decide(&session.conversation, decision);
    let replies: Vec<_> = decisions.into_iter().map(send).collect();
    for reply in replies {
        if let Err(error) = reply.await {
            fail(&error);
        }
    }
}

fn hunks(approval: &Approval) -> impl Iterator<Item = (&RelPath, &HunkView)> {
    approval.files().iter().flat_map(|file| file.hunks.iter().map(|hunk| (&file.path, hunk)))
}

fn show(path: &RelPath, hunk: &HunkView) -> std::io::Result<()> {
    let mark = if hunk.state == HunkState::Conflict {
        " (in conflict: these lines have changed)"
    } else {
        hunk.mark()
    };
    let title = style::paint(BOLD, hunk.describe(path).trim_start_matches("the "));
    out::data(&format!(
        "\n{title}{}\n{}",
        style::paint(YELLOW, mark),
        style::diff(&hunk.diff, extension(path.as_str()))
    ))
}

fn show_folded(path: &RelPath, hunk: &HunkView) -> std::io::Result<()> {
    let count = |sign| hunk.diff.lines().filter(|line| line.starts_with(sign)).count();
    let title = style::paint(BOLD, hunk.describe(path).trim_start_matches("the "));
    out::data(&format!("\n{title} (generated, +{} -{}; h shows it)\n", count('+'), count('-')))
}

fn extension(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or("")
}
