//! Who is calling, and what they may do.

use std::net::IpAddr;

use axum::http::StatusCode;

use super::error::{ApiError, Result};
use super::limits::Sender;
use super::store::RoomId;
use super::store::rooms::{Fingerprint, Registry};
use crate::protocol::{Developer, Role, SessionId, Timestamp, TokenMode};

#[derive(Debug, Clone, Copy)]
pub struct Credentials {
    pub key: Fingerprint,
    pub token: Option<Fingerprint>,
}

/// A request's room, and its standing there.
#[derive(Debug, Clone)]
pub struct Caller {
    pub room: RoomId,
    pub role: Role,
    /// The name and the role of its token.
    pub token: Option<(Developer, Role)>,
    pub address: IpAddr,
    /// On the local socket: the session of the agent that started the calling process.
    pub agent: Option<SessionId>,
    pub sends_receipts: bool,
    /// The same in each try of one request.
    pub request_key: Option<String>,
    /// `None` on the local socket, which only its owner can reach.
    credentials: Option<Credentials>,
}

impl Caller {
    /// Whoever reaches the local socket owns it.
    pub fn local(room: RoomId, address: IpAddr) -> Self {
        Self {
            room,
            role: Role::Admin,
            token: None,
            address,
            agent: None,
            sends_receipts: false,
            request_key: None,
            credentials: None,
        }
    }

    pub fn require(&self, role: Role) -> Result<()> {
        let forbidden = |sentence: String| Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", sentence));
        match &self.token {
            _ if role == Role::Admin && self.agent.is_some() => {
                forbidden("only a person can administer a room".into())
            }
            _ if self.role >= role => Ok(()),
            Some((_, own)) => {
                forbidden(format!("this needs the role {role}, and your token has the role {own}"))
            }
            None if self.role == Role::Viewer => Err(unauthorized(
                "token_required",
                "the room is secured, so this needs a developer token: get an invitation from an admin, and run `agentmash-tui join`",
            )),
            None => forbidden("this key has been rotated out, so it administers nothing".into()),
        }
    }

    /// A token's name replaces the one that a request claims.
    pub fn sign(&self, claimed: &mut Developer) {
        if let Some((name, _)) = &self.token {
            claimed.clone_from(name);
        }
    }

    /// For the audit trail, on a route whose request names nobody.
    pub fn name(&self) -> Developer {
        let mut name = if self.credentials.is_some() { "room key" } else { "local user" }.into();
        self.sign(&mut name);
        name
    }

    /// Whether the caller's name is proven. Where the link alone can write, anyone can claim any name, or
    /// make a token for it.
    pub fn is_authenticated(&self, registry: &Registry) -> bool {
        let is_secured =
            registry.rooms.get(&self.room).is_some_and(|room| room.settings.token_mode != TokenMode::Off);
        self.credentials.is_none() || (is_secured && self.token.is_some())
    }

    pub fn sender(&self) -> Sender {
        let credential = self.credentials.map(|credentials| credentials.token.unwrap_or(credentials.key));
        credential.map_or(Sender::Address(self.address), Sender::Credential)
    }

    /// For a socket or a held request: whether its credentials still open the room.
    pub fn check_again(&self, registry: &Registry) -> Result<()> {
        if let Some(credentials) = self.credentials {
            admit(registry, credentials, self.address)?;
        }
        self.check_room(registry)
    }

    pub fn check_room(&self, registry: &Registry) -> Result<()> {
        let live = registry.rooms.get(&self.room).filter(|room| room.deleted.is_none());
        live.map(drop).ok_or_else(ApiError::deleted)
    }
}

pub fn unauthorized(code: &'static str, sentence: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, code, sentence)
}

/// The caller that `credentials` stand for.
pub fn admit(registry: &Registry, credentials: Credentials, address: IpAddr) -> Result<Caller> {
    let unknown = || unauthorized("room_unauthorized", "no room has this key");
    let key = registry.keys.get(&credentials.key).ok_or_else(unknown)?;
    let room = registry.rooms.get(&key.room).ok_or_else(unknown)?;
    if key.expires.is_some_and(|expires| expires <= Timestamp::now()) {
        return Err(unauthorized("room_rotated", "this key has been replaced: ask for the room's new link"));
    }
    let token = credentials.token.map(|print| {
        let token = registry.tokens.get(&print).filter(|token| token.room == key.room);
        let sentence =
            "this token is revoked, or is not this room's: run `agentmash-tui login` with a new one";
        token.ok_or_else(|| unauthorized("token_required", sentence))
    });
    let token = token.transpose()?.map(|token| (token.developer.clone(), token.role));
    let by_key = match (room.settings.token_mode, key.expires) {
        (TokenMode::Off, None) => Role::Admin,
        (TokenMode::Off, Some(_)) => Role::Decider,
        _ => Role::Viewer,
    };
    let role = token.as_ref().map_or(by_key, |(_, own)| by_key.max(*own));
    Ok(Caller { role, token, credentials: Some(credentials), ..Caller::local(key.room, address) })
}
