//! `og lsp`. Every handler answers at once; whatever waits runs in a task of its own.

mod actions;
mod backend;
mod chat;
mod commands;
mod diagnostics;
mod documents;
mod ext;
mod findings;
mod peer;
mod pickers;
pub mod position;
mod presenter;
mod progress;
mod server;
mod stdio;
pub mod transcript;
mod transport;

use tower_lsp::LspService;

use self::backend::Backend;
use self::server::Server;
use crate::config::Overrides;

/// Serves stdio until `exit` or the end of input. Gives whether the end was an orderly one.
pub async fn serve(overrides: Overrides) -> bool {
    let builder = LspService::build(|client| Backend(Server::new(client, overrides)));
    let (service, socket) = ext::register(builder)
        .custom_method("window/workDoneProgress/cancel", Backend::cancel_progress)
        .custom_method("og/diagnostics", Backend::others_diagnostics)
        .finish();
    let server = service.inner().0.clone();
    let is_orderly = transport::run(service, socket).await;
    server.close().await;
    is_orderly
}
