//! `og setup`.

use std::io::{self, IsTerminal};

use anyhow::Result;

use super::{Exit, ask, out};
use crate::config::Dirs;
use crate::setup::{self, Editor, Plan, helix_keys};
use crate::text;

pub async fn run(editor: Editor, print_only: bool, wants_keys: bool) -> Result<Exit> {
    let dirs = Dirs::find()?;
    let plan = setup::plan(editor, &dirs)?;
    if print_only {
        out::status(&format!("This is for {}:", plan.path.display()));
        out::data(&plan.text)?;
        return Ok(Exit::Done);
    }
    write(&plan)?;
    if matches!(editor, Editor::Helix) && (wants_keys || agrees_to_keys().await?) {
        let (plan, taken) = helix_keys::plan(&dirs)?;
        write(&plan)?;
        if !taken.is_empty() {
            out::print(&format!("These stay as you have set them: {}.\n", text::list(taken)))?;
        }
    }
    Ok(Exit::Done)
}

fn write(plan: &Plan) -> Result<()> {
    let outcome = if plan.write()? { "Added og to" } else { "og is already in" };
    Ok(out::print(&format!("{outcome} {}.\n{}\n", plan.path.display(), plan.advice.trim_end()))?)
}

async fn agrees_to_keys() -> Result<bool> {
    out::print(&format!("\nThese lines for config.toml are worth adding:\n\n{}\n", helix_keys::SUGGESTED))?;
    if !io::stdin().is_terminal() {
        out::print("`og setup helix --keys` adds them.\n")?;
        return Ok(false);
    }
    let answer = ask::line("Add them? Keys that you have bound yourself stay. [y]es, [n]o: ").await?;
    Ok(answer.is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
}
