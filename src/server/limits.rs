//! Every limit of the server, and the counting behind them. `docs/contributing/server-limits.md` lists them.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, StatusCode};

use super::error::{ApiError, Result};
use super::store::RoomId;
use super::store::rooms::Fingerprint;
use crate::machine::lock;

pub const BODY_BYTES: usize = 1 << 20;
/// For a body to arrive, and for a socket's reader to take a frame.
pub const TRANSFER_TIME: Duration = Duration::from_secs(20);
pub const IDLE_CONNECTION: Duration = Duration::from_secs(120);
pub const CONNECTIONS: usize = 8_192;
/// Requests that wait for the writer.
pub const QUEUED_REQUESTS: usize = 8_192;
pub const HELD_REQUEST: Duration = Duration::from_secs(60);
/// Nothing that a client sends on a socket is read.
pub const CLIENT_FRAME_BYTES: usize = 4_096;
/// How many updates a reader may fall behind, or resume from.
pub const BACKLOG: usize = 1_024;
pub const PAGE: u32 = 1_000;
/// The newest events that one answer of `/activity`, `/collisions` or `/team` is built from.
pub const SUMMARISED_EVENTS: u32 = 20_000;
pub const DEFAULT_RATE: u32 = 6_000;

/// Requests that share one allowance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Traffic {
    Write,
    Check,
    Read,
    ApiWrite,
    ApiCheck,
    ApiRead,
    Fleet,
    NewRoom,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sender {
    Credential(Fingerprint),
    Address(IpAddr),
}

/// What is left of an allowance.
pub struct Allowance {
    limit: u32,
    remaining: u32,
    reset: Duration,
}

impl Allowance {
    pub fn announce(&self, headers: &mut HeaderMap) {
        headers.insert("ratelimit-limit", self.limit.into());
        headers.insert("ratelimit-remaining", self.remaining.into());
        headers.insert("ratelimit-reset", self.reset.as_secs().into());
    }
}

type Spent = HashMap<(Sender, Traffic), u32>;

/// Counts requests in windows of a minute.
pub struct Rates {
    /// Writes a minute, which the other allowances are in proportion to. Zero is no limit.
    base: u32,
    window: Mutex<(Instant, Spent)>,
}

impl Rates {
    const WINDOW: Duration = Duration::from_mins(1);

    pub fn new(base: u32) -> Self {
        Self { base, window: Mutex::new((Instant::now(), HashMap::new())) }
    }

    pub fn spend(&self, sender: Sender, traffic: Traffic) -> Result<Option<Allowance>> {
        if self.base == 0 {
            return Ok(None);
        }
        let limit = match traffic {
            Traffic::Write | Traffic::Check | Traffic::Read => self.base,
            Traffic::ApiCheck => self.base.div_ceil(5),
            Traffic::ApiWrite | Traffic::ApiRead => self.base.div_ceil(10),
            Traffic::Fleet => self.base.saturating_mul(5),
            Traffic::NewRoom => 10,
        };
        let (started, counts) = &mut *lock(&self.window);
        if started.elapsed() >= Self::WINDOW {
            (*started, *counts) = (Instant::now(), HashMap::new());
        }
        let reset = Self::WINDOW.saturating_sub(started.elapsed()) + Duration::from_secs(1);
        let spent = counts.entry((sender, traffic)).or_default();
        if *spent >= limit {
            let sentence = format!("more than {limit} such requests in a minute");
            return Err(
                ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", sentence).retry_after(reset)
            );
        }
        *spent += 1;
        Ok(Some(Allowance { limit, remaining: limit - *spent, reset }))
    }
}

/// Sockets and streams that share one limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SocketGroup {
    FeedsOf(RoomId),
    LiveOf(RoomId),
    From(IpAddr),
    StreamsOf(Sender),
}

impl SocketGroup {
    fn limit(self) -> usize {
        match self {
            Self::FeedsOf(_) => 1_000,
            Self::LiveOf(_) => 200,
            // Behind a proxy or a tunnel, everybody comes from loopback.
            Self::From(address) if address.is_loopback() => usize::MAX,
            Self::From(_) => 100,
            Self::StreamsOf(_) => 5,
        }
    }
}

#[derive(Clone, Default)]
pub struct SocketCounts(Arc<Mutex<HashMap<SocketGroup, usize>>>);

/// Counts one socket in two groups, until it is dropped.
pub struct SocketPermit(SocketCounts, [SocketGroup; 2]);

impl SocketCounts {
    pub fn take(&self, groups: [SocketGroup; 2]) -> Option<SocketPermit> {
        let mut taken = lock(&self.0);
        if groups.iter().any(|group| taken.get(group).is_some_and(|count| *count >= group.limit())) {
            return None;
        }
        groups.iter().for_each(|group| *taken.entry(*group).or_default() += 1);
        Some(SocketPermit(self.clone(), groups))
    }
}

impl Drop for SocketPermit {
    fn drop(&mut self) {
        let mut taken = lock(&self.0.0);
        for group in &self.1 {
            if let Some(others @ 1..) = taken.remove(group).map(|count| count - 1) {
                taken.insert(*group, others);
            }
        }
    }
}
