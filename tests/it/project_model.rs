//! A seeded run of everything at once, in process: two conversations edit three files while the user
//! types, saves, decides, cancels, rewinds and forks, the editor dawdles, and og restarts. A terminal is
//! attached over the socket, and sends half of the requests.
//!
//! Each file is marker lines among repeated filler. The model changes only marker lines, so the test
//! can work out the exact text that each file must have.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use og::internals::{
    Approval, Config, ConversationId, Decision, Dirs, DocumentChange, EditorAnswer, EditorCapabilities,
    EditorRequest, EditorRequestId, Event, HunkView, Interactivity, NoticeKind, Overrides, ProjectHandle,
    PromptInput, RelPath, Request, Review, Settings, Splice, Update, Updates, Verdict,
};

use crate::support::*;

const FILES: [&str; 3] = ["open", "also open", "closed"];
const MARKERS: usize = 4;
/// og gives up on an edit that typing overtakes five times.
const MAX_OVERTAKEN: usize = 3;

struct File {
    path: RelPath,
    /// What it must hold once every acknowledged decision has taken effect.
    expected: String,
    /// The editor's text and version. `None` for the file that is never open.
    buffer: Option<(String, i32)>,
    overtaken: usize,
}

struct Chat {
    id: ConversationId,
    model: Model,
    edits: Option<Approval>,
    is_running: bool,
    is_paused: bool,
    reasons: Vec<String>,
}

#[derive(Debug, Default)]
struct Counts {
    applied: usize,
    conflicts: usize,
    during_turns: usize,
    overtaken: usize,
    restarts: usize,
    rewound_files: usize,
    forks: usize,
}

struct World<'a> {
    seed: u64,
    random: fastrand::Rng,
    folder: tempfile::TempDir,
    project: ProjectHandle,
    updates: Updates,
    terminal: (ProjectHandle, Updates),
    files: Vec<File>,
    chats: Vec<Chat>,
    unanswered: VecDeque<(EditorRequestId, EditorRequest)>,
    /// Markers with an accepted hunk that may not have landed yet, by file.
    in_flight: HashSet<(usize, usize)>,
    rejected_tokens: Vec<String>,
    typed: usize,
    counts: &'a mut Counts,
}

fn root(folder: &tempfile::TempDir) -> PathBuf {
    folder.path().canonicalize().unwrap().join("project")
}

fn dirs(folder: &tempfile::TempDir) -> Dirs {
    let own = |name| folder.path().join("home").join(name);
    Dirs { config: own("config"), cache: own("cache"), state: own("state"), home: own(""), ..Dirs::default() }
}

async fn attach(
    folder: &tempfile::TempDir,
    project: &ProjectHandle,
    chats: &[Chat],
) -> (ProjectHandle, Updates) {
    project.listen().await.unwrap();
    let (terminal, updates) = ProjectHandle::attach(&dirs(folder), &root(folder)).await.unwrap().unwrap();
    for chat in chats {
        terminal.open(Some(chat.id.clone()), settings(&chat.model), false).await.unwrap();
    }
    (terminal, updates)
}

/// A conversation picks its own scripted model by naming that model's address.
fn start_project(folder: &tempfile::TempDir) -> (ProjectHandle, Updates) {
    let config =
        Config { root: root(folder), model: Some("scripted".into()), ..Config::with_dirs(dirs(folder)) };
    let template = config.clone();
    let source = move |_: &_, overrides: &Overrides| {
        let mut config = template.clone();
        config.host.base_url = overrides.model.clone();
        Ok(config)
    };
    ProjectHandle::start_with(&config.root, &config, Box::new(source), EditorCapabilities::default()).unwrap()
}

fn settings(model: &Model) -> Settings {
    Settings::new(
        Overrides { model: Some(model.url()), ..Overrides::default() },
        Review::Turn,
        Interactivity::Editor,
    )
}

/// Turns of a few steps. Each edit puts a token of its own on a marker line, and some add a line too.
fn script(random: &mut fastrand::Rng, name: usize) -> Vec<Reply> {
    let mut replies = Vec::new();
    for number in 0..400 {
        let marker = format!("<{}>", random.usize(..MARKERS));
        let token = format!("[{name}.{number}]");
        let above = if random.bool() { format!("above {token}\n") } else { String::new() };
        let call = edit(FILES[random.usize(..FILES.len())], &marker, &format!("{above}{marker}{token}"));
        let reply = if random.u8(..3) == 0 { say("ok") } else { calls([call]) };
        replies.push(Reply { pace_ms: random.u64(..2), ..reply });
    }
    replies
}

/// Where the line `lines_below` lines under a marker's starts.
fn offset(text: &str, marker: usize, lines_below: usize) -> usize {
    let start = text.find(&format!("<{marker}>")).unwrap();
    start + text[start..].split_inclusive('\n').take(lines_below).map(str::len).sum::<usize>()
}

