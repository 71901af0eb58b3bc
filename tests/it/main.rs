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
mod cli;
mod conformance;
mod context;
mod conversation_file;
mod conversations;
#[cfg(target_os = "linux")]
mod drafts;
mod editing;
mod extensions;
#[cfg(feature = "web")]
mod fetch;
mod file_view;
mod go_og;
mod interleaving;
mod kills;
mod layers;
mod ledger;
mod limits;
mod lsp_protocol;
#[cfg(feature = "mcp")]
mod mcp;
mod mishaps;
mod network;
mod plugins;
mod project_model;
mod providers;
mod real_editors;
mod real_servers;
mod repl;
mod repo_map;
mod review;
mod rules;
#[cfg(target_os = "linux")]
mod sandbox;
mod saved_files;
mod searching;
mod secrets;
mod sessions;
mod setup;
mod shell;
mod small_models;
mod streams;
mod turns;
mod undo_commands;
#[cfg(target_os = "linux")]
mod undo_property;
mod undo_redo;
