//! A conversation alone, with the workers' part played by hand so that each order of events is exact.

use std::fs;

use super::record::Parent;
use super::*;
use crate::blobs::Blob;
use crate::config::{Config, Overrides, Review};
use crate::message::{Image, Usage};
use crate::protocol::{Approval, Interactivity, Mode, Verdict};
use crate::review::{HunkPhase, StagedSnapshot, Staging};
use crate::workspace::{Snapshot, Workspace};

struct Fixture {
    folder: tempfile::TempDir,
    snapshot: Snapshot,
    conversation: Conversation,
    path: RelPath,
}

fn settings() -> Settings {
    Settings::new(Overrides::default(), Review::Turn, Interactivity::Editor)
}

impl Fixture {
    /// A turn is running, and has offered a hunk that makes "one" of the first line.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a"), "1\n2\n").unwrap();
        let workspace = Workspace::open(folder.path(), &Config::default()).unwrap();
        let path = workspace.resolve("a").unwrap();
        let mut conversation = Conversation::new(&Store::new(folder.path(), folder.path()), settings());
        conversation.queue_prompt(Prompt::new("first")).unwrap();
        conversation.start_turn().unwrap();
        conversation.deliver_as_queued();
        let mut fixture =
            Self { folder, snapshot: Snapshot::new(Arc::new(workspace), Arc::default()), conversation, path };
        let staging = fixture.cut("one\n2\n");
        assert!(fixture.stage(&staging));
        fixture.conversation.offer_staged();
        fixture.place();
        fixture
    }

    fn staged(&self) -> StagedSnapshot {
        let proposal = self.conversation.state.proposal.clone();
        StagedSnapshot { base: self.snapshot.clone(), proposal, blobs: self.conversation.blobs().clone() }
    }

    fn staged_text(&self) -> String {
        self.staged().file(&self.path).unwrap().text.unwrap().to_string()
    }

    fn cut(&self, text: &str) -> Staging {
        let changes = self.staged().file(&self.path).unwrap().rewrite(text.into());
        self.staged().stage(&changes, self.conversation.state.last_turn).unwrap().unwrap()
    }

    fn stage(&mut self, staging: &Staging) -> bool {
        self.conversation.stage(staging, |_| false).unwrap().is_ok()
    }

    fn place(&mut self) {
        let staged = self.staged();
        let file = self.snapshot.file(&self.path).unwrap();
        let placement = staged.proposal.version_of(&self.path).map(|version| Placement {
            path: self.path.clone(),
            version,
            hunks: staged.pending(&self.path, &file).unwrap().place_hunks(&self.path, &file, &self.snapshot),
            is_diverged: false,
            is_unsaved: false,
            is_in_current_buffer: false,
        });
        let paths = self.conversation.take_unplaced();
        self.conversation.set_placements(&paths, Vec::from_iter(placement));
    }

    fn edits(&self) -> Approval {
        self.conversation.status().approvals.remove(0)
    }

    fn reopen(self) -> Self {
        let id = self.conversation.id.clone();
        drop(self.conversation);
        let store = Store::new(self.folder.path(), self.folder.path());
        Self { conversation: Conversation::resume(&store, id, settings(), false).unwrap(), ..self }
    }

    fn prompts(&self) -> Vec<&str> {
        let messages = self.conversation.state.history.messages().iter();
        messages
            .filter_map(
                |message| if let Message::User(prompt) = message { Some(prompt.text.as_str()) } else { None },
            )
            .collect()
    }
}

#[test]
fn a_rejection_outdates_an_edit_that_was_cut_before_it() {
    let mut fixture = Fixture::new();
    let staging = fixture.cut("one\ntwo\n");
    let rejection = Decision { reason: Some("no words".into()), ..fixture.edits().decision(Verdict::Reject) };
    fixture.conversation.decide(rejection).unwrap();
    assert!(!fixture.stage(&staging));
    assert_eq!(fixture.staged_text(), "1\n2\n");
    assert!(fixture.conversation.state.needs_answer() && fixture.conversation.has_note_with("no words"));
}