impl<'a> World<'a> {
    async fn new(seed: u64, counts: &'a mut Counts) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let folder = tempfile::tempdir().unwrap();
        let root = root(&folder);
        fs::create_dir(&root).unwrap();
        let mut files = Vec::new();
        for name in FILES {
            let ending = ["\n", "\r\n"][random.usize(..2)];
            let text: String =
                (0..MARKERS).map(|marker| format!("<{marker}>\n}}\n}}\n🦀\n}}\n}}\n")).collect();
            let expected = text.replace('\n', ending);
            fs::write(root.join(name), &expected).unwrap();
            let buffer = if name == "closed" { None } else { Some((expected.clone(), 0)) };
            files.push(File {
                path: RelPath::within(&root, &root.join(name)).unwrap(),
                expected,
                buffer,
                overtaken: 0,
            });
        }
        let (project, updates) = start_project(&folder);
        let mut chats = Vec::new();
        for name in 0..2 {
            let model = Model::start(script(&mut random, name));
            let id = project.open(None, settings(&model), false).await.unwrap();
            project.prompt(&id, PromptInput::new("go")).await.unwrap();
            chats.push(Chat {
                id,
                model,
                edits: None,
                is_running: false,
                is_paused: false,
                reasons: Vec::new(),
            });
        }
        let world = Self {
            terminal: attach(&folder, &project, &chats).await,
            seed,
            random,
            folder,
            project,
            updates,
            files,
            chats,
            unanswered: VecDeque::new(),
            in_flight: HashSet::new(),
            rejected_tokens: Vec::new(),
            typed: 0,
            counts,
        };
        world.open_files();
        world
    }

    fn open_files(&self) {
        for file in &self.files {
            if let Some((text, version)) = &file.buffer {
                let opened = DocumentChange::Opened { text: text.as_str().into(), version: *version };
                self.project.notify(Request::Document(file.path.clone(), opened));
            }
        }
    }

    async fn step(&mut self) {
        let chat = self.random.usize(..self.chats.len());
        let id = self.chats[chat].id.clone();
        match self.random.u8(..100) {
            0..25 => self.type_somewhere(),
            25..30 => self.save(),
            30..42 => _ = self.either_client().prompt(&id, PromptInput::new("go")).await.unwrap(),
            42..77 => self.decide(chat).await,
            77..88 => self.serve_editor(),
            88..91 => self.rewind_and_redo(&id).await,
            91 => self.fork(&id).await,
            92..95 => self.project.notify(Request::Cancel(id)),
            95..98 => self.check().await,
            _ => self.restart().await,
        }
        tokio::time::sleep(Duration::from_millis(self.random.u64(..4))).await;
        // The user is sometimes behind, and decides on what the screen showed a moment ago.
        while self.random.u8(..20) > 0
            && let Ok(update) = self.updates.try_recv()
        {
            self.take(update);
        }
    }

    fn either_client(&mut self) -> ProjectHandle {
        if self.random.bool() { self.project.clone() } else { self.terminal.0.clone() }
    }

    async fn proposal(&self, id: &ConversationId) -> Vec<String> {
        self.project.preview(id, None).await.unwrap().into_iter().map(|file| file.patch).collect()
    }

    /// The rewind keeps all that was typed, and the redo brings back exactly what was there.
    async fn rewind_and_redo(&mut self, id: &ConversationId) {
        self.check().await;
        let (before, proposal) = (self.project.view(id).await.unwrap(), self.proposal(id).await);
        let Some(turn) = self.random.choice(&before.turns) else { return };
        self.either_client().rewind(id, Some(turn.turn), self.random.u8(..4) > 0).await.unwrap();
        self.settle().await;
        assert!(self.project.view(id).await.unwrap().turns.len() < before.turns.len(), "seed {}", self.seed);
        let typed =
            |text: &str| text.chars().filter(|c| "(é".contains(*c)).count() + text.matches("typed").count();
        for file in &self.files {
            let text = self.text(file);
            assert_eq!(typed(&text), typed(&file.expected), "seed {}", self.seed);
            self.counts.rewound_files += usize::from(text != file.expected);
        }
        self.either_client().redo(id).await.unwrap();
        self.check().await;
        assert_eq!(
            self.project.view(id).await.unwrap().turns.len(),
            before.turns.len(),
            "seed {}",
            self.seed
        );
        assert_eq!(self.proposal(id).await, proposal, "seed {}", self.seed);
    }

    async fn fork(&mut self, id: &ConversationId) {
        self.check().await;
        let client = self.either_client();
        let fork = client.fork(id, None).await.unwrap();
        assert_eq!(self.proposal(&fork).await, self.proposal(id).await, "seed {}", self.seed);
        client.request(Request::Leave(fork)).await.unwrap();
        self.counts.forks += 1;
    }

