//! Approvals as permission requests. `None` stands for a cancel, an error or an unknown answer.

use agent_client_protocol::v1::schema::{
    self as acp, PermissionOptionKind as Kind, ToolCallContent, ToolCallUpdateFields,
};

use super::conversation::Conversation;
use crate::event::{Approval, Command, Decision, Event, HunkView, NoticeKind, Operation, Subject, Verdict};
use crate::review::{FileChange, describe};
use crate::text::{self, endings};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Choice {
    Accept,
    Always,
    ByHunk,
    Reject,
}

impl Choice {
    fn id(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn option(self, name: impl Into<String>) -> (Self, acp::PermissionOption) {
        let kind = match self {
            Self::Accept => Kind::AllowOnce,
            Self::Always => Kind::AllowAlways,
            // It accepts nothing yet, so no client may take it for a yes.
            Self::ByHunk | Self::Reject => Kind::RejectOnce,
        };
        (self, acp::PermissionOption::new(self.id(), name, kind))
    }
}

impl Conversation {
    pub(super) async fn put_to_user(&self, approval: &Approval) -> Option<()> {
        let (command, notes, options) = match &approval.subject {
            Subject::Edits { .. } => return self.review(approval).await,
            Subject::Command { command, rules, warning, .. } => {
                let always = (!rules.is_empty()).then(|| {
                    Choice::Always.option(format!("Always allow {}", text::printable(&rules.join("; "))))
                });
                let options = [Choice::Accept.option("Allow")]
                    .into_iter()
                    .chain(always)
                    .chain([Choice::Reject.option("Reject")]);
                (command, warning.clone(), options.collect())
            }
            Subject::Save { command, paths } => (
                command,
                Some(format!("This runs once you save {}.", paths.join(", "))),
                vec![Choice::Reject.option("Do not run it")],
            ),
        };
        // Some clients show nothing but the title, so it is never cut.
        let title =
            text::one_line(&notes.iter().chain([command]).cloned().collect::<Vec<_>>().join(" "), usize::MAX);
        let content = notes
            .into_iter()
            .chain([text::fenced("sh", &text::printable(command))])
            .map(ToolCallContent::from);
        let (call, fields) = (
            self.updates.last_call.lock().clone(),
            ToolCallUpdateFields::new().title(title).content(Vec::from_iter(content)),
        );
        let choice = tokio::select! {
            choice = self.ask(call, fields, options) => choice?,
            () = self.agent.closed(approval.id) => return Some(()),
        };
        self.decide(approval.decision(match choice {
            Choice::Accept => Verdict::Accept,
            Choice::Always => Verdict::Always,
            Choice::ByHunk | Choice::Reject => Verdict::Reject,
        }))
        .await;
        Some(())
    }

    /// A file at a time: some clients show only a request's first diff, or no file's name.
    async fn review(&self, approval: &Approval) -> Option<()> {
        for file in approval.files() {
            if self.review_part(approval, &file.path, &file.hunks).await? == Choice::ByHunk {
                for hunk in file.hunks.chunks(1) {
                    self.review_part(approval, &file.path, hunk).await?;
                }
            }
        }
        Some(())
    }

    async fn review_part(&self, approval: &Approval, path: &str, hunks: &[HunkView]) -> Option<Choice> {
        let ids: Vec<_> = hunks.iter().map(|hunk| hunk.id).collect();
        let named: Vec<_> = hunks.iter().map(|hunk| describe(path, hunk)).collect();
        let is_many_edits = hunks.len() > 1 && hunks.iter().all(|hunk| hunk.operation == Operation::Edit);
        let title = text::printable(&if is_many_edits {
            format!("Apply {} edits to {path}", hunks.len())
        } else {
            format!("Apply {}", named.join(", "))
        });
        let diffs: Vec<_> = self
            .agent
            .changes_of(|id| ids.contains(&id))
            .iter()
            .filter_map(|change| self.diff(change))
            .collect();
        let call = format!("review-{:08x}", fastrand::u32(..));
        self.updates.send(acp::SessionUpdate::ToolCall(
            acp::ToolCall::new(call.clone(), &title).kind(acp::ToolKind::Edit).content(diffs.clone()),
        ));
        let mut options =
            vec![Choice::Accept.option("Apply"), Choice::Always.option("Apply, and all later edits")];
        // A client that offers one option of each kind takes the last.
        options.extend((hunks.len() > 1).then(|| Choice::ByHunk.option("Decide hunk by hunk")));
        options.push(Choice::Reject.option("Reject"));
        let fields = ToolCallUpdateFields::new().title(title).kind(acp::ToolKind::Edit).content(diffs);
        let accepts_all = *self.accepts_all_edits.lock();
        let choice =
            if accepts_all { Choice::Accept } else { self.ask(call.clone(), fields, options).await? };
        *self.accepts_all_edits.lock() |= choice == Choice::Always;
        if choice != Choice::ByHunk {
            let verdict = if choice == Choice::Reject { Verdict::Reject } else { Verdict::Accept };
            self.decide(Decision { hunks: Some(ids), ..approval.decision(verdict) }).await;
        }
        self.updates.finish(call, choice != Choice::Reject, ToolCallUpdateFields::new());
        Some(choice)
    }

    /// The title tells of a rename or a deletion. Clients show text with LF endings.
    fn diff(&self, change: &FileChange) -> Option<ToolCallContent> {
        let [before, after] = [&change.before, &change.after].map(|side| side.as_deref().map(endings::to_lf));
        let diff = acp::Diff::new(self.updates.root.join(change.path.as_str()), after.unwrap_or_default());
        (change.before != change.after).then(|| diff.old_text(before).into())
    }

    async fn ask(
        &self,
        call: String,
        fields: ToolCallUpdateFields,
        options: Vec<(Choice, acp::PermissionOption)>,
    ) -> Option<Choice> {
        let (choices, options): (Vec<_>, _) = options.into_iter().unzip();
        let request =
            acp::RequestPermissionRequest::new(self.id(), acp::ToolCallUpdate::new(call, fields), options);
        let acp::RequestPermissionOutcome::Selected(selected) =
            self.updates.client.send_request(request).block_task().await.ok()?.outcome
        else {
            return None;
        };
        choices.into_iter().find(|choice| choice.id() == *selected.option_id.0)
    }

    async fn decide(&self, decision: Decision) {
        if let Err(error) = self.agent.send(Command::Decide(decision)) {
            self.updates.show(Event::notice(NoticeKind::Error, format!("{error:#}")));
        }
        self.agent.settled().await;
    }
}
