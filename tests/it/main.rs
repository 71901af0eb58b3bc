//! The real binary, against a scripted model, a scripted editor and real editors.

#[path = "../scripted_model/server.rs"]
mod server;
#[path = "../scripted_model/wires/mod.rs"]
mod wires;

mod support;

mod cli;
mod conversation_file;
mod editing;
mod interleaving;
mod layers;
mod lsp_protocol;
mod real_editors;
mod review;
mod searching;
mod sessions;
mod shell;
mod turns;
mod conformance;
mod context;
mod providers;
mod real_servers;
mod small_models;
mod streams;
mod network;
mod accounts;
mod setup;
