//! A server that speaks only AgentMash's protocol, in the shapes of `tests/server/samples`.
//!
//! It shares no code with ours. It starts with the samples' story, moved so that it ends now:
//! `src/models/user.ts` is high (alice, bob), `deploy/compose.yaml` medium (bob, carol),
//! `src/api/routes.ts` low (alice, carol), and `README.md` is settled.

#[path = "agentmash_answers.rs"]
mod answers;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Bytes;
use axum::extract::ws::{CloseFrame, Message, WebSocketUpgrade};
use axum::extract::{FromRequestParts, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::broadcast;
use tokio_rustls::{TlsAcceptor, rustls};

use super::Room;

pub const KEY: &str = "mash_agentmashtestkey0001";
pub const ROOM_REF: &str = "rm_5a1c0de042";

/// The things that the published protocol leaves open.
#[derive(Debug, Clone, Copy, Default)]
pub struct Dialect {
    /// No `seq`, no replay and no `/api/v1`.
    pub old: bool,
    pub symbols: Spelling,
    /// Frames other than events carry only their type, hot files a bare `true` as their resolution,
    /// and room-wide collisions only a key.
    pub terse: bool,
    /// The most events that a page holds, whatever `limit` says.
    pub page: Option<usize>,
    pub tls: bool,
}

/// How stored events give their `symbols`.
#[derive(Debug, Clone, Copy, Default)]
pub enum Spelling {
    #[default]
    Array,
    JsonText,
    CommaText,
    Absent,
}

/// A request that the server got.
#[derive(Debug, Clone)]
pub struct Seen {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

pub struct Story {
    pub dialect: Dialect,
    /// Oldest first.
    pub events: Vec<Value>,
    pub claims: Vec<Value>,
    pub resolutions: Vec<Value>,
    pub seen: Vec<Seen>,
    /// When set, every request gets this status and body.
    pub failure: Option<(u16, String)>,
    /// When set, writes need it in `x-agentmash-token`.
    pub token: Option<String>,
    pub refuse_sockets: bool,
    /// The next request with a cursor gets a 429.
    pub limit_next_page: bool,
    frames: broadcast::Sender<Option<Message>>,
}

pub struct AgentMashServer {
    pub room: Room,
    /// With `Dialect::tls`, what `SSL_CERT_FILE` must hold.
    pub certificate: String,
    story: Arc<Mutex<Story>>,
    runtime: Option<tokio::runtime::Runtime>,
}

impl AgentMashServer {
    pub fn start() -> Self {
        Self::speaking(Dialect::default())
    }

    pub fn speaking(dialect: Dialect) -> Self {
        let (events, claims, resolutions) = answers::samples();
        let (seen, failure, token, refuse_sockets, limit_next_page) = Default::default();
        let frames = broadcast::Sender::new(4_096);
        let story = Story {
            dialect,
            events,
            claims,
            resolutions,
            seen,
            failure,
            token,
            refuse_sockets,
            limit_next_page,
            frames,
        };
        let story = Arc::new(Mutex::new(story));
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http{}://{}", if dialect.tls { "s" } else { "" }, listener.local_addr().unwrap());
        let routes = axum::Router::new().fallback(handle).with_state(story.clone());
        let mut certificate = String::new();
        if dialect.tls {
            runtime.spawn(axum::serve(Tls(listener, self_signed(&mut certificate)), routes).into_future());
        } else {
            runtime.spawn(axum::serve(listener, routes).into_future());
        }
        Self { room: Room { url, key: KEY.into() }, certificate, story, runtime: Some(runtime) }
    }

    pub fn story(&self) -> MutexGuard<'_, Story> {
        self.story.lock().unwrap()
    }

    /// Forgets the samples.
    pub fn emptied(self) -> Self {
        let mut story = self.story();
        (story.events, story.claims, story.resolutions) = Default::default();
        drop(story);
        self
    }

    /// A teammate's edit, which is not listed among the requests.
    pub fn edit(&self, developer: &str, path: &str, symbols: &[&str]) {
        self.story().store(super::edit_event(developer, path, symbols));
    }

    /// Every request so far that was no GET.
    pub fn writes(&self) -> Vec<Seen> {
        self.story().seen.iter().filter(|seen| seen.method != "GET").cloned().collect()
    }

    pub fn sockets(&self) -> usize {
        self.story().frames.receiver_count()
    }

    pub fn send_frame(&self, text: &str) {
        let _ = self.story().frames.send(Some(Message::text(text)));
    }

    /// Closes every socket with `code`, or just drops them.
    pub fn close_sockets(&self, code: Option<u16>) {
        let close = code.map(|code| Message::Close(Some(CloseFrame { code, reason: "".into() })));
        let _ = self.story().frames.send(close);
    }
}

impl Drop for AgentMashServer {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

impl Story {
    fn announce(&self, frame: Value) {
        let frame = if self.dialect.terse && frame["type"] != "event" {
            json!({"type": frame["type"]})
        } else {
            frame
        };
        let _ = self.frames.send(Some(Message::text(frame.to_string())));
    }
}

async fn handle(State(story): State<Arc<Mutex<Story>>>, mut parts: Parts, body: Bytes) -> Response {
    let upgrade = WebSocketUpgrade::from_request_parts(&mut parts, &()).await;
    let headers =
        parts.headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()));
    let seen = Seen {
        method: parts.method.to_string(),
        path: parts.uri.path().into(),
        query: Query::try_from_uri(&parts.uri).unwrap().0,
        headers: headers.collect(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    let mut story = story.lock().unwrap();
    story.seen.push(seen.clone());
    let is_limited = seen.query.contains_key("cursor") && std::mem::take(&mut story.limit_next_page);
    if let Some((status, body)) = story.failure.clone().or(is_limited.then(|| (429, "{}".into()))) {
        return (StatusCode::from_u16(status).unwrap(), [("retry-after", "1")], body).into_response();
    }
    let (status, answer) = match (story.refusal(&seen), upgrade) {
        (Some(refusal), _) => refusal,
        (None, Ok(_)) if story.refuse_sockets => (503, json!({"error": "Restarting"})),
        (None, Ok(upgrade)) => return follow(upgrade, story.greeting(&seen), story.frames.subscribe()),
        (None, Err(_)) => story.answer(&seen),
    };
    (StatusCode::from_u16(status).unwrap(), axum::Json(answer)).into_response()
}

fn follow(
    upgrade: WebSocketUpgrade,
    first: Vec<Value>,
    mut frames: broadcast::Receiver<Option<Message>>,
) -> Response {
    upgrade.on_upgrade(async move |mut socket| {
        for frame in first {
            let _ = socket.send(Message::text(frame.to_string())).await;
        }
        loop {
            tokio::select! {
                frame = frames.recv() => match frame {
                    Ok(Some(message)) => drop(socket.send(message).await),
                    _ => return,
                },
                heard = socket.recv() => if !matches!(heard, Some(Ok(_))) { return },
            }
        }
    })
}

#[expect(deprecated, reason = "the provider that the product uses")]
fn self_signed(pem: &mut String) -> TlsAcceptor {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into(), "0.0.0.0".into()]).unwrap();
    *pem = made.cert.pem();
    let key = rustls::pki_types::PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let config =
        rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    Arc::new(config.with_single_cert(vec![made.cert.der().clone()], key).unwrap()).into()
}

struct Tls(TcpListener, TlsAcceptor);

impl axum::serve::Listener for Tls {
    type Io = tokio_rustls::server::TlsStream<TcpStream>;
    type Addr = std::net::SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let (stream, address) = self.0.accept().await.unwrap();
            // A client may open a connection that it then does not need.
            let handshake = tokio::time::timeout(std::time::Duration::from_secs(5), self.1.accept(stream));
            if let Ok(Ok(stream)) = handshake.await {
                return (stream, address);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<Self::Addr> {
        self.0.local_addr()
    }
}
