//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::config::{Approve, Overrides};
use crate::{protocol, setup};

pub const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 interrupted, 3 usage, 4 a check does not pass.";

#[derive(Debug, Parser)]
#[command(version, about, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Subcommands>,

    #[command(flatten)]
    pub turn: TurnArgs,

    /// The model, as ID or PROVIDER/ID
    #[arg(long, global = true, value_name = "ID")]
    pub model: Option<String>,

    /// What goes ahead unasked [default: draft, or none with -p or a pipe]
    #[arg(long, global = true, value_name = "WHAT", ignore_case = true)]
    pub approve: Option<Approve>,

    /// The only tools to offer, such as read,glob,grep
    #[arg(long, global = true, value_name = "LIST", value_delimiter = ',')]
    pub tools: Option<Vec<String>>,

    /// Log config, instructions, steps and token use on stderr
    #[arg(short, long, global = true)]
    pub verbose: bool,

    /// Log HTTP requests, stream chunks and the whole config too
    #[arg(short, long, global = true)]
    pub debug: bool,
}

#[derive(Debug, Args)]
pub struct TurnArgs {
    /// Run one turn. With no TEXT, or with -, the prompt is stdin
    #[arg(short, long, value_name = "TEXT", num_args = 0..=1, default_missing_value = "-")]
    pub prompt: Option<String>,

    /// After -p TEXT: add stdin to the prompt
    #[arg(value_name = "-", value_parser = dash, requires = "prompt")]
    pub stdin: Vec<Dash>,

    /// Attach an image to the first prompt. It may be repeated
    #[arg(long = "image", value_name = "PATH")]
    pub images: Vec<PathBuf>,

    /// A command that must pass on the result. It may be repeated, and implies --approve draft
    #[arg(long = "check", value_name = "COMMAND", value_parser = command)]
    pub checks: Vec<String>,

    /// Try each task up to N times in drafts, and offer the best by the checks. It implies --approve draft
    #[arg(long, value_name = "N", value_parser = protocol::attempt_count, conflicts_with = "plan")]
    pub attempts: Option<usize>,

    /// Allow what this rule names, for this run. It may be repeated
    #[arg(long, value_name = "RULE", value_parser = command)]
    pub allow: Vec<String>,

    /// With -p: print only one JSON value, which fits the JSON Schema in this file
    #[arg(long, value_name = "FILE", requires = "prompt", conflicts_with_all = ["diff", "json", "quick"])]
    pub output_schema: Option<PathBuf>,

    /// Continue this project's last conversation
    #[arg(short, long = "continue", conflicts_with = "resume")]
    pub continue_last: bool,

    /// Continue the conversation with this id
    #[arg(long, global = true, value_name = "ID")]
    pub resume: Option<String>,

    /// Begin in plan mode, in which the model changes nothing
    #[arg(long, conflicts_with_all = ["diff", "quick"])]
    pub plan: bool,

    /// With -p: rewrite one definition, with one request and no tools
    #[arg(long, requires = "prompt")]
    pub quick: bool,

    /// Work in the editor that has this project open, with its unsaved text
    #[arg(long, conflicts_with = "standalone")]
    pub attach: bool,

    /// Do not join an editor that has this project open
    #[arg(long)]
    pub standalone: bool,

    /// With -p: change nothing, and print the edits as a patch
    #[arg(long, requires = "prompt", conflicts_with = "json")]
    pub diff: bool,

    /// With -p: print one JSON event a line
    #[arg(long, requires = "prompt")]
    pub json: bool,
}

/// Joins `-p` to a prompt that starts with a dash, such as a list's first item, which would pass for a flag.
pub fn with_prompt_joined(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut joined: Vec<OsString> = Vec::new();
    let mut arguments = arguments.peekable();
    while let Some(argument) = arguments.next() {
        let flag = argument.to_string_lossy().into_owned();
        let ends_in_p = flag.strip_prefix('-').and_then(|letters| letters.strip_suffix('p'));
        let is_prompt_flag =
            flag == "--prompt" || ends_in_p.is_some_and(|others| others.chars().all(|c| "cdv".contains(c)));
        joined.push(argument);
        if !is_prompt_flag {
            continue;
        }
        let is_forced = arguments.next_if(|next| next == "--").is_some();
        if let Some(prompt) = arguments.next_if(|next| is_forced || is_dashed_text(&next.to_string_lossy()))
            && let Some(flag) = joined.last_mut()
        {
            flag.push("=");
            flag.push(prompt);
        }
    }
    joined
}

