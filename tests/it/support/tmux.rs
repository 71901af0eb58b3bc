//! A real terminal, on a tmux server of the test's own.

use std::time::{Duration, Instant};

use super::{PATIENCE, Project, Run};

pub struct Tmux<'a>(&'a Project);

impl<'a> Tmux<'a> {
    pub fn start(project: &'a Project, command: &str) -> Self {
        let tmux = Self(project);
        tmux.run(&["new-session", "-d", "-x", "200", "-y", "70", command]);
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

    pub fn resize(&self, columns: usize, rows: usize) {
        self.run(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    /// Opens a window, which takes the keys from now on.
    pub fn open_window(&self, command: &str) {
        self.run(&["new-window", command]);
    }

    pub fn go_to_window(&self, number: usize) {
        self.run(&["select-window", "-t", &number.to_string()]);
    }

    pub fn has_rung(&self) -> bool {
        self.run(&["display-message", "-p", "-t", ":0", "#{window_bell_flag}"]).trim() == "1"
    }

    /// The screen, with what has scrolled off it.
    pub fn scrollback(&self) -> String {
        self.run(&["capture-pane", "-p", "-J", "-S", "-"])
    }

    pub fn styled_screen(&self) -> String {
        self.run(&["capture-pane", "-p", "-e"])
    }

    #[track_caller]
    pub fn at_prompt(&self, end: &str) {
        self.until(end, |screen| screen.trim_end().ends_with(end));
    }

    pub fn screen(&self) -> String {
        self.run(&["capture-pane", "-p"])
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
