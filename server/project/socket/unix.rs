//! Both ends of the socket, on systems that have one.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::Owner;
use crate::config::{Dirs, dirs};
use crate::project::link::{Link, respond};
use crate::project::{Input, ProjectHandle, Responder, Updates};
use crate::protocol::{ConversationId, EditorCapabilities, Reply, Request, Update};
use crate::text;

/// The messages are og's own types, which any release may change.
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// An editor that has been stopped, as by Ctrl+Z, does not answer.
const GREETING_LIMIT: Duration = Duration::from_secs(2);
const SILENT: &str = "your editor's og does not answer. If the editor is stopped, bring it back.";
/// A reply may take long, so only the silence after a ping shows that the editor is stopped.
const PING_PAUSE: Duration = Duration::from_secs(1);
const PONG_LIMIT: Duration = Duration::from_secs(5);
const CLAIM_LIMIT: Duration = Duration::from_secs(5);

/// Its form never changes, so that any two versions can tell that they differ.
#[derive(Serialize, Deserialize)]
struct Greeting {
    og: String,
}

#[derive(Serialize, Deserialize)]
enum ToProject {
    Request(u64, Box<Request>),
    Ping,
}

#[derive(Serialize, Deserialize)]
enum ToClient {
    Reply(u64, Result<Reply, String>),
    Update(Update),
    Pong,
}

/// The socket goes when this is dropped. Terminals that are attached stay until the project ends.
pub struct Listener {
    path: PathBuf,
    accepting: JoinHandle<()>,
}

struct Connection {
    lines: Lines<BufReader<OwnedReadHalf>>,
    writer: OwnedWriteHalf,
}

pub(in crate::project) fn listen(link: Link, owner: Owner) -> Result<Listener> {
    let folder = folder(&link.services.dirs);
    let name = format!("{}{:08x}", name_start(link.services.workspace.root(), owner), fastrand::u32(..));
    let path = folder.join(&name);
    let bind = || {
        dirs::make_private_folder(&folder)?;
        let (address, _open_folder) = short_address(&path)?;
        let listener = UnixListener::bind(address)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).map(|()| listener)
    };
    let listener = bind()
        .with_context(|| format!("terminals cannot attach, because {} cannot be made", path.display()))?;
    let accepting = tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let link = link.clone();
            tokio::spawn(async move {
                if let Err(error) = serve(stream, link).await {
                    log::info!("socket: {error:#}");
                }
            });
        }
    });
    Ok(Listener { path, accepting })
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.accepting.abort();
        fs::remove_file(&self.path).ok();
    }
}

/// Joins the editor that began to serve this project last. Gives `None` if none serves it.
pub async fn attach(dirs: &Dirs, root: &Path) -> Result<Option<(ProjectHandle, Updates)>> {
    let mut refusal = None;
    for socket in sockets(dirs, root, Owner::Editor) {
        match connect(&socket, root).await {
            Ok(None) => {}
            Ok(attached) => return Ok(attached),
            Err(error) => refusal = Some(error),
        }
    }
    refusal.map_or(Ok(None), Err)
}

/// Asks each editor and terminal of this project to close a conversation.
pub async fn claim(dirs: &Dirs, root: &Path, id: &ConversationId) {
    for socket in [Owner::Editor, Owner::Terminal].into_iter().flat_map(|owner| sockets(dirs, root, owner)) {
        if let Ok(Some((editor, _updates))) = connect(&socket, root).await {
            timeout(CLAIM_LIMIT, editor.request(Request::Release(id.clone()))).await.ok();
        }
    }
}

async fn serve(stream: UnixStream, link: Link) -> Result<()> {
    let mut connection = Connection::greet(stream).await?;
    let (sender, mut updates) = mpsc::unbounded_channel();
    let client = link.call(|project| project.clients.attach(EditorCapabilities::default(), sender)).await?;
    let mut replies = FuturesUnordered::new();
    let served = async {
        loop {
            // What the project sent before a reply must arrive before it, as it does in process.
            let message = tokio::select! {
                biased;
                update = updates.recv() => match update {
                    Some(update) => ToClient::Update(update),
                    None => return Ok(()),
                },
                Some(reply) = replies.next() => reply,
                request = connection.receive() => {
                    let (number, request) = match request? {
                        Some(ToProject::Request(number, request)) => (number, request),
                        Some(ToProject::Ping) => {
                            connection.send(&ToClient::Pong).await?;
                            continue;
                        }
                        None => return Ok(()),
                    };
                    // The project is the editor's to end.
                    ensure!(!matches!(*request, Request::ShutDown | Request::Listen | Request::ListenForClaims), "a terminal asked for what only an editor may");
                    let (responder, reply): (Responder, _) = oneshot::channel();
                    link.send(Input::Client(client, request, responder));
                    replies.push(async move {
                        let reply = reply.await.unwrap_or_else(|_| Err(anyhow!("that conversation is no longer open.")));
                        ToClient::Reply(number, reply.map_err(|error| format!("{error:#}")))
                    });
                    continue;
                }
            };
            connection.send(&message).await?;
        }
    };
    let served = served.await;
    link.post(move |project| project.detach(client));
    served
}

