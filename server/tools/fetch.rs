use anyhow::Result;

use super::arguments::{Parameter, Type, optional, required};
use super::{Arguments, Plan, Tool, ToolContext};
use crate::web;

pub struct Fetch;

impl Tool for Fetch {
    fn name(&self) -> &str {
        "fetch"
    }

    fn description(&self) -> &str {
        "Read a web page as Markdown, once the user approves its host."
    }

    fn parameters(&self) -> &[Parameter] {
        const { &[required("url", ""), optional("offset", Type::Integer, "To read on")] }
    }

    fn plan(&self, arguments: &Arguments, _: &ToolContext) -> Result<Plan> {
        Ok(Plan::Fetch {
            url: web::parse_url(arguments.string("url"))?,
            offset: arguments.number("offset").unwrap_or(0),
        })
    }
}