fn is_dashed_text(argument: &str) -> bool {
    let (name, _) = argument.split_once('=').unwrap_or((argument, ""));
    let name = name.strip_prefix("--").or(name.strip_prefix('-'));
    let is_flag = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    name.is_some_and(|name| !name.is_empty() && !is_flag(name))
}

#[derive(Clone, Copy, Debug)]
pub struct Dash;

fn dash(argument: &str) -> Result<Dash, &'static str> {
    (argument == "-").then_some(Dash).ok_or("it is not a command. For a prompt, put it in quotes after -p.")
}

fn command(argument: &str) -> Result<String, &'static str> {
    if argument.trim().is_empty() {
        Err("it is empty. Give a command, such as \"make test\".")
    } else {
        Ok(argument.to_owned())
    }
}

#[derive(Debug, Subcommand)]
pub enum Subcommands {
    /// Serve an editor over the Language Server Protocol, on stdio
    Lsp {
        /// Accepted for clients that pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Serve an editor over the Agent Client Protocol, on stdio
    #[cfg(feature = "acp")]
    Acp {
        /// Sign in at the terminal instead, as the editor may ask for
        #[arg(long)]
        login: bool,
    },
    /// Print the repo map
    Map {
        /// Rank for this prompt, in place of the overview
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        query: Option<String>,

        /// The token budget
        #[arg(long, value_name = "N", default_value_t = protocol::DEFAULT_MAP_TOKENS)]
        tokens: usize,

        #[arg(long)]
        json: bool,
    },
    /// List the models on offer, with whether each can use tools
    Models {
        /// Test the current model's use of tools, with one tiny request
        #[arg(long)]
        check: bool,
    },
    /// Store a provider's key, or sign in to ChatGPT, Copilot or an MCP server
    Login {
        /// A provider, such as anthropic, or an MCP server. Without it, og asks
        name: Option<String>,
    },
    /// Remove what `og login` stored
    Logout { name: String },
    /// Add og to an editor's config
    Setup {
        #[arg(ignore_case = true)]
        editor: setup::Editor,

        /// Show the config, and write nothing
        #[arg(long)]
        print: bool,

        /// For Helix: add og's keys to its config.toml too, without asking
        #[arg(long, conflicts_with = "print")]
        keys: bool,
    },
    /// Check the config, the model and the editors
    Doctor,
    /// List this project's conversations, the latest first
    Sessions,
    /// List the last conversation's changes, or show batch N as a patch
    Changes {
        #[arg(value_name = "N")]
        number: Option<usize>,
    },
    /// Take back the changes of the last conversation's last turn, or batch N
    Undo {
        #[arg(value_name = "N")]
        number: Option<usize>,
    },
    /// Bring back what the last conversation's last undo or revert took away
    Redo,
    /// List the plugins, and what each offers
    Plugins,
    /// Let this project's settings and hooks do anything, until they change
    Trust,
    /// Print completions for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the manual page, as roff
    Man,
}

/// What og runs in a process of its own, after [`crate::child::INTERNAL`]. It is no public surface.
#[derive(Debug, Parser)]
pub enum Internal {
    #[cfg(unix)]
    Supervise {
        parent: u32,
        /// The namespaces to run it in.
        #[arg(long)]
        join: Option<String>,
        /// It runs in a copied draft.
        #[arg(long)]
        guard: bool,
        #[arg(last = true)]
        program: Vec<OsString>,
    },
    #[cfg(target_os = "linux")]
    Confine {
        terms: String,
        #[arg(last = true)]
        program: Vec<OsString>,
    },
    #[cfg(target_os = "linux")]
    HoldNetwork,
    #[cfg(target_os = "linux")]
    HoldDraft,
    /// Leads connections from the user's loopback to this address in the network of that process.
    #[cfg(target_os = "linux")]
    Forward { process: u32, target: std::net::SocketAddr },
    /// Tries what a draft must not allow.
    Trial { terms: String },
    #[cfg(feature = "web")]
    Markdown,
}

impl Cli {
    pub fn overrides(&self) -> Overrides {
        let tools = self.tools.as_ref().map(|tools| {
            tools.iter().map(|tool| tool.trim().to_lowercase()).filter(|tool| !tool.is_empty()).collect()
        });
        Overrides {
            model: self.model.clone().filter(|model| !model.is_empty()),
            approve: self.approve,
            tools,
            checks: self.turn.checks.clone(),
            attempts: self.turn.attempts,
            allow: self.turn.allow.clone(),
            ..Overrides::default()
        }
    }
}
