//! What the editor has been shown of one project, as the project's updates have told it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tower_lsp::lsp_types::Diagnostic;

use crate::protocol::{Approval, ConversationId, ConversationView, Event, NoticeKind};
use crate::text;

#[derive(Default)]
pub struct Screen {
    /// The one that the conversation file shows.
    pub conversation: Option<ConversationId>,
    pub open: BTreeMap<ConversationId, Shown>,
    /// From the last review. Each goes with the next review, or when its line is edited.
    pub findings: Vec<(PathBuf, Diagnostic)>,
    pub diagnostics: BTreeMap<PathBuf, Vec<Diagnostic>>,
    /// Config warnings are shown once, not with every prompt.
    pub warnings: Vec<String>,
}

pub struct Shown {
    title: String,
    /// The edits come first.
    approvals: Vec<Arc<Approval>>,
}

/// An open approval, and whose it is.
#[derive(Clone)]
pub struct Pending {
    pub conversation: ConversationId,
    /// The conversation's title, unless it is plain which one is meant.
    pub owner: Option<String>,
    pub approval: Arc<Approval>,
}

impl Screen {
    pub fn add(&mut self, view: &ConversationView) {
        let approvals = view.status.approvals.iter().cloned().map(Arc::new).collect();
        self.open.insert(view.id.clone(), Shown { title: view.title.clone(), approvals });
    }

    /// Gives whether the approvals have changed.
    pub fn follow(&mut self, id: &ConversationId, event: &Event) -> bool {
        let Some(shown) = self.open.get_mut(id) else { return false };
        match event {
            Event::Notice { kind: NoticeKind::Prompt, text, .. } if shown.title.is_empty() => {
                shown.title = text::one_line(text, 100);
                return false;
            }
            Event::ApprovalOpened { approval } | Event::ApprovalChanged { approval } => {
                shown.approvals.retain(|open| open.id != approval.id);
                shown.approvals.push(Arc::new(approval.clone()));
                shown.approvals.sort_by_key(|approval| !approval.is_edits());
            }
            Event::ApprovalClosed { approval_id } => shown.approvals.retain(|open| open.id != *approval_id),
            _ => return false,
        }
        true
    }

    /// Those of every open conversation, the current one's first.
    pub fn pending(&self) -> Vec<Pending> {
        let mut pending: Vec<_> = self.open.keys().flat_map(|id| self.pending_of(id)).collect();
        pending.sort_by_key(|pending| self.conversation.as_ref() != Some(&pending.conversation));
        pending
    }

    pub fn pending_of(&self, id: &ConversationId) -> Vec<Pending> {
        let approvals = self.open.get(id).into_iter().flat_map(|shown| &shown.approvals);
        let pending = |approval| Pending { conversation: id.clone(), owner: self.owner(id), approval };
        approvals.cloned().map(pending).collect()
    }

    pub fn owner(&self, id: &ConversationId) -> Option<String> {
        if self.open.len() == 1 && self.conversation.as_ref() == Some(id) {
            return None;
        }
        Some(text::one_line(&self.open.get(id)?.title, 40))
    }
}

impl Pending {
    /// For the end of a title or a message. It may be empty.
    pub fn whose(&self) -> String {
        self.owner.as_ref().map(|title| format!(" · from \"{title}\"")).unwrap_or_default()
    }
}
