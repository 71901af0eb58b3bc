//! Completion at the cursor. It belongs to no conversation, and only its cost is logged.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::config::Config;
use crate::protocol::CompletionPlace;
use crate::provider::{Gap, Meter, Model};
use crate::services::Services;
use crate::text::{self, endings, keys};
use crate::workspace::Snapshot;

const BYTES_BEFORE: usize = 6000;
const BYTES_AFTER: usize = 2000;
/// Definitions are looked up for the names in this much text before the cursor.
const NEARBY_BYTES: usize = 1500;

pub async fn complete(
    place: CompletionPlace,
    config: Config,
    services: &Arc<Services>,
    snapshot: Snapshot,
) -> Result<String> {
    // Some editors ask at each keystroke by themselves, which must not cost the user anything unawares.
    if place.is_automatic && config.completion_model.is_none() {
        return Ok(String::new());
    }
    let shared = Arc::clone(services);
    let gap = tokio::task::spawn_blocking(move || gap_at(&place, &shared, &snapshot)).await??;
    let model = model(config, services).await?;
    let mut bill = Bill { meter: Meter::default(), model: &model, services };
    let text = model.fill_in(&gap, &mut |delta| bill.meter.hear(&delta)).await;
    if let Some(usage) = bill.meter.take_if_answered() {
        services.completion_costs.add(&model, usage);
    }
    let text = endings::to_lf(&text?);
    Ok(without_repeated_brackets(without_overlap(&text, &gap.after), &gap.after).to_owned())
}

/// The next keystroke drops a completion that is under way, which has its cost all the same.
struct Bill<'a> {
    meter: Meter,
    model: &'a Model,
    services: &'a Services,
}

impl Drop for Bill<'_> {
    fn drop(&mut self) {
        if let Some(usage) = self.meter.take() {
            self.services.completion_costs.add(self.model, usage);
        }
    }
}

fn gap_at(place: &CompletionPlace, services: &Services, snapshot: &Snapshot) -> Result<Gap> {
    let path = &place.path;
    let whole = snapshot.buffer(path).context("the file is not open.")?.now().rope.to_string();
    ensure!(
        !snapshot.is_secret(path, &whole) && !keys::has_key(&whole),
        "{path} holds secrets, so it is not sent to the model."
    );
    let (before, after) = whole.split_at_checked(place.offset).context("the file has changed. Ask again.")?;
    let tail = |bytes: usize| &before[before.ceil_char_boundary(before.len().saturating_sub(bytes))..];
    if !services.index.is_complete() {
        services.index.refresh();
    }
    Ok(Gap {
        path: path.to_string(),
        before: endings::to_lf(tail(BYTES_BEFORE)),
        after: endings::to_lf(text::head(after, BYTES_AFTER)),
        related: services.index.signatures_for(tail(NEARBY_BYTES), path),
    })
}

async fn model(mut config: Config, services: &Services) -> Result<Arc<Model>> {
    config.model = config.completion_model.clone().or(config.model);
    config.reasoning = None;
    if let Some((known, model)) = &*services.completion_model.lock()
        && *known == config
    {
        return Ok(Arc::clone(model));
    }
    let model = Arc::new(Model::connect(&config, &services.plugins, "completion").await?);
    *services.completion_model.lock() = Some((config, Arc::clone(&model)));
    Ok(model)
}

/// A model may go on into the lines that follow the cursor.
fn without_overlap<'a>(completion: &'a str, after: &str) -> &'a str {
    let completion = completion.trim_end();
    let next_lines = completion.match_indices('\n').map(|(at, _)| at);
    let is_repeat = |at: &usize| {
        let rest = &completion[*at..];
        rest.chars().any(char::is_alphanumeric) && after.trim_start().starts_with(rest.trim_start())
    };
    next_lines.into_iter().find(is_repeat).map_or(completion, |at| completion[..at].trim_end())
}

/// A model may close the brackets that the rest of the cursor's line already closes.
fn without_repeated_brackets<'a>(completion: &'a str, after: &str) -> &'a str {
    let rest_of_line = after.lines().next().unwrap_or_default().trim();
    let closes_more =
        completion.matches([')', ']', '}']).count() > completion.matches(['(', '[', '{']).count();
    completion.strip_suffix(rest_of_line).filter(|_| closes_more).unwrap_or(completion)
}
