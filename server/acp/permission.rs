//! Approvals as permission requests. `None` stands for a cancel, an error or an unknown answer.

use agent_client_protocol::v1::schema::{
    self as acp, PermissionOptionKind as Kind, ToolCallContent, ToolCallUpdateFields,
};

use super::session::AcpSession;
use crate::protocol::{
    Approval, ApprovalKind, ConversationStatus, Decision, FilePreview, HunkView, Operation, Request,
    SettingChange, Verdict,
};
use crate::text::{self, endings};
use crate::workspace::RelPath;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Choice {
    Accept,
    Always,
    ByHunk,
    Check,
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
            Self::ByHunk | Self::Check | Self::Reject => Kind::RejectOnce,
        };
        (self, acp::PermissionOption::new(self.id(), name, kind))
    }
}

impl AcpSession {
    pub(super) async fn put_to_user(&self, approval: &Approval, status: &ConversationStatus) -> Option<()> {
        let (command, notes, options) = match &approval.kind {
            ApprovalKind::Edits { .. } => return self.review(approval).await,
            ApprovalKind::Action { command, rules, warning, .. } => {
                let always = (!rules.is_empty()).then(|| {
                    Choice::Always.option(format!("Always allow {}", text::printable(&rules.join("; "))))
                });
                let options = [Choice::Accept.option("Allow")]
                    .into_iter()
                    .chain(always)
                    .chain([Choice::Reject.option("Reject")]);
                (command, warning.clone(), options.collect())
            }
            ApprovalKind::Save { command, paths, .. } => (
                command,
                Some(format!("This runs once you save {}.", RelPath::list(paths))),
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
        // A question outside a turn, as before an undo, belongs to no call of the model's.
        let own_call = if status.is_running { None } else { Some(self.start_edit_call(&title, Vec::new())) };
        let call = own_call.clone().unwrap_or_else(|| self.client.last_call.lock().clone());
        let fields = ToolCallUpdateFields::new().title(title).content(Vec::from_iter(content));
        let choice = self.request_permission(call, fields, options).await?;
        if let Some(call) = own_call {
            self.client.finish(call, choice != Choice::Reject, ToolCallUpdateFields::new());
        }
        self.decide(approval.decision(match choice {
            Choice::Accept => Verdict::Accept,
            Choice::Always => Verdict::Always,
            Choice::ByHunk | Choice::Check | Choice::Reject => Verdict::Reject,
        }))
        .await;
        Some(())
    }

    /// A file at a time: some clients show only a request's first diff, or no file's name.
    async fn review(&self, approval: &Approval) -> Option<()> {
        for line in approval.check_lines() {
            self.client.notice(&line.marked());
        }
        for file in approval.files() {
            let mut choice = self.review_part(approval, &file.path, &file.hunks).await?;
            if choice == Choice::ByHunk {
                for hunk in file.hunks.chunks(1) {
                    choice = self.review_part(approval, &file.path, hunk).await?;
                    if choice == Choice::Check {
                        break;
                    }
                }
            }
            if choice == Choice::Check {
                break;
            }
        }
        Some(())
    }

    async fn review_part(&self, approval: &Approval, path: &RelPath, hunks: &[HunkView]) -> Option<Choice> {
        let ids: Vec<_> = hunks.iter().map(|hunk| hunk.id).collect();
        let named: Vec<_> = hunks.iter().map(|hunk| hunk.describe(path)).collect();
        let is_many_edits = hunks.len() > 1 && hunks.iter().all(|hunk| hunk.operation == Operation::Edit);
        let title = text::printable(&if is_many_edits {
            format!("Apply {} edits to {path}", hunks.len())
        } else {
            format!("Apply {}{}", named.join(", "), hunks.first().map_or("", HunkView::mark))
        });
        let previews = self.project.preview(&self.id, Some(ids.clone())).await.ok()?;
        let mut diffs: Vec<_> = previews.iter().filter_map(|file| self.diff(file)).collect();
        for hunk in hunks
            .iter()
            .filter(|hunk| matches!(hunk.operation, Operation::Binary | Operation::Mode | Operation::Link))
        {
            diffs.push(text::fenced("diff", &text::printable(&hunk.diff)).into());
        }
        let call = self.start_edit_call(&title, diffs.clone());
        // A client that offers one option of each kind takes the last.
        let mut options = vec![Choice::Accept.option("Apply")];
        options.push(Choice::Always.option("Apply, and all later edits"));
        if !approval.checks().is_empty() {
            options.push(Choice::Check.option("Run the checks again"));
        }
        if hunks.len() > 1 {
            options.push(Choice::ByHunk.option("Decide hunk by hunk"));
        }
        options.push(Choice::Reject.option("Reject"));
        let fields = ToolCallUpdateFields::new().title(title).kind(acp::ToolKind::Edit).content(diffs);
        // After "always", the project applies later edits itself. This is for the rest of the same review.
        let is_decided = *self.accepts_later_edits.lock();
        let choice = if is_decided {
            Choice::Accept
        } else {
            self.request_permission(call.clone(), fields, options).await?
        };
        if choice == Choice::Always {
            *self.accepts_later_edits.lock() = true;
            self.project.notify(Request::Configure(self.id.clone(), SettingChange::AcceptLaterEdits));
        }
        let on_hunks = |verdict| Decision { hunks: Some(ids), ..approval.decision(verdict) };
        match choice {
            Choice::Accept | Choice::Always => self.decide(on_hunks(Verdict::Accept)).await,
            Choice::Reject => self.decide(on_hunks(Verdict::Reject)).await,
            Choice::Check => {
                self.project.check(&self.id, None).await.ok()?;
                self.project.await_checks(&self.id).await.ok()?;
            }
            Choice::ByHunk => {}
        }
        self.client.finish(call, choice != Choice::Reject, ToolCallUpdateFields::new());
        Some(choice)
    }

    /// Shows edits that were applied with no question.
    pub(super) fn show_applied(&self, files: &[FilePreview]) {
        for file in files {
            let call = self.start_edit_call(
                &text::printable(&format!("Apply the change to {}", file.path)),
                Vec::from_iter(self.diff(file)),
            );
            self.client.finish(call, true, ToolCallUpdateFields::new());
        }
    }

    /// Gives the id of the call.
    fn start_edit_call(&self, title: &str, diffs: Vec<ToolCallContent>) -> String {
        let call = format!("review-{:08x}", fastrand::u32(..));
        self.client.send(acp::SessionUpdate::ToolCall(
            acp::ToolCall::new(call.clone(), title).kind(acp::ToolKind::Edit).content(diffs),
        ));
        call
    }

    /// The title tells of a rename or a deletion. Clients show text with LF endings.
    fn diff(&self, change: &FilePreview) -> Option<ToolCallContent> {
        let [before, after] = [&change.before, &change.after].map(|side| side.as_deref().map(endings::to_lf));
        let diff = acp::Diff::new(self.client.root.join(change.path.as_str()), after.unwrap_or_default());
        (change.before != change.after).then(|| diff.old_text(before).into())
    }

    async fn request_permission(
        &self,
        call: String,
        fields: ToolCallUpdateFields,
        options: Vec<(Choice, acp::PermissionOption)>,
    ) -> Option<Choice> {
        let (choices, options): (Vec<_>, _) = options.into_iter().unzip();
        let request = acp::RequestPermissionRequest::new(
            self.client.session.clone(),
            acp::ToolCallUpdate::new(call, fields),
            options,
        );
        let acp::RequestPermissionOutcome::Selected(selected) =
            self.client.connection.send_request(request).block_task().await.ok()?.outcome
        else {
            return None;
        };
        choices.into_iter().find(|choice| choice.id() == *selected.option_id.0)
    }

    async fn decide(&self, decision: Decision) {
        if let Err(error) = self.project.decide(&self.id, decision).await {
            self.client.notice(&format!("{error:#}"));
        }
    }
}
