//! `og lsp`. It translates between an editor and the projects of that editor's folders.
//!
//! From the bottom up: a [`client::Client`] is the editor and its documents. A [`folder::Folder`] is
//! one project as that editor shows it. The feature modules are functions of a folder.
//! [`folders::Folders`] picks the folder for each message, and [`backend`] dispatches.

mod actions;
mod backend;
mod client;
mod commands;
mod completion;
mod conversation_file;
mod cursor;
mod diagnostics;
mod documents;
mod editor_requests;
mod findings;
mod folder;
mod folders;
mod og_requests;
mod og_types;
mod outbox;
mod pickers;
pub mod position;
mod presenter;
mod progress;
mod screen;
mod stdio;
pub mod transcript;
mod transport;

use std::sync::Arc;

use tower_lsp::LspService;

use self::backend::Backend;
use self::client::Client;
use self::folders::Folders;
use crate::config::Overrides;

/// Serves stdio until `exit` or the end of input. Gives whether the end was an orderly one.
pub async fn serve(overrides: Overrides) -> bool {
    let builder = LspService::build(|client| Backend(Arc::new(Folders::new(Client::new(client), overrides))));
    let (service, socket) = backend::register_extensions(builder).finish();
    let folders = Arc::clone(&service.inner().0);
    let is_orderly = transport::run(service, socket).await;
    folders.close().await;
    is_orderly
}
