//! A model that follows a script, and refuses what real providers refuse.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::wires;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Reply {
    pub text: String,
    pub reasoning: String,
    /// Each a name and its arguments.
    pub calls: Vec<(String, Value)>,
    /// Stops before the last event until released.
    pub hold: bool,
    /// The pause before each chunk.
    pub pace_ms: u64,
    /// It waits for a request that has this text, so that requests may come in any order.
    pub when: String,
    pub input_tokens: Option<usize>,
    /// Sent in place of all the above, a chunk at a time.
    pub raw: Option<Vec<Vec<u8>>>,
    pub status: Option<u16>,
    pub headers: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub bytes: Vec<u8>,
}

/// Sees each request first, and may answer it with a status and a body.
pub type Front = Box<dyn FnMut(&Request) -> Option<(u16, Value)> + Send>;

#[derive(Default)]
pub struct State {
    pub front: Option<Front>,
    pub script: VecDeque<Reply>,
    /// Requests for a reply, refused ones too.
    pub requests: Vec<Request>,
    /// Requests for anything else.
    pub lookups: Vec<Request>,
    pub refusals: Vec<String>,
    /// Fixed answers, by path and query.
    pub pages: HashMap<String, Value>,
    /// Answers that are given once each, in order, before the fixed one.
    pub first_pages: HashMap<String, VecDeque<Value>>,
    /// What one provider refuses, beyond the rules of its wire.
    pub rules: Option<fn(&Request) -> wires::Verdict>,
    pub releases: usize,
}

#[derive(Clone)]
pub struct Model {
    pub port: u16,
    pub shared: Arc<(Mutex<State>, Condvar)>,
}

impl Model {
    pub fn start(script: impl IntoIterator<Item = Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let pages =
            HashMap::from([("/v1/models".into(), json!({"data": [{"id": "scripted"}, {"id": "other"}]}))]);
        let state = State { script: script.into_iter().collect(), pages, ..State::default() };
        let model = Self {
            port: listener.local_addr().unwrap().port(),
            shared: Arc::new((state.into(), Condvar::new())),
        };
        let server = model.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.serve(&stream));
            }
        });
        model
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }

    pub fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.shared.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn release(&self) {
        self.state().releases += 1;
        self.shared.1.notify_all();
    }

    fn serve(&self, mut stream: &TcpStream) -> std::io::Result<()> {
        stream.set_nodelay(true)?;
        let (reply, chunks) = self.answer(read_request(stream)?);
        let headers: String =
            reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        write!(
            stream,
            "HTTP/1.1 {} Scripted\r\nconnection: close\r\n{headers}\r\n",
            reply.status.unwrap_or(200)
        )?;
        for (index, chunk) in chunks.iter().enumerate() {
            if reply.hold && index + 1 == chunks.len() {
                self.shared.1.wait_while(self.state(), |state| state.releases == 0).unwrap().releases -= 1;
            }
            thread::sleep(Duration::from_millis(reply.pace_ms));
            stream.write_all(chunk)?;
        }
        Ok(())
    }

    fn answer(&self, request: Request) -> (Reply, Vec<Vec<u8>>) {
        let plain = |status, body: Value| {
            (Reply { status: Some(status), ..Reply::default() }, vec![body.to_string().into_bytes()])
        };
        let mut state = self.state();
        if let Some((status, body)) = state.front.as_mut().and_then(|front| front(&request)) {
            return plain(status, body);
        }
        let Some(wire) = wires::for_path(&request.path) else {
            state.lookups.push(request.clone());
            return match request.path.as_str() {
                "/script" => {
                    state.script.extend(Vec::<Reply>::deserialize(&request.body).expect("a list of replies"));
                    plain(200, json!({}))
                }
                "/release" => {
                    drop(state);
                    self.release();
                    plain(200, json!({}))
                }
                "/requests" => {
                    plain(200, state.requests.iter().map(|request| request.body.clone()).collect())
                }
                path if let Some(page) = state.first_pages.get_mut(path).and_then(VecDeque::pop_front) => {
                    plain(200, page)
                }
                path => state.pages.get(path).map_or_else(
                    || plain(404, json!({"error": "not found"})),
                    |page| plain(200, page.clone()),
                ),
            };
        };
        state.requests.push(request.clone());
        let body = String::from_utf8_lossy(&request.bytes);
        let next = state.script.iter().position(|reply| body.contains(&reply.when));
        let checked = wire.check(&request).and_then(|()| state.rules.map_or(Ok(()), |rules| rules(&request)));
        let next = checked.and_then(|()| next.ok_or("the script has run out".into()));
        match next.map(|next| state.script.remove(next).unwrap()) {
            Ok(reply) => {
                let chunks =
                    reply.raw.clone().unwrap_or_else(|| wire.stream(&reply, state.requests.len(), &request));
                (reply, chunks)
            }
            Err(why) => {
                state.refusals.push(why.clone());
                plain(400, json!({"error": {"message": why}}))
            }
        }
    }
}

fn read_request(stream: &TcpStream) -> std::io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default().to_owned();
    let headers = head.iter().skip(1).filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> =
        headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    Ok(Request { path, headers, body: serde_json::from_slice(&body).unwrap_or_default(), bytes: body })
}