    fn text(&self, file: &File) -> String {
        match &file.buffer {
            Some((text, _)) => text.clone(),
            None => fs::read_to_string(self.project.root().join(file.path.as_str())).unwrap(),
        }
    }

    fn take(&mut self, update: Update) {
        let seed = self.seed;
        let mut chats = self.chats.iter_mut();
        match update {
            Update::Editor { id, request, .. } => self.unanswered.push_back((id, request)),
            Update::Paused(id, _) => chats.find(|chat| chat.id == id).unwrap().is_paused = true,
            Update::Event(envelope) => {
                // Any other is a fork.
                let Some(chat) = chats.find(|chat| chat.id == envelope.conversation) else { return };
                match envelope.event {
                    Event::ApprovalOpened { approval } | Event::ApprovalChanged { approval } => {
                        chat.edits = Some(approval)
                    }
                    Event::ApprovalClosed { .. } => chat.edits = None,
                    Event::TurnStarted { .. } => chat.is_running = true,
                    Event::TurnEnded { error, .. }
                        if error.as_ref().is_none_or(|error| error.contains("og was stopped")) =>
                    {
                        chat.is_running = false
                    }
                    Event::TurnEnded { error: Some(text), .. }
                    | Event::Notice { kind: NoticeKind::Error, text, .. } => {
                        panic!("seed {seed}: {text}")
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn edit_buffer(&mut self, file: usize, edits: Vec<Splice>) {
        let File { path, buffer: Some((text, version)), .. } = &mut self.files[file] else { return };
        for edit in &edits {
            text.replace_range(edit.range.clone(), &edit.text);
        }
        *version += 1;
        self.project
            .notify(Request::Document(path.clone(), DocumentChange::Edited { edits, version: *version }));
    }

    fn type_somewhere(&mut self) {
        let file = self.random.usize(..2);
        let marker = self.random.usize(..MARKERS);
        let File { expected, buffer: Some((text, _)), overtaken, .. } = &mut self.files[file] else { return };
        if *overtaken >= MAX_OVERTAKEN {
            return;
        }
        self.typed += 1;
        let ending = if expected.contains('\r') { "\r\n" } else { "\n" };
        let (lines_below, column, keys) = match self.random.u8(..8) {
            // Whether this would come before an edit that is on its way cannot be known.
            0 if !self.in_flight.contains(&(file, marker)) => (0, 3, format!("({})", self.typed)),
            0..3 => (self.random.usize(1..6), 0, format!("}}{ending}")),
            3..6 => (self.random.usize(1..6), 0, format!("typed {}{ending}", self.typed)),
            _ => (self.random.usize(1..6), 0, format!("é{}", self.typed)),
        };
        expected.insert_str(offset(expected, marker, lines_below) + column, &keys);
        let at = offset(text, marker, lines_below) + column;
        self.edit_buffer(file, vec![Splice { range: at..at, text: keys }]);
    }

    fn save(&mut self) {
        let File { path, buffer: Some((text, _)), .. } = &self.files[self.random.usize(..2)] else { return };
        let temporary = self.folder.path().join("saving");
        fs::write(&temporary, text).unwrap();
        fs::rename(&temporary, self.project.root().join(path.as_str())).unwrap();
        self.project.notify(Request::Document(path.clone(), DocumentChange::Saved));
    }

    fn serve_editor(&mut self) {
        let Some((id, request)) = self.unanswered.pop_front() else { return };
        let EditorRequest::Edit { path, version, mut splices, .. } = request else {
            panic!("unexpected {request:?}")
        };
        let file = self.files.iter().position(|file| file.path == path).unwrap();
        if self.files[file].buffer.as_ref().map(|(_, now)| *now) != version {
            self.files[file].overtaken += 1;
            self.counts.overtaken += 1;
            return self.project.notify(Request::Answer(id, EditorAnswer::Refused));
        }
        self.files[file].overtaken = 0;
        splices.reverse();
        self.edit_buffer(file, splices);
        self.project.notify(Request::Answer(id, EditorAnswer::Done));
    }

    async fn decide(&mut self, chat: usize) {
        let Some(approval) = self.chats[chat].edits.clone() else { return };
        let view = self.random.choice(approval.files()).unwrap();
        let hunk = self.random.choice(&view.hunks).unwrap();
        let verdict = if self.random.u8(..3) == 0 { Verdict::Reject } else { Verdict::Accept };
        let mut decision = Decision { hunks: Some(vec![hunk.id]), ..approval.decision(verdict) };
        if verdict == Verdict::Reject && self.random.bool() {
            decision.reason = Some(format!("reason for hunk {}.", hunk.id));
        }
        if self.either_client().decide(&self.chats[chat].id, decision.clone()).await.is_err() {
            return;
        }
        self.counts.during_turns += usize::from(self.chats[chat].is_running);
        let (old, new) = (side(hunk, '-'), side(hunk, '+'));
        if verdict == Verdict::Reject {
            self.chats[chat].reasons.extend(decision.reason);
            let tokens = new.split('[').skip(1).map(|rest| format!("[{}]", rest.split_once(']').unwrap().0));
            self.rejected_tokens.extend(tokens.filter(|token| !old.contains(token)));
            return;
        }
        let file = self.files.iter().position(|file| file.path == view.path).unwrap();
        self.in_flight.insert((file, old[1..2].parse().unwrap()));
        let expected = &mut self.files[file].expected;
        if expected.contains(&old) {
            *expected = expected.replace(&old, &new);
            self.counts.applied += 1;
        } else {
            self.counts.conflicts += 1;
        }
    }

    async fn settle(&mut self) {
        for chat in &mut self.chats {
            chat.is_paused = false;
            self.project.notify(Request::NextPause(chat.id.clone()));
        }
        while !self.chats.iter().all(|chat| chat.is_paused) {
            while !self.unanswered.is_empty() {
                self.serve_editor();
            }
            let update = tokio::time::timeout(PATIENCE, self.updates.recv()).await;
            self.take(update.unwrap_or_else(|_| panic!("seed {}: stuck", self.seed)).unwrap());
        }
        self.in_flight.clear();
        for file in &mut self.files {
            file.overtaken = 0;
        }
    }

    /// Lets everything finish, and compares each file with what it must hold.
    async fn check(&mut self) {
        self.settle().await;
        let mut texts = BTreeMap::new();
        for file in &self.files {
            let text = self.text(file);
            assert_eq!(text, file.expected, "seed {}, file {}", self.seed, file.path);
            texts.insert(file.path.clone(), text);
        }
        for chat in &self.chats {
            for preview in self.project.preview(&chat.id, None).await.unwrap() {
                assert_eq!(
                    preview.before.as_deref(),
                    Some(texts[&preview.path].as_str()),
                    "seed {}",
                    self.seed
                );
                let proposed = preview.after.unwrap();
                let survivor = self.rejected_tokens.iter().find(|token| proposed.contains(*token));
                assert_eq!(survivor, None, "seed {}: rejected text is still staged", self.seed);
            }
        }
    }

    /// Turns may be running, and the editor keeps its unsaved text.
    async fn restart(&mut self) {
        let ended = self.project.shut_down();
        loop {
            while !self.unanswered.is_empty() {
                self.serve_editor();
            }
            let Some(update) = self.updates.recv().await else { break };
            self.take(update);
        }
        ended.await.unwrap();
        (self.project, self.updates) = start_project(&self.folder);
        self.open_files();
        for chat in &mut self.chats {
            chat.edits = None;
            self.project.open(Some(chat.id.clone()), settings(&chat.model), false).await.unwrap();
        }
        self.terminal = attach(&self.folder, &self.project, &self.chats).await;
        self.counts.restarts += 1;
    }

    async fn finish(mut self) {
        for chat in &self.chats {
            self.project.prompt(&chat.id, PromptInput::new("last")).await.unwrap();
        }
        self.check().await;
        for chat in &self.chats {
            let heard = (0..chat.model.count()).map(|index| chat.model.body(index).to_string());
            let heard = heard.max_by_key(String::len).unwrap();
            assert_eq!(
                chat.reasons.iter().find(|reason| !heard.contains(*reason)),
                None,
                "seed {}",
                self.seed
            );
            assert_eq!(chat.model.state().refusals, [""; 0], "seed {}", self.seed);
        }
        self.project.shut_down().await.unwrap();
    }
}

/// The lines that a hunk removes, or those that it adds.
fn side(hunk: &HunkView, sign: char) -> String {
    hunk.diff.split_inclusive('\n').filter_map(|line| line.strip_prefix(sign)).collect()
}

#[test]
fn every_acknowledged_decision_takes_effect_and_nothing_else_changes() {
    let seeds = std::env::var("OG_TEST_SEEDS").map_or(20, |count| count.parse().unwrap());
    let mut counts = Counts::default();
    for seed in 0..seeds {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let mut world = World::new(seed, &mut counts).await;
            for _ in 0..200 {
                world.step().await;
            }
            world.finish().await;
        });
    }
    println!("{counts:?}");
    let Counts { applied, conflicts, during_turns, overtaken, restarts, rewound_files, forks } = counts;
    assert!(
        applied > 20
            && during_turns > 10
            && conflicts > 0
            && overtaken > 0
            && restarts > 0
            && rewound_files > 0
            && forks > 0,
        "too tame: {counts:?}"
    );
}
