//! WebSockets, opened through the HTTP client so that they get its TLS, proxies and Unix socket.

use std::time::Duration;

use futures_util::StreamExt;
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{Method, RequestBuilder, Upgraded};
use tokio::time::Instant;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::{client::generate_key, derive_accept_key};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Bytes, Message};

use super::{Client, Failure, http};
use crate::protocol::v1::close;

/// After this much silence we ping, and after as much again the link counts as dead.
const QUIET: Duration = Duration::from_secs(20);

pub struct Socket {
    stream: WebSocketStream<Upgraded>,
    heard: Instant,
    pinged: bool,
}

impl Socket {
    pub async fn open(client: &Client, path: &str) -> Result<Self, Failure> {
        let key = generate_key();
        let handshake = |request: RequestBuilder| {
            let request = request.header(CONNECTION, "upgrade").header(UPGRADE, "websocket");
            request.header(SEC_WEBSOCKET_VERSION, "13").header(SEC_WEBSOCKET_KEY, &key)
        };
        let response = http::within(client.timeout, client.send(Method::GET, path, handshake)).await?;
        if response
            .headers()
            .get(SEC_WEBSOCKET_ACCEPT)
            .is_none_or(|got| *got != derive_accept_key(key.as_bytes()))
        {
            return Err(Failure::BadAnswer("it is no WebSocket; a proxy must pass `Upgrade` on".into()));
        }
        let limit = Some(http::MAX_ANSWER_BYTES);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        let stream =
            WebSocketStream::from_raw_socket(response.upgrade().await?, Role::Client, Some(config)).await;
        Ok(Self { stream, heard: Instant::now(), pinged: false })
    }

    /// The next message, or why there will be none. It may be cancelled.
    pub async fn next(&mut self) -> Result<Bytes, Failure> {
        loop {
            let Ok(message) = tokio::time::timeout_at(self.heard + QUIET, self.stream.next()).await else {
                if std::mem::replace(&mut self.pinged, true) {
                    return Err(Failure::TimedOut);
                }
                self.heard = Instant::now();
                let _ = futures_util::SinkExt::send(&mut self.stream, Message::Ping(Bytes::new())).await;
                continue;
            };
            (self.heard, self.pinged) = (Instant::now(), false);
            match message {
                Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => return Ok(message.into_data()),
                Some(Ok(Message::Close(frame))) => return Err(closed(frame.map(|frame| frame.code.into()))),
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return Err(closed(None)),
            }
        }
    }
}

fn closed(code: Option<u16>) -> Failure {
    match code {
        Some(close::UNAUTHORIZED) => Failure::Unauthorized("the key or token is no longer valid".into()),
        Some(close::DELETED) => Failure::Deleted,
        Some(close::TRY_LATER) => Failure::RateLimited { retry_after: Duration::from_secs(15) },
        Some(close::RESTARTING) => Failure::unreachable("its server is restarting"),
        _ => Failure::unreachable("the connection was lost"),
    }
}
