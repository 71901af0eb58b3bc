//! The parameters and results of the `og/*` messages. `docs/protocol.md` is their reference.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tower_lsp::lsp_types::{Range, Url, WorkspaceEdit};

use crate::protocol::{
    AppliedHunkId, Approval, BatchView, CheckLine, CheckView, ConversationId, ConversationSummary, Decision,
    Envelope, Item, ListedModel, Mode, SlashCommand, ToolSupport, TurnId, TurnView, UsageView,
};
use crate::workspace::RelPath;

/// Picks the conversation, or else the project.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetParams {
    pub session_id: Option<ConversationId>,
    #[schemars(with = "Option<String>")]
    pub uri: Option<Url>,
}

#[derive(Deserialize, JsonSchema)]
pub struct CheckParams {
    #[serde(flatten)]
    pub target: TargetParams,
    /// A command to add as a check, and to run. Without it, all the checks run again.
    pub command: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct CheckNameParams {
    #[serde(flatten)]
    pub target: TargetParams,
    pub name: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct CheckOutputResult {
    pub output: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct PromptParams {
    #[serde(flatten)]
    pub target: TargetParams,
    #[serde(default)]
    pub text: String,
    /// An unknown one is ignored.
    #[schemars(with = "Option<crate::protocol::Intent>")]
    pub intent: Option<String>,
    #[schemars(with = "Option<Value>")]
    pub range: Option<Range>,
    #[serde(default)]
    pub images: Vec<ImageParams>,
    /// The text of `range`, as it was when it was selected.
    pub selection: Option<String>,
    #[serde(default)]
    pub quick: bool,
    /// Tries the task up to this often, and offers the best by the checks.
    pub attempts: Option<usize>,
    pub mode: Option<PromptMode>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PromptMode {
    Plan,
    Work,
}

impl From<PromptMode> for Mode {
    fn from(mode: PromptMode) -> Self {
        match mode {
            PromptMode::Plan => Self::Plan,
            PromptMode::Work => Self::Work,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ModeParams {
    #[serde(flatten)]
    pub target: TargetParams,
    pub mode: PromptMode,
}

#[derive(Deserialize, JsonSchema)]
pub struct RewindParams {
    #[serde(flatten)]
    pub target: TargetParams,
    /// Without it, the last.
    pub turn: Option<TurnId>,
    /// Unless it is false, og's changes to files go back too.
    pub files: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ForkParams {
    #[serde(flatten)]
    pub target: TargetParams,
    /// Without it, the fork has all that has ended.
    pub turn: Option<TurnId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImageParams {
    /// Only for messages, since the data itself says what it is.
    pub mime_type: String,
    /// In Base64.
    pub data: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DecideParams {
    pub session_id: ConversationId,
    /// Takes the reason from the conversation file.
    #[serde(default)]
    pub draft_is_reason: bool,
    #[serde(flatten)]
    pub decision: Decision,
}

#[derive(Deserialize, JsonSchema)]
pub struct RevertParams {
    #[serde(flatten)]
    pub target: TargetParams,
    /// The batch's `seq`.
    pub batch: usize,
    pub hunks: Vec<AppliedHunkId>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ModelParams {
    #[serde(flatten)]
    pub target: TargetParams,
    #[serde(default)]
    pub id: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct FilesParams {
    #[serde(flatten)]
    pub target: TargetParams,
    #[serde(default)]
    pub query: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct MapParams {
    #[serde(flatten)]
    pub target: TargetParams,
    #[serde(default)]
    pub query: String,
    pub tokens: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PromptResult {
    pub session_id: ConversationId,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionResult {
    pub session_id: ConversationId,
    pub busy: bool,
    /// The transcript, for a client that takes items.
    pub items: Vec<Item>,
    /// The same for any other.
    pub events: Vec<Envelope>,
    pub approvals: Vec<Approval>,
    pub checks: Vec<CheckView>,
    /// What the checks say, with the verdict first.
    pub check_report: Vec<CheckLine>,
    /// Those at the latest task.
    pub attempts: Vec<crate::protocol::AttemptView>,
    /// The model that the user has picked over the config's.
    pub model: Option<String>,
    /// That of the last request.
    pub usage: Option<UsageView>,
    pub title: String,
    pub mode: Mode,
    /// Those that a rewind or a fork can go back to, the oldest first.
    pub turns: Vec<TurnView>,
    /// After a rewind or a fork to before a turn, the prompt of that turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionsResult {
    pub sessions: Vec<ConversationSummary>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProposalResult {
    pub session_id: Option<ConversationId>,
    pub approvals: Vec<Approval>,
    /// For previews only.
    #[schemars(with = "Value")]
    pub edit: WorkspaceEdit,
    pub files: Vec<ProposedFile>,
}

#[derive(Serialize, JsonSchema)]
pub struct ProposedFile {
    pub path: RelPath,
    pub uri: String,
    pub diff: String,
    /// With every pending hunk. Null if the file is deleted, or is not text.
    pub text: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ChangesResult {
    pub batches: Vec<BatchView>,
}

#[derive(Serialize, JsonSchema)]
pub struct ModelsResult {
    pub models: Vec<ListedModel>,
}

#[derive(Serialize, JsonSchema)]
pub struct ModelResult {
    pub id: String,
    pub tools: Option<ToolSupport>,
}

#[derive(Serialize, JsonSchema)]
pub struct CommandsResult {
    pub commands: Vec<SlashCommand>,
}

#[derive(Serialize, JsonSchema)]
pub struct FilesResult {
    pub paths: Vec<RelPath>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct SaveParams {
    pub uris: Vec<String>,
    /// Those that hold the user's own changes too.
    pub confirm: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ReloadParams {
    pub uris: Vec<String>,
}

#[cfg(test)]
mod tests {
    use schemars::generate::SchemaSettings;
    use serde_json::json;

    use super::*;
    use crate::protocol::MapView;

    /// The editor plugins' types are generated from this file.
    #[test]
    fn the_schema_for_plugins_is_up_to_date() {
        let mut to_server = SchemaSettings::default().for_deserialize().into_generator();
        let mut to_client = SchemaSettings::default().for_serialize().into_generator();
        macro_rules! request {
            ($params:ty => $result:ty) => {
                json!({"params": to_server.subschema_for::<$params>(), "result": to_client.subschema_for::<$result>()})
            };
        }
        let requests = json!({
            "og/prompt": request!(PromptParams => PromptResult),
            "og/decide": request!(DecideParams => ()),
            "og/cancel": request!(TargetParams => ()),
            "og/close": request!(TargetParams => ()),
            "og/undo": request!(TargetParams => ()),
            "og/redo": request!(TargetParams => ()),
            "og/revert": request!(RevertParams => ()),
            "og/check": request!(CheckParams => ()),
            "og/removeCheck": request!(CheckNameParams => ()),
            "og/checkOutput": request!(CheckNameParams => CheckOutputResult),
            "og/session": request!(TargetParams => SessionResult),
            "og/new": request!(TargetParams => SessionResult),
            "og/rewind": request!(RewindParams => SessionResult),
            "og/fork": request!(ForkParams => SessionResult),
            "og/mode": request!(ModeParams => ()),
            "og/sessions": request!(TargetParams => SessionsResult),
            "og/proposal": request!(TargetParams => ProposalResult),
            "og/changes": request!(TargetParams => ChangesResult),
            "og/models": request!(TargetParams => ModelsResult),
            "og/model": request!(ModelParams => ModelResult),
            "og/commands": request!(TargetParams => CommandsResult),
            "og/files": request!(FilesParams => FilesResult),
            "og/map": request!(MapParams => MapView),
        });
        let from_server = json!({
            "og/event": to_client.subschema_for::<Envelope>(),
            "og/save": to_client.subschema_for::<SaveParams>(),
            "og/reload": to_client.subschema_for::<ReloadParams>(),
        });
        let mut definitions = to_server.take_definitions(true);
        definitions.extend(to_client.take_definitions(true));
        let schema =
            format!("{:#}\n", json!({"requests": requests, "fromServer": from_server, "$defs": definitions}));

        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/editors/protocol.json");
        if std::env::var_os("OG_UPDATE_SCHEMA").is_some() {
            std::fs::write(path, &schema).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == schema, "run this test with OG_UPDATE_SCHEMA=1");
    }
}
