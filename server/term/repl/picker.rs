//! The list above the prompt: the commands, files, models, conversations or turns that fit what is typed.

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};

use super::session::Session;
use super::slash;
use crate::protocol;
use crate::term::live::Region;
use crate::term::style::{self, DIM, REVERSE};
use crate::text;

const ROWS: usize = 8;
const MAX_CONVERSATIONS: usize = 50;

#[derive(Clone, PartialEq)]
pub enum Topic {
    Commands,
    /// The project ranks them for what is typed.
    Files(String),
    Models,
    Conversations,
    Turns,
    History,
}

pub struct Choice {
    /// What goes into the prompt.
    pub value: String,
    detail: String,
}

pub struct Picker {
    pub topic: Topic,
    /// The end of the text before the cursor, which a choice replaces.
    pub typed: String,
    choices: Vec<Choice>,
    loading: Option<LocalBoxFuture<'static, Result<Vec<Choice>>>>,
    /// Among the choices that fit. Until the user picks one, Enter sends what they typed.
    pub selected: Option<usize>,
}

impl Topic {
    /// With the part of the text that is being completed.
    pub fn of(before_cursor: &str) -> Option<(Self, &str)> {
        let word = before_cursor.rsplit([' ', '\n']).next()?;
        if let Some(path) = word.strip_prefix('@') {
            return Some((Self::Files(path.to_owned()), word));
        }
        let topic = match before_cursor.split_once(' ') {
            _ if before_cursor.contains('\n') => return None,
            None if word.starts_with('/') => return Some((Self::Commands, word)),
            Some(("/model", typed)) => (Self::Models, typed),
            Some(("/resume", typed)) => (Self::Conversations, typed),
            Some(("/rewind" | "/fork", typed)) => (Self::Turns, typed),
            _ => return None,
        };
        Some(topic)
    }
}

impl Picker {
    pub fn open(topic: Topic, typed: &str, session: &Session) -> Self {
        let loading = Some(load(&topic, session));
        Self { topic, typed: typed.to_owned(), choices: Vec::new(), loading, selected: None }
    }

    pub fn of_history(prompts: &[String], typed: &str) -> Self {
        let choices = prompts
            .iter()
            .rev()
            .map(|prompt| Choice { value: prompt.clone(), detail: String::new() })
            .collect();
        Self { topic: Topic::History, typed: typed.to_owned(), choices, loading: None, selected: Some(0) }
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    /// It is safe to cancel.
    pub async fn load(&mut self) {
        if let Some(loading) = &mut self.loading {
            self.choices =
                loading.await.inspect_err(|error| log::info!("no choices: {error:#}")).unwrap_or_default();
            self.loading = None;
        }
    }

    /// The selected choice, or else the best.
    pub fn choice(&self) -> Option<&Choice> {
        self.fitting().get(self.selected.unwrap_or(0)).copied()
    }

    /// Gives false if there is nothing to select.
    pub fn select_next(&mut self, is_up: bool) -> bool {
        let count = self.fitting().len();
        if count > 0 {
            self.selected = Some(match self.selected {
                None if is_up => count - 1,
                None => 0,
                Some(at) => (at + if is_up { count - 1 } else { 1 }) % count,
            });
        }
        count > 0
    }

    pub fn draw(&self, region: &mut Region) {
        let fitting = self.fitting();
        let first = self.selected.unwrap_or(0).saturating_sub(ROWS - 1);
        let shown = || fitting.iter().enumerate().skip(first).take(ROWS);
        let width = shown().map(|(_, choice)| choice.value.len()).max().unwrap_or(0).min(30);
        for (at, choice) in shown() {
            let (mark, style) = if self.selected == Some(at) { ('>', REVERSE) } else { (' ', "") };
            let value = style::paint(style, &format!("{:width$}", text::one_line(&choice.value, 200)));
            region.add_row(&format!(
                "  {mark} {value}  {}",
                style::paint(DIM, &text::one_line(&choice.detail, 200))
            ));
        }
        if self.is_loading() {
            region.add_row(&style::paint(DIM, "    …"));
        } else if fitting.len() > first + ROWS {
            region.add_row(&style::paint(DIM, &format!("    and {} more", fitting.len() - first - ROWS)));
        }
    }

    /// Those that begin with what is typed come first, and then those that match it loosely.
    fn fitting(&self) -> Vec<&Choice> {
        if matches!(self.topic, Topic::Files(_)) {
            return self.choices.iter().collect();
        }
        let pattern = Pattern::parse(&self.typed, CaseMatching::Ignore, Normalization::Smart);
        let (mut matcher, mut buffer) = (Matcher::default(), Vec::new());
        let mut scored = Vec::new();
        for choice in &self.choices {
            let detail = if self.topic == Topic::Commands { "" } else { &choice.detail };
            let words = format!("{} {detail}", text::head(&choice.value, 1000));
            if choice.value == self.typed {
                scored.push((u32::MAX, choice));
            } else if choice.value.starts_with(&self.typed) {
                scored.push((u32::MAX - 1, choice));
            } else if let Some(score) = pattern.score(Utf32Str::new(&words, &mut buffer), &mut matcher) {
                scored.push((score, choice));
            }
        }
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        scored.into_iter().map(|(_, choice)| choice).collect()
    }
}

fn load(topic: &Topic, session: &Session) -> LocalBoxFuture<'static, Result<Vec<Choice>>> {
    let (handle, overrides) = (session.project.handle.clone(), session.project.overrides.clone());
    let (topic, current) = (topic.clone(), session.conversation.clone());
    let load = async move {
        let mut choices = Vec::new();
        let mut add = |value, detail| choices.push(Choice { value, detail });
        match topic {
            Topic::Commands => {
                for (usage, what) in slash::menu(handle.slash_commands(&overrides).await?) {
                    add(format!("/{}", usage.split(' ').next().unwrap_or(&usage)), what);
                }
            }
            Topic::Files(typed) => {
                for path in handle.complete_path(&typed).await? {
                    add(protocol::mention(&path), String::new());
                }
            }
            Topic::Models => {
                for model in handle.models(&overrides).await?.models {
                    add(model.id, if model.current { "in use" } else { "" }.into());
                }
            }
            Topic::Conversations => {
                for saved in handle.conversations(MAX_CONVERSATIONS, true, &overrides).await? {
                    let parts = [
                        text::one_line(&saved.title, 50),
                        saved.details(),
                        if saved.id == current { "this one" } else { "" }.into(),
                    ];
                    add(
                        saved.id.to_string(),
                        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · "),
                    );
                }
            }
            Topic::Turns => {
                for turn in handle.view(&current).await?.turns.into_iter().rev() {
                    add(turn.turn.to_string(), turn.prompt);
                }
            }
            Topic::History => {}
        }
        Ok(choices)
    };
    load.boxed_local()
}
