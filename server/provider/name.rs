//! A model's id taken apart, so that one model is recognised however a provider spells it.

/// These only say how settled a model is.
const STAGES: [&str; 2] = ["latest", "preview"];

/// `claude-sonnet-4-5-20250929`, `anthropic/claude-sonnet-4.5` and
/// `us.anthropic.claude-sonnet-4-5-20250929-v1:0` all have the line `claude-sonnet` and the version 4.5.
#[derive(Debug, Default, PartialEq)]
pub struct Name {
    pub line: String,
    pub version: Vec<u8>,
    pub date: Option<u32>,
}

impl Name {
    pub fn parse(id: &str) -> Self {
        let id = id.to_lowercase();
        let mut id = id.rsplit('/').next().unwrap_or_default();
        // Bedrock puts a region and the maker first, and a revision last.
        while let Some((prefix, rest)) = id.split_once('.')
            && prefix.chars().all(|c| c.is_ascii_alphabetic())
        {
            id = rest;
        }
        if let Some((rest, revision)) = id.rsplit_once("-v")
            && revision.contains(':')
        {
            id = rest;
        }
        let mut name = Self::default();
        let mut words = Vec::new();
        for part in id.split(['-', '.']) {
            // The letter in v4 or k3 is only a prefix.
            let digits = part.strip_prefix(['v', 'k']).unwrap_or(part);
            match (digits.parse::<u8>(), digits.parse::<u32>()) {
                (_, Ok(_)) if name.date.is_some() => {}
                (Ok(number), _) if digits.len() < 3 => name.version.push(number),
                (_, Ok(date)) => name.date = Some(date),
                _ if STAGES.contains(&part) => {}
                _ => words.push(part),
            }
        }
        name.line = words.join("-");
        name
    }

    /// The first word, such as `claude`.
    pub fn family(&self) -> &str {
        self.line.split('-').next().unwrap_or_default()
    }

    pub fn is_same_model(&self, other: &Self) -> bool {
        self.line == other.line && self.version == other.version
    }
}