/// Gives `None` for the socket of an og that is gone.
async fn connect(socket: &Path, root: &Path) -> Result<Option<(ProjectHandle, Updates)>> {
    let (address, _open_folder) = short_address(socket)?;
    let stream = match UnixStream::connect(address).await {
        Ok(stream) => stream,
        Err(error) => {
            if error.kind() == io::ErrorKind::ConnectionRefused {
                fs::remove_file(socket).ok();
            }
            return Ok(None);
        }
    };
    let connection = timeout(GREETING_LIMIT, Connection::greet(stream)).await;
    let connection = connection.ok().context(SILENT)??;
    let (inbox, requests) = mpsc::unbounded_channel();
    let (sender, updates) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        if let Err(error) = relay(connection, requests, sender).await {
            log::info!("socket: {error:#}");
        }
    });
    Ok(Some((ProjectHandle::of_socket(root, inbox), updates)))
}

/// Stands in for the project, in the terminal's process.
async fn relay(
    mut connection: Connection,
    mut inputs: mpsc::UnboundedReceiver<Input>,
    updates: mpsc::UnboundedSender<Update>,
) -> Result<()> {
    let mut waiting = HashMap::new();
    let mut last_number = 0;
    // Each side may be writing much at once, so this one must go on reading while it writes.
    let (outbox, mut outgoing) = mpsc::unbounded_channel::<ToProject>();
    let Connection { lines, writer } = &mut connection;
    let writing = async {
        while let Some(request) = outgoing.recv().await {
            write_line(writer, &request).await?;
        }
        Ok(())
    };
    let reading = async {
        let mut is_pinging = false;
        loop {
            let silence = tokio::time::sleep(if is_pinging { PONG_LIMIT } else { PING_PAUSE });
            tokio::select! {
                biased;
                input = inputs.recv() => match input {
                    Some(Input::Client(_, request, responder)) if matches!(*request, Request::ShutDown) => {
                        respond(responder, Ok(Reply::Done));
                        return Ok(());
                    }
                    Some(Input::Client(_, request, responder)) => {
                        last_number += 1;
                        waiting.insert(last_number, responder);
                        outbox.send(ToProject::Request(last_number, request)).ok();
                    }
                    _ => return Ok(()),
                },
                message = read_line(lines) => match message? {
                    Some(ToClient::Update(update)) => _ = updates.send(update),
                    Some(ToClient::Reply(number, reply)) => {
                        if let Some(responder) = waiting.remove(&number) {
                            respond(responder, reply.map_err(anyhow::Error::msg));
                        }
                    }
                    Some(ToClient::Pong) => is_pinging = false,
                    None => return Ok(()),
                },
                () = silence, if !waiting.is_empty() => {
                    if is_pinging {
                        for (_, responder) in waiting.drain() {
                            respond(responder, Err(anyhow!("{SILENT} What you sent is carried out then.")));
                        }
                    }
                    is_pinging = true;
                    outbox.send(ToProject::Ping).ok();
                }
            }
        }
    };
    tokio::select! {
        biased;
        ended = writing => ended,
        ended = reading => ended,
    }
}

impl Connection {
    async fn greet(stream: UnixStream) -> Result<Self> {
        ensure!(
            stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw(),
            "the other end of og's socket is another user's."
        );
        let (reader, writer) = stream.into_split();
        let mut connection = Self { lines: BufReader::new(reader).lines(), writer };
        connection.send(&Greeting { og: VERSION.into() }).await?;
        match connection.receive().await {
            Ok(Some(Greeting { og })) if og == VERSION => Ok(connection),
            Ok(Some(Greeting { og })) => bail!(
                "your editor runs og {}, and this is og {VERSION}. Restart og in the editor, so that both are the same.",
                text::one_line(&og, 40)
            ),
            _ => bail!("your editor's og did not greet this one. Restart og in the editor."),
        }
    }

    async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        write_line(&mut self.writer, message).await
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        read_line(&mut self.lines).await
    }
}

async fn write_line(writer: &mut OwnedWriteHalf, message: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(writer.write_all(&line).await?)
}

async fn read_line<T: DeserializeOwned>(lines: &mut Lines<BufReader<OwnedReadHalf>>) -> Result<Option<T>> {
    let Some(line) = lines.next_line().await? else { return Ok(None) };
    // The parser's own message could quote a variable's value.
    serde_json::from_str(&line).ok().context("a message was not understood").map(Some)
}

fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state.join("sockets")
}

fn name_start(root: &Path, owner: Owner) -> String {
    let mark = if owner == Owner::Terminal { "t" } else { "" };
    format!("{mark}{}-", &text::sha256_hex(root.as_os_str().as_encoded_bytes())[..12])
}

/// The project's sockets, the newest first.
fn sockets(dirs: &Dirs, root: &Path, owner: Owner) -> Vec<PathBuf> {
    let start = name_start(root, owner);
    let mut found = Vec::new();
    for entry in fs::read_dir(folder(dirs)).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&start) {
            found.push((entry.metadata().and_then(|socket| socket.modified()).ok(), entry.path()));
        }
    }
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

/// A socket's address holds about 100 bytes. Linux can name its folder by an open file, which must outlive
/// the use of the address.
fn short_address(socket: &Path) -> io::Result<(PathBuf, Option<File>)> {
    match (socket.parent(), socket.file_name()) {
        (Some(folder), Some(name)) if cfg!(target_os = "linux") && socket.as_os_str().len() >= 100 => {
            let folder = File::open(folder)?;
            Ok((Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name), Some(folder)))
        }
        _ => Ok((socket.to_owned(), None)),
    }
}
