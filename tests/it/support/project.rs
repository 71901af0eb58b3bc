//! A project folder, a home folder and a scripted model, all of one test's own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::{Call, Model, Reply, Value, calls, say};

pub struct Project {
    folder: tempfile::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    pub model: Model,
    pub env: Vec<(String, String)>,
    /// Who runs og, if it is not whoever runs the tests.
    user: Option<u32>,
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        let events = self.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["type"] == kind).collect()
    }
}

/// Whether this run of the tests is the one in which every draft is a copy.
pub fn uses_copies() -> bool {
    cfg!(not(target_os = "linux")) || std::env::var("OG_TEST_DRAFT").is_ok_and(|kind| kind == "copy")
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let (root, home, model) = (base.join("project"), base.join("home"), Model::start([]));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&home).unwrap();
        let env = [
            ("OG_BASE_URL", model.url()),
            ("OG_MODEL", "scripted".into()),
            ("PATH", std::env::var("PATH").unwrap()),
        ];
        let env = env.map(|(name, value)| (name.into(), value)).into();
        let mut project = Self { folder, root, home, model, env, user: None };
        project.prepend_path(Path::new(env!("CARGO_BIN_EXE_og")).parent().unwrap());
        if uses_copies() {
            project.forbid_namespaces();
        }
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// No model is set up.
    pub fn unconfigured(files: &[(&str, &str)]) -> Self {
        let mut project = Self::new(files);
        project.set("OG_BASE_URL", "");
        project.set("OG_MODEL", "");
        project
    }

    pub fn scripted(self, script: impl IntoIterator<Item = Reply>) -> Self {
        self.model.then(script);
        self
    }

    /// Every edit and command asks, and commands run on the real files.
    pub fn asking(mut self) -> Self {
        self.set("OG_APPROVE", "none");
        self
    }

    /// Where the tests run as root, gives the project and the home folder to another user, who then runs og.
    #[cfg(unix)]
    pub fn as_ordinary_user(&mut self) {
        use std::os::unix::fs::MetadataExt;
        const USER: u32 = 54321;
        if self.root.metadata().unwrap().uid() != 0 {
            return;
        }
        // The built binary may be in a folder that only root can enter.
        let programs = self.folder.path().join("bin");
        fs::create_dir(&programs).unwrap();
        let built = env!("CARGO_BIN_EXE_og");
        fs::hard_link(built, programs.join("og"))
            .or_else(|_| fs::copy(built, programs.join("og")).map(drop))
            .unwrap();
        self.set("PATH", &format!("{}:/usr/local/bin:/usr/bin:/bin", programs.display()));
        if uses_copies() {
            self.forbid_namespaces_to(&programs.join("og"));
        }
        std::os::unix::fs::chown(self.folder.path(), Some(USER), Some(USER)).unwrap();
        let mut chown = Command::new("chown");
        assert!(
            chown
                .arg("-hR")
                .arg(format!("{USER}:{USER}"))
                .args([&self.root, &self.home])
                .status()
                .unwrap()
                .success()
        );
        self.user = Some(USER);
    }

    /// An empty value counts as unset.
    pub fn set(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    pub fn prepend_path(&mut self, folder: &Path) {
        let (_, path) = self.env.iter_mut().rfind(|(name, _)| name == "PATH").unwrap();
        *path = format!("{}:{path}", folder.display());
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn write_home(&self, path: &str, bytes: impl AsRef<[u8]>) {
        self.write(self.home.join(path).to_str().unwrap(), bytes);
    }

    pub fn configure(&self, toml: &str) {
        self.write_home(".config/og/config.toml", toml);
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("TMPDIR", self.folder.path()).env("HOME", &self.home).env("LANG", "C.UTF-8");
        // With no model set up, og must not go looking at the usual ports.
        command.env("OG_LOCAL_SERVERS", "none").envs(self.env.iter().cloned()).current_dir(&self.root);
        #[cfg(unix)]
        if let Some(user) = self.user {
            use std::os::unix::process::CommandExt;
            command.uid(user).gid(user);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command("og").args(arguments).spawn().unwrap()
    }

    pub fn og(&self, arguments: &[&str]) -> Run {
        Run::of(self.spawn(arguments))
    }

    /// From now on og runs as in a container: user namespaces are forbidden, and it has no capabilities.
    pub fn forbid_namespaces(&mut self) {
        self.forbid_namespaces_to(Path::new(env!("CARGO_BIN_EXE_og")));
    }

    fn forbid_namespaces_to(&mut self, og: &Path) {
        if cfg!(not(target_os = "linux")) {
            return;
        }
        let inside = r#"echo 0 > /proc/sys/user/max_user_namespaces && exec setpriv --bounding-set=-all --inh-caps=-all "$0" "$@""#;
        let folder = self.folder.path().join("jail");
        let script = format!("#!/bin/sh\nexec unshare -U -r sh -c '{inside}' '{}' \"$@\"\n", og.display());
        // A shell writes it, since a file that this process holds open for writing could not be run.
        self.pipe(
            "sh",
            &["-c", "mkdir -p \"$0\" && cat > \"$0/og\" && chmod +x \"$0/og\"", folder.to_str().unwrap()],
            &script,
        )
        .exits(0);
        self.prepend_path(&folder);
    }

    pub fn pipe(&self, program: &str, arguments: &[&str], input: &str) -> Run {
        let mut child = self.command(program).args(arguments).stdin(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        Run::of(child)
    }

    /// Has the model make these calls in one reply with everything approved, and gives the results.
    #[track_caller]
    pub fn call(&self, made: impl IntoIterator<Item = Call>) -> Vec<String> {
        self.call_with(&["--approve", "all"], made).0
    }

    /// The same with these flags. Gives the run too.
    #[track_caller]
    pub fn call_with(&self, flags: &[&str], made: impl IntoIterator<Item = Call>) -> (Vec<String>, Run) {
        let made: Vec<_> = made.into_iter().collect();
        let count = made.len();
        self.model.then([calls(made), say("Done.")]);
        let run = self.og(&[&["-p", "go"], flags].concat()).exits(0);
        let results = self.model.results();
        assert_eq!(results.len(), count, "expected one result for each call: {results:#?}");
        (results, run)
    }

    /// Runs a script as the user would, and gives its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.pipe("sh", &["-ec", script], "").exits(0).stdout
    }

    pub fn commit_all(&self) {
        self.write_home(".gitconfig", "[user]\nname = t\nemail = t@example.com\n");
        self.sh("git init -qb main; git add -A; git commit -qm first");
    }

    /// The name, mode, time and data of everything below `folder`, to be compared with a later look.
    pub fn fingerprint(&self, folder: &Path) -> String {
        let about = if cfg!(target_os = "linux") {
            "-printf '%p %M %T@ %C@ %l\\n'"
        } else {
            "-exec stat -f '%N %Sp %Fm %Fc %Y' {} +"
        };
        self.sh(&format!(
            "cd '{}'; find . {about} | sort; find . -type f -exec cksum {{}} + | sort",
            folder.display()
        ))
    }

    pub fn logs(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.home.join(".config/og/sessions")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        let refusals = self.model.state().refusals.clone();
        assert!(refusals.is_empty() || std::thread::panicking(), "the model refused requests: {refusals:?}");
    }
}