#[test]
fn a_decision_on_a_hunk_that_the_model_has_replaced_fails() {
    let mut fixture = Fixture::new();
    let seen = fixture.edits();
    let staging = fixture.cut("one\ntwo\n");
    assert!(fixture.stage(&staging));
    for is_placed in [false, true] {
        if is_placed {
            fixture.place();
        }
        for verdict in [Verdict::Accept, Verdict::Reject] {
            for hunks in [None, Some(vec![seen.files()[0].hunks[0].id])] {
                assert!(fixture.conversation.decide(Decision { hunks, ..seen.decision(verdict) }).is_err());
            }
        }
    }
    assert_eq!(fixture.staged_text(), "one\ntwo\n");
}

#[test]
fn a_hunk_is_decided_once() {
    let mut fixture = Fixture::new();
    let seen = fixture.edits();
    let accepted = fixture.conversation.decide(seen.decision(Verdict::Accept)).unwrap();
    assert_eq!(fixture.conversation.state.proposal.hunks_in(HunkPhase::Applying), accepted);
    assert!(fixture.conversation.decide(seen.decision(Verdict::Accept)).is_err());
    assert!(fixture.conversation.decide(seen.decision(Verdict::Reject)).is_err());
}

#[test]
fn a_rewind_and_its_redo_replay_from_the_log() {
    let mut fixture = Fixture::new();
    fixture.conversation.end_turn(Ending::Done, None, None, true);
    fixture.conversation.queue_prompt(Prompt::new("second")).unwrap();
    let second = fixture.conversation.start_turn().unwrap();
    fixture.conversation.deliver_as_queued();
    let staging = fixture.cut("one\ntwo\n");
    assert!(fixture.stage(&staging));
    fixture
        .conversation
        .record(Record::Compacted { history: vec![Message::User(Prompt::new("second"))] })
        .unwrap();
    fixture.conversation.end_turn(Ending::Done, None, None, true);

    fixture.conversation.record(Record::Rewound { before: second, undone: Vec::new() }).unwrap();
    let mut fixture = fixture.reopen();
    assert_eq!((fixture.prompts(), fixture.staged_text().as_str()), (vec!["first"], "one\n2\n"));

    fixture.conversation.record(Record::Redone).unwrap();
    let fixture = fixture.reopen();
    assert_eq!((fixture.prompts(), fixture.staged_text().as_str()), (vec!["second"], "one\ntwo\n"));
}

#[test]
fn images_usage_settings_and_a_parent_survive_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path(), folder.path());
    let mut conversation = Conversation::new(&store, Settings { mode: Mode::Patch, ..settings() });
    let parent = Parent { conversation: "other".into(), turn: TurnId(3), call: None };
    conversation.log.missing_header.as_mut().unwrap().parent = Some(parent.clone());
    let picture = vec![0xff; 5000];
    let image =
        Image { mime_type: "image/png".into(), bytes: conversation.blobs().put_bytes(&picture).unwrap() };
    conversation.queue_prompt(Prompt { images: vec![image], ..Prompt::new("look") }).unwrap();
    conversation.start_turn().unwrap();
    let usage =
        Usage { input: 10, cached: 4, cache_write: 3, output: 2, cost: Some(0.5), ..Usage::default() };
    conversation.add_charge(Charge { model: "m".into(), purpose: Default::default(), window: 100, usage });
    let id = conversation.id.clone();
    assert_eq!(log::header(conversation.log.path()).unwrap().parent, Some(parent));
    drop(conversation);

    let conversation = Conversation::resume(&store, id, settings(), false).unwrap();
    let state = conversation.state();
    let Message::User(prompt) = &state.history.messages()[0] else { panic!("the prompt is gone") };
    assert!(matches!(prompt.images[0].bytes, Blob::Sha256(_)));
    assert_eq!(conversation.blobs().bytes(&prompt.images[0].bytes).unwrap(), picture);
    let total = state.costs.total;
    assert_eq!((total.cache_write, total.cost, state.settings.mode), (3, Some(0.5), Mode::Patch));
}
