//! Approvals as permission requests. `None` stands for a cancel, an error or an unknown answer.

use agent_client_protocol::v1::schema::{
    self as acp, PermissionOptionKind as Kind, ToolCallContent, ToolCallUpdateFields,
};

use super::conversation::Conversation;
use crate::event::{Approval, Command, Decision, Event, NoticeKind, Subject, Verdict};
use crate::review::{FileChange, describe};
use crate::text;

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
        let title =
            text::one_line(&notes.iter().chain([command]).cloned().collect::<Vec<_>>().join(" "), 300);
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

    async fn review(&self, approval: &Approval) -> Option<()> {
        let hunks: Vec<_> = approval
            .files()
            .iter()
            .flat_map(|file| file.hunks.iter().map(|hunk| (hunk.id, describe(&file.path, hunk))))
            .collect();
        if self.review_part(approval, &hunks, true).await? == Choice::ByHunk {
            for hunk in hunks.chunks(1) {
                self.review_part(approval, hunk, false).await?;
            }
        }
        Some(())
    }

    async fn review_part(
        &self,
        approval: &Approval,
        hunks: &[(u64, String)],
        is_whole: bool,
    ) -> Option<Choice> {
        let ids: Vec<_> = hunks.iter().map(|(id, _)| *id).collect();
        let title = match hunks {
            [(_, only)] => text::one_line(&format!("Apply {only}"), 300),
            _ => format!(
                "Apply {} in {}",
                text::count(hunks.len(), "hunk"),
                text::count(approval.files().len(), "file")
            ),
        };
        let diffs: Vec<_> = self
            .agent
            .changes_of(|id| ids.contains(&id))
            .iter()
            .flat_map(|change| self.diff(change))
            .collect();
        let call = format!("review-{:08x}", fastrand::u32(..));
        self.updates.send(acp::SessionUpdate::ToolCall(
            acp::ToolCall::new(call.clone(), &title).kind(acp::ToolKind::Edit).content(diffs.clone()),
        ));
        let mut options = vec![Choice::Accept.option("Apply")];
        options.extend(is_whole.then(|| Choice::Always.option("Apply, and all later edits")));
        options.push(Choice::Reject.option("Reject"));
        options.extend((hunks.len() > 1).then(|| Choice::ByHunk.option("Decide hunk by hunk")));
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

    /// A diff can tell neither a deletion nor a rename, so those get a line of text too.
    fn diff(&self, change: &FileChange) -> Vec<ToolCallContent> {
        let remark = match (&change.to, &change.after) {
            (Some(to), _) => Some(format!("Rename {} to {to}", change.path)),
            (None, None) => Some(format!("Delete {}", change.path)),
            (None, Some(_)) => None,
        };
        let diff = acp::Diff::new(
            self.updates.root.join(change.path.as_str()),
            change.after.as_deref().unwrap_or_default(),
        );
        let diff = (change.before != change.after)
            .then(|| diff.old_text(change.before.as_deref().map(String::from)).into());
        remark
            .map(|remark| text::fenced("", &text::printable(&remark)).into())
            .into_iter()
            .chain(diff)
            .collect()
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
