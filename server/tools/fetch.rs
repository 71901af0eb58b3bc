use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, Tool, ToolContext};
use crate::web;

#[derive(Deserialize, JsonSchema)]
pub struct Fetch {
    url: String,
    /// To read on
    #[serde(default)]
    offset: usize,
}

impl Tool for Fetch {
    const NAME: &str = "fetch";
    const DESCRIPTION: &str = "Read a web page as Markdown, once the user approves its host.";

    fn plan(&self, _: &ToolContext) -> Result<Plan> {
        Ok(Plan::Fetch { url: web::parse_url(&self.url)?, offset: self.offset })
    }
}
