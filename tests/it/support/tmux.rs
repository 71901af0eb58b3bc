//! A real terminal, on a tmux server of the test's own.

use std::time::{Duration, Instant};

use super::{PATIENCE, Project, Run};

pub struct Tmux<'a>(&'a Project);

impl<'a> Tmux<'a> {
    pub fn start(project: &'a Project, command: &str) -> Self {
        let tmux = Self(project);
        tmux.run(&["new-session", "-d", "-x", "200", "-y", "50", command]);
        tmux
    }

    fn run(&self, arguments: &[&str]) -> String {
        let mut command = self.0.command("tmux");
        Run::of(command.args(["-u", "-S"]).arg(self.0.home.join("tmux")).args(arguments).spawn().unwrap())
            .stdout
    }

    pub fn text(&self, text: &str) {
        self.run(&["send-keys", "-l", "--", text]);
    }

    /// The terminal marks it as a paste only if the program has asked for that.
    pub fn paste(&self, text: &str) {
        self.run(&["set-buffer", "--", text]);
        self.run(&["paste-buffer", "-p"]);
    }

    pub fn key(&self, name: &str) {
        self.run(&["send-keys", name]);
        if name == "Escape" {
            // Or the next key would join it, as Alt.
            std::thread::sleep(Duration::from_millis(300));
        }
    }

    pub fn line(&self, text: &str) {
        self.text(text);
        self.key("Enter");
    }

    pub fn screen(&self) -> String {
        self.run(&["capture-pane", "-p"])
    }

    pub fn has_styles(&self) -> bool {
        self.run(&["capture-pane", "-p", "-e"]).contains('\u{1b}')
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        let started = Instant::now();
        while !holds(&self.screen()) {
            assert!(started.elapsed() < PATIENCE, "timed out waiting for {what}:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(40));
        }
    }

    #[track_caller]
    pub fn see(&self, text: &str) {
        self.until(text, |screen| screen.contains(text));
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
        // Or the next server's client could reach this one as it ends.
        let _ = std::fs::remove_file(self.0.home.join("tmux"));
    }
}
