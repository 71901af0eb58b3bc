//! The prompt that is being written, with its history and its picker.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::history::History;
use super::picker::{Picker, Topic};
use super::session::Session;
use super::text_box::TextBox;

pub struct Composer {
    pub text: TextBox,
    pub history: History,
    pub picker: Option<Picker>,
}

impl Composer {
    pub fn new(history: History) -> Self {
        Self { text: TextBox::default(), history, picker: None }
    }

    /// Gives the prompt, if the key sends it.
    pub async fn press(&mut self, key: KeyEvent, session: &Session<'_>) -> Option<String> {
        let is_picking = self.picker.as_ref().is_some_and(|picker| picker.selected.is_some());
        match (key.code, key.modifiers) {
            (KeyCode::Enter, KeyModifiers::NONE) if self.text.halves().0.ends_with('\\') => {
                self.text.replace(1, "\n")
            }
            (KeyCode::Enter, KeyModifiers::NONE) => {
                if !is_picking || self.pick().await {
                    return Some(self.take());
                }
                return None;
            }
            (KeyCode::Enter, _) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => self.text.replace(0, "\n"),
            (KeyCode::Tab, _) => {
                self.follow_text(session);
                self.pick().await;
                return None;
            }
            (KeyCode::Up, _) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => {
                self.go(true);
                return None;
            }
            (KeyCode::Down, _) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => {
                self.go(false);
                return None;
            }
            (KeyCode::Char('r'), KeyModifiers::CONTROL) => {
                self.picker = Some(Picker::of_history(&self.history.prompts, self.text.halves().0));
            }
            // The user has left the list that `/model` opened, for another command.
            (KeyCode::Char('/'), _)
                if is_picking && self.text.text().starts_with('/') && self.text.text().ends_with(' ') =>
            {
                self.picker = None;
                self.text.set("/");
            }
            _ => self.text.edit(key),
        }
        self.follow_text(session);
        None
    }

    /// Empties the box. Its text stays in the history.
    pub fn take(&mut self) -> String {
        let prompt = self.text.take().trim().to_owned();
        self.history.add(&prompt);
        self.picker = None;
        prompt
    }

    /// Opens the list of a command's arguments, with the first one selected.
    pub fn ask_for_argument(&mut self, command: &str, session: &Session) {
        self.text.set(&format!("{command} "));
        self.follow_text(session);
        if let Some(picker) = &mut self.picker {
            picker.selected = Some(0);
        }
    }

    /// Puts a prompt back for editing, before whatever has been typed since.
    pub fn offer(&mut self, prompt: &str) {
        let typed = self.text.take();
        let gap = if prompt.is_empty() || typed.is_empty() { "" } else { "\n" };
        self.text.set(&format!("{prompt}{gap}{typed}"));
    }

    fn follow_text(&mut self, session: &Session) {
        let before = self.text.halves().0;
        let is_searching = self.picker.as_ref().is_some_and(|picker| picker.topic == Topic::History);
        let wanted = if is_searching { Some((Topic::History, before)) } else { Topic::of(before) };
        match (wanted, &mut self.picker) {
            (Some((topic, typed)), Some(picker)) if picker.topic == topic => {
                picker.typed = typed.to_owned();
                picker.selected = picker.selected.map(|_| 0);
            }
            (wanted, picker) => *picker = wanted.map(|(topic, typed)| Picker::open(topic, typed, session)),
        }
    }

    /// Puts the picker's choice into the text. Gives whether the prompt is now ready to be sent.
    async fn pick(&mut self) -> bool {
        let Some(mut picker) = self.picker.take() else { return true };
        picker.load().await;
        let Some(choice) = picker.choice() else { return picker.topic != Topic::History };
        self.text.replace(picker.typed.len(), &choice.value);
        !matches!(picker.topic, Topic::Files(_) | Topic::History)
    }

    fn go(&mut self, is_up: bool) {
        let is_in_picker = !self.history.is_visiting()
            && self.picker.as_mut().is_some_and(|picker| picker.select_next(is_up));
        if !is_in_picker && !self.text.go_to_line(is_up) {
            let prompt = if is_up { self.history.older(self.text.text()) } else { self.history.newer() };
            if let Some(prompt) = prompt {
                self.text.set(&prompt);
                self.picker = None;
            }
        }
    }
}
