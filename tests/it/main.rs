//! The real binary, against a scripted model, a scripted editor and real editors.

#[path = "../scripted_model/server.rs"]
mod server;
#[path = "../scripted_model/wires/mod.rs"]
mod wires;

mod support;

mod accounts;
mod cli;
mod conformance;
mod context;
mod conversation_file;
mod editing;
mod extensions;
mod go_og;
mod interleaving;
mod layers;
mod lsp_protocol;
mod network;
mod plugins;
mod providers;
mod real_editors;
mod real_servers;
mod repl;
mod repo_map;
mod review;
mod searching;
mod secrets;
mod sessions;
mod setup;
mod shell;
mod small_models;
mod streams;
mod turns;
