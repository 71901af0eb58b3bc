//! The table of current models that is compiled into og. `scripts/update_models.py` writes it.

use super::model_info::{ModelInfo, Reasoning};
use super::name::Name;
use super::prices::{Prices, Rates};
use crate::config::{Effort, WireKind};

const TABLE: &str = include_str!("models.tsv");
/// These providers serve their own models, so their limits and prices are the models' usual ones.
const MAKERS: [&str; 8] = ["anthropic", "openai", "gemini", "deepseek", "xai", "moonshot", "zai", "mistral"];
/// A model this many major versions after the last known one may be like it in nothing.
const UNRELATED_VERSIONS: u8 = 3;

#[derive(Clone, Copy)]
struct Row {
    provider: &'static str,
    id: &'static str,
    /// The other columns, which are read only for a row that is used.
    rest: &'static str,
}

fn rows() -> impl Iterator<Item = Row> {
    TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (provider, line) = line.split_once('\t')?;
        let (id, rest) = line.split_once('\t')?;
        Some(Row { provider, id, rest })
    })
}

/// The ids of a provider's models.
pub fn ids(provider: &str) -> impl Iterator<Item = &'static str> {
    let provider = if provider == super::CHATGPT { "openai" } else { provider };
    rows().filter(move |row| row.provider == provider).map(|row| row.id)
}

/// What the table says of a model, or else of its nearest older relative. `provider` is where it is served.
pub fn look_up(provider: Option<&str>, id: &str) -> ModelInfo {
    if let Some(row) = rows().find(|row| Some(row.provider) == provider && row.id == id) {
        return row.info();
    }
    let name = Name::parse(id);
    let family = rows().filter(|row| row.id.contains(name.family())).map(|row| (row, Name::parse(row.id)));
    let family: Vec<_> = family.filter(|(_, other)| other.family() == name.family()).collect();

    let same = family.iter().filter(|(_, other)| other.is_same_model(&name));
    let closest = same.min_by_key(|(row, other)| {
        (Some(row.provider) != provider, !row.is_makers(), other.date != name.date)
    });
    if let Some((row, _)) = closest {
        let info = row.info();
        return match provider {
            Some(provider) if provider == row.provider => info,
            // A reseller has prices of its own.
            Some(_) if row.is_makers() => ModelInfo { wire: None, prices: None, ..info },
            None if row.is_makers() => ModelInfo { wire: None, ..info },
            _ => habits(info),
        };
    }
    let is_older = |other: &Name| match (other.version.first(), name.version.first()) {
        (Some(old), Some(new)) => other.version <= name.version && new - old < UNRELATED_VERSIONS,
        _ => false,
    };
    let relatives = family.iter().filter(|(row, other)| row.is_makers() && is_older(other));
    match relatives.max_by_key(|(_, other)| (other.line == name.line, &other.version)) {
        Some((row, other)) if other.line == name.line => ModelInfo { wire: None, prices: None, ..row.info() },
        Some((row, _)) => ModelInfo { prefers_patches: row.info().prefers_patches, ..ModelInfo::default() },
        None => ModelInfo::default(),
    }
}

/// What holds for a model wherever it is served.
fn habits(info: ModelInfo) -> ModelInfo {
    let ModelInfo { reasoning, prefers_patches, needs_reasoning_back, .. } = info;
    ModelInfo { reasoning, prefers_patches, needs_reasoning_back, ..ModelInfo::default() }
}

impl Row {
    fn is_makers(&self) -> bool {
        MAKERS.contains(&self.provider)
    }

    fn info(&self) -> ModelInfo {
        let columns: Vec<_> = self.rest.split('\t').collect();
        let [wire, window, max_output, reasoning, efforts, traits, prices, long_prompt_prices] = columns[..]
        else {
            return ModelInfo::default();
        };
        let long_prompt = long_prompt_prices
            .split_once(',')
            .and_then(|(tokens, rates)| Some((tokens.parse().ok()?, parse_rates(rates)?)));
        ModelInfo {
            id: self.id.to_owned(),
            wire: WireKind::NAMES.iter().find(|(name, _)| *name == wire).map(|(_, kind)| *kind),
            window: window.parse().ok(),
            max_output: max_output.parse().ok(),
            has_vision: Some(traits.contains("vision")),
            reasoning: Some(match reasoning {
                "budget" => Reasoning::Budget,
                "effort" => Reasoning::Effort,
                "adaptive" => Reasoning::Adaptive,
                _ => Reasoning::None,
            }),
            efforts: Effort::ALL.into_iter().filter(|effort| efforts.contains(effort.name())).collect(),
            prefers_patches: traits.contains("patches"),
            needs_reasoning_back: traits.contains("replay"),
            prices: parse_rates(prices).map(|usual| Prices { usual, long_prompt }),
            ..ModelInfo::default()
        }
    }
}

fn parse_rates(column: &str) -> Option<Rates> {
    let numbers: Vec<f64> = column.split(',').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [input, output, cached, cache_write] = numbers[..] else { return None };
    Some(Rates { input, output, cached, cache_write })
}

#[test]
fn every_row_is_whole() {
    assert_eq!(rows().count(), TABLE.lines().filter(|line| !line.starts_with('#')).count());
    for row in rows() {
        let info = row.info();
        assert!(info.wire.is_some() && info.window > Some(0) && info.max_output > Some(0), "{}", row.id);
    }
}
