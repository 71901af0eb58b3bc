//! The real binary, against a scripted model, a scripted editor and real editors.

#[path = "../scripted_model/server.rs"]
mod server;
#[path = "../scripted_model/wires/mod.rs"]
mod wires;

mod support;

mod accounts;
#[cfg(feature = "acp")]
mod acp;
#[cfg(feature = "acp")]
mod acp_sessions;
mod arguments;
#[cfg(unix)]
mod attach;
mod chatgpt;
mod claude_code;
mod cli;
mod completion;
mod conformance;
mod context;
mod conversation_file;
mod conversations;
mod costs;
#[cfg(unix)]
mod drafts;
mod editing;
mod extensions;
#[cfg(feature = "web")]
mod fetch;
mod file_view;
mod go_og;
mod helix_keys;
mod images;
#[cfg(target_os = "linux")]
mod install;
mod interleaving;
mod kills;
mod layers;
mod leaks;
mod ledger;
mod limits;
mod login;
mod losses;
mod lsp_protocol;
#[cfg(feature = "mcp")]
mod mcp;
mod mishaps;
mod network;
mod outside;
mod patches;
mod plan_mode;
mod plugins;
#[cfg(unix)]
mod project_model;
mod providers;
mod quick_edit;
mod real_editors;
mod real_servers;
mod repl;
mod repl_screen;
mod repo_map;
mod results;
mod review;
mod rewind;
mod rules;
#[cfg(target_os = "linux")]
mod sandbox;
mod saved_files;
mod searching;
mod secrets;
mod sessions;
mod setup;
mod shell;
mod side_by_side;
mod small_models;
mod streams;
mod subagents;
mod system_prompt;
mod take_backs;
mod tool_inputs;
mod toolchains;
mod transcript;
mod turns;
mod undo_commands;
#[cfg(target_os = "linux")]
mod undo_property;
mod undo_redo;
mod vendors;
