//! `og login`: the questions, and the wait for a browser.

use std::io::{self, IsTerminal, Read};
use std::process::Stdio;

use anyhow::{Context, Result, bail};

use super::{Exit, ask, out};
use crate::config::{Config, Login, Overrides, dirs};
use crate::setup::login::{self, Account, ChatGptSignIn, DeviceFlow, OTHER_SERVER, USAGE_PAGE, VENDORS};

const MAX_KEY_BYTES: u64 = 16 << 10;

pub async fn run(name: Option<&str>, overrides: &Overrides) -> Result<Exit> {
    let config = Config::load(&std::env::current_dir()?, overrides)?;
    let is_done = match name {
        Some(name) => sign_in(name, &config).await?,
        None if io::stdin().is_terminal() => guide(&config).await?,
        None => bail!("say what to sign in to, as in `og login anthropic`. The key is then read from stdin."),
    };
    Ok(if is_done { Exit::Done } else { Exit::Interrupted })
}

pub async fn log_out(name: &str, overrides: &Overrides) -> Result<Exit> {
    let warning = login::remove(&Config::load(&std::env::current_dir()?, overrides)?, name).await?;
    out::print(&format!("Removed the login for {name}.\n"))?;
    if let Some(warning) = warning {
        out::print(&format!("{warning}\n"))?;
    }
    Ok(Exit::Done)
}

/// Has the user pick a provider and sign in to it. Gives false if they leave it.
pub async fn guide(config: &Config) -> Result<bool> {
    let mut choices: Vec<_> = VENDORS.iter().map(|vendor| (vendor.name, vendor.title)).collect();
    choices.push((OTHER_SERVER, "Another server, by its address"));
    out::print("Where should og get its model?\n")?;
    for (number, (_, title)) in (1..).zip(&choices) {
        out::print(&format!("{number:4}  {title}\n"))?;
    }
    out::print("For a local model, start Ollama, llama-server or LM Studio, and og finds it.\n")?;
    loop {
        let Some(answer) = ask::line("Number or name, or Enter to skip: ").await? else { return Ok(false) };
        let by_number =
            answer.trim().parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
        let name = by_number.map_or(answer.trim(), |(name, _)| name);
        if name.is_empty() {
            return Ok(false);
        }
        match sign_in(name, config).await {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) => _ = super::fail(&error),
        }
    }
}

async fn sign_in(name: &str, config: &Config) -> Result<bool> {
    let (provider, login) = match Account::named(name, config)? {
        Account::Vendor(vendor) => {
            if io::stdin().is_terminal() {
                out::print(&format!("You can make a key at {}\n", vendor.key_page))?;
            }
            let Some(key) = read_key(&format!("Key for {}: ", vendor.title)).await? else { return Ok(false) };
            let key = login::clean_key(&key)?.context("no key was given, so nothing was stored.")?;
            (vendor.name.to_owned(), Login { key: Some(key), url: None })
        }
        Account::Server { name, url } => {
            let url = match url {
                Some(url) => Some(url),
                None => ask::line("Its address, such as http://localhost:8000/v1: ").await?,
            };
            let Some(url) = url.filter(|url| !url.trim().is_empty()) else { return Ok(false) };
            let Some(key) = read_key("Its key, or Enter for none: ").await? else { return Ok(false) };
            (name, Login { key: login::clean_key(&key)?, url: Some(url.trim().to_owned()) })
        }
        Account::ChatGpt => return sign_in_to_chatgpt(config).await.map(|()| true),
        Account::Copilot => {
            let Some(token) = copilot_token(config).await? else { return Ok(false) };
            ("copilot".to_owned(), Login { key: Some(token), url: None })
        }
        #[cfg(feature = "mcp")]
        Account::Mcp(server) => {
            let cannot = || format!("cannot sign in to the MCP server {name}");
            let sign_in = login::SignIn::begin(&server, config).await.with_context(cannot)?;
            out::print(&format!("Sign in at {}\n", sign_in.page))?;
            open_browser(&sign_in.page, config);
            sign_in.finish().await.with_context(cannot)?;
            out::print(&format!("Signed in to the MCP server {name}.\n"))?;
            return Ok(true);
        }
    };
    // A script may be setting up a machine that is not online yet.
    let is_typed = io::stdin().is_terminal();
    let model = if is_typed { login::verify(config, &provider, &login).await? } else { None };
    for line in login::store(config, &provider, login)? {
        out::print(&format!("{line}\n"))?;
    }
    match model {
        Some(model) => out::print(&format!("Its usual model is {model}.\n"))?,
        None if is_typed => out::print("It listed no models just now, so the login is not checked.\n")?,
        None => {}
    }
    Ok(true)
}

async fn copilot_token(config: &Config) -> Result<Option<String>> {
    if let Some(flow) = DeviceFlow::begin(config).await? {
        out::print(&format!("Open {} and enter the code {}\n", flow.page, flow.user_code))?;
        open_browser(&flow.page, config);
        return flow.finish().await.map(Some);
    }
    out::print(
        "Make a fine-grained token with the permission \"Copilot Requests\" at https://github.com/settings/personal-access-tokens/new\n",
    )?;
    let Some(token) = read_key("Token: ").await? else { return Ok(None) };
    let none = "no token was given, so nothing was stored. To sign in with a code, set OG_COPILOT_CLIENT_ID.";
    login::clean_key(&token)?.context(none).map(Some)
}

async fn sign_in_to_chatgpt(config: &Config) -> Result<()> {
    let sign_in = ChatGptSignIn::begin(config).await?;
    out::print(&format!("Continue with ChatGPT at {}\n", sign_in.page))?;
    out::print(
        "A browser on another machine ends at a page that does not load. Paste that page's address here.\n",
    )?;
    open_browser(&sign_in.page, config);
    let pasted = async {
        while let Ok(Some(line)) = ask::optional_line().await {
            match sign_in.callback(&line) {
                Some(callback) => return Some(callback),
                None => out::print(
                    "That is not this sign-in's answer. Paste the whole address, from http://127.0.0.1 on.\n",
                )
                .ok()?,
            }
        }
        None
    };
    let callback = tokio::select! {
        callback = sign_in.wait_for_browser() => callback?,
        Some(callback) = pasted => callback,
    };
    let (account, email) = sign_in.finish(callback).await?;
    for line in login::store_chatgpt(config, account)? {
        out::print(&format!("{line}\n"))?;
    }
    out::print(&format!("og uses the ChatGPT plan of {email}. See and limit its share at {USAGE_PAGE}\n"))?;
    Ok(())
}

async fn read_key(question: &str) -> Result<Option<String>> {
    if io::stdin().is_terminal() {
        return ask::secret(question).await;
    }
    let mut piped = Vec::new();
    io::stdin().take(MAX_KEY_BYTES).read_to_end(&mut piped)?;
    Ok(Some(String::from_utf8_lossy(&piped).into_owned()))
}

/// The address is on the screen too, so a failure needs no word.
pub fn open_browser(page: &str, config: &Config) {
    let usual = if cfg!(target_os = "macos") {
        "open"
    } else if cfg!(windows) {
        "explorer"
    } else {
        "xdg-open"
    };
    let browser = match config.environment.get("BROWSER") {
        Some(browser) => Some(browser.into()),
        None if io::stdin().is_terminal() => dirs::trusted_program(usual, &config.root),
        None => None,
    };
    if let Some(browser) = browser
        && (page.starts_with("https://") || page.starts_with("http://"))
    {
        let mut command = tokio::process::Command::new(browser);
        command.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
    }
}
