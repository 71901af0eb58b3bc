//! The model to use when the user has named none.

use super::endpoint::{Endpoint, Family};
use super::model_info::ModelInfo;
use super::name::Name;
use super::{Error, Kind, table};

/// The lines of models that code well at a fair price, the best first. The newest of a line is used,
/// since a fixed name would go stale.
const FAVOURITES: [&str; 14] = [
    "claude-sonnet",
    "gpt-sol",
    "gemini-carbon",
    "gemini-neon",
    "gemini-pro",
    "gemini-flash",
    "gpt",
    "claude-opus",
    "kimi-pro",
    "deepseek-pro",
    "mistral-medium",
    "grok",
    "kimi",
    "glm",
];
/// Some lists have names alone, so only these can tell a model that does not chat.
const NOT_FOR_CHAT: [&str; 17] = [
    "whisper",
    "tts",
    "speech",
    "audio",
    "voxtral",
    "realtime",
    "transcribe",
    "dall-e",
    "image",
    "sora",
    "veo-",
    "moderation",
    "rerank",
    "guard",
    "ocr",
    "babbage",
    "davinci",
];
/// How many of a local server's models are asked whether they take tools.
const MAX_ASKED: usize = 8;

impl Endpoint {
    pub async fn default_model(&self) -> Result<String, Error> {
        let mut models = self.known_models().await;
        // Some keys may not list models. If the key is wrong, the first request says so.
        if models.is_empty() {
            let ids = self.provider.into_iter().flat_map(table::ids);
            models.extend(ids.map(|id| ModelInfo { id: id.to_owned(), ..ModelInfo::default() }));
            // Current models refuse a call by their bare id.
            #[cfg(feature = "bedrock")]
            if let super::auth::Auth::Bedrock(bedrock) = &self.auth {
                models.retain(|model| model.id.starts_with(bedrock.profile_prefix()));
            }
        }
        if models.is_empty() {
            models = self.models().await?;
        }
        models.retain(|model| may_be_picked(&model.id));
        if let Some(favourite) = self.favourite(&models) {
            return Ok(favourite.id.clone());
        }
        for model in models.iter().take(MAX_ASKED) {
            if !self.model_info(&model.id).await.lacks_tools {
                return Ok(model.id.clone());
            }
        }
        let none = format!(
            "{} lists no model that og can use. Load one there, or name one with --model.",
            self.label()
        );
        Ok(models.first().ok_or(Error::new(Kind::NoSuchModel, none))?.id.clone())
    }

    /// The newest Flash model but `spent`. Those are the ones that Gemini's free tier has.
    pub async fn other_flash_model(&self, spent: &str) -> Option<String> {
        let mut models = self.known_models().await;
        models.retain(|model| model.id != spent && Name::parse(&model.id).line == "gemini-flash");
        self.favourite(&models).map(|model| model.id.clone())
    }

    fn favourite<'a>(&self, models: &'a [ModelInfo]) -> Option<&'a ModelInfo> {
        if matches!(self.family, Family::Ollama | Family::Llama | Family::Plugin) {
            return None;
        }
        let current: Vec<_> = self.provider.into_iter().flat_map(table::ids).collect();
        // Of equals, the first that the server lists is taken.
        let named: Vec<_> = models
            .iter()
            .rev()
            .filter(|model| !model.lacks_tools)
            .map(|model| (model, Name::parse(&model.id)))
            .collect();
        for line in FAVOURITES {
            let of_line = named.iter().filter(|(_, name)| name.line == line);
            let newest = of_line.max_by_key(|(model, name)| {
                (&name.version, current.contains(&model.id.as_str()), name.date.unwrap_or(u32::MAX))
            });
            if let Some((model, _)) = newest {
                return Some(model);
            }
        }
        None
    }
}

fn may_be_picked(id: &str) -> bool {
    let id = id.to_lowercase();
    !NOT_FOR_CHAT.iter().any(|word| id.contains(word)) && !is_for_zens_own_client(&id)
}

/// OpenCode Zen refuses its free models to any other client.
pub fn is_for_zens_own_client(id: &str) -> bool {
    id == "big-pickle" || id.ends_with("-free")
}
