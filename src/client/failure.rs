//! Why a room gave no answer.

use std::time::Duration;

use reqwest::StatusCode;
use serde::Deserialize;

use crate::protocol::request::Rejection;
use crate::protocol::{short_age, text, v1};

const MAX_QUOTED_CHARS: usize = 400;

/// Each one reads as a sentence, and none holds a key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("the room is unreachable: {0}")]
    Unreachable(String),
    #[error("the room did not answer in time")]
    TimedOut,
    /// It is not a room's answer: HTML, a redirect, or JSON of another shape.
    #[error("the room's answer could not be read: {0}")]
    BadAnswer(String),
    /// A 5xx.
    #[error("the room's server failed: {0}")]
    Server(String),
    #[error("the room refused the credentials: {0}")]
    Unauthorized(String),
    #[error("the room has been deleted")]
    Deleted,
    #[error("the room is limiting requests: try again in {}", short_age(*.retry_after))]
    RateLimited { retry_after: Duration },
    /// The room has no such route or feature.
    #[error("{0}")]
    Unsupported(String),
    #[error(transparent)]
    Rejected(#[from] Rejection),
}

/// The body of an error, in any server's spelling.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ErrorBody {
    error: Option<String>,
    message: Option<String>,
    pub code: Option<String>,
}

impl Failure {
    /// Whether the same request may succeed later, with nobody doing anything.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Unreachable(_)
                | Self::TimedOut
                | Self::BadAnswer(_)
                | Self::Server(_)
                | Self::RateLimited { .. }
        )
    }

    pub(super) fn of_status(status: StatusCode, retry_after: Option<Duration>, body: &[u8]) -> Self {
        let ErrorBody { error, message, code } = v1::read(body).unwrap_or_default();
        let said = message.or(error).map(|sentence| quoted(&sentence));
        let is_json = said.is_some();
        let sentence = said.unwrap_or_else(|| format!("HTTP {status}"));
        match (status.as_u16(), code.as_deref()) {
            (410, _) | (_, Some("room_deleted")) => Self::Deleted,
            (401, _)
            | (404, Some("room_unknown" | "room_rotated"))
            | (403, Some("token_unverified" | "sign_in_required" | "room_key_public")) => {
                Self::Unauthorized(sentence)
            }
            (429, _) => Self::RateLimited { retry_after: retry_after.unwrap_or(Duration::from_secs(5)) },
            (408, _) => Self::TimedOut,
            (500.., _) => Self::Server(sentence),
            (404, Some("unknown" | "claim_unknown")) => Rejection::Unknown(sentence).into(),
            (404 | 405, _) => {
                Self::Unsupported("the room's server has no such route: it may be older".into())
            }
            (300..400, _) => Self::BadAnswer(format!("HTTP {status}; credentials never follow a redirect")),
            (402 | 403, _) if is_json => Rejection::Forbidden(sentence).into(),
            (403, _) => Self::BadAnswer(format!("{sentence}, from a proxy or a firewall in front of it")),
            (409, _) => Rejection::Conflict(sentence).into(),
            (400 | 413 | 422, _) => Rejection::Invalid(sentence).into(),
            _ => Self::BadAnswer(sentence),
        }
    }

    pub(super) fn unreadable(error: serde_json::Error) -> Self {
        Self::BadAnswer(if error.is_data() { quoted(&error.to_string()) } else { "it is not JSON".into() })
    }

    pub(super) fn unreachable(cause: impl std::fmt::Display) -> Self {
        Self::Unreachable(quoted(&format!("{cause:#}")))
    }
}

impl From<reqwest::Error> for Failure {
    /// Only the root cause, since the outer ones quote the URL.
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::TimedOut;
        }
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        let root = causes.last().map(ToString::to_string).unwrap_or_default();
        Self::unreachable(root.split(" (os error").next().unwrap_or_default())
    }
}

/// A server's words, made inert. It may have echoed our credentials.
fn quoted(sentence: &str) -> String {
    let mut quoted = text::inert(&sentence.chars().take(MAX_QUOTED_CHARS).collect::<String>());
    for prefix in ["mash_", "amt_", "amu_", "amp_"] {
        let mut from = 0;
        while let Some(start) = quoted[from..].find(prefix).map(|at| from + at) {
            let is_secret = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
            let length = quoted[start..].find(|c| !is_secret(c)).unwrap_or(quoted.len() - start);
            if length > prefix.len() + 4 {
                quoted.replace_range(start..start + length, "[hidden]");
            }
            from = start + 1;
        }
    }
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(status: u16, body: &str) -> Failure {
        Failure::of_status(StatusCode::from_u16(status).unwrap(), None, body.as_bytes())
    }

    #[test]
    fn an_echoed_key_is_hidden() {
        let said = failure(401, r#"{"error":"no room 'mash_0123456789abcdef'\u001b[2J"}"#).to_string();
        assert_eq!(said, "the room refused the credentials: no room '[hidden]'[2J");
    }

    #[test]
    fn a_missing_route_a_missing_room_and_a_missing_item_differ() {
        assert!(matches!(failure(404, "<html>"), Failure::Unsupported(_)));
        assert!(matches!(failure(404, r#"{"error":"x","code":"room_rotated"}"#), Failure::Unauthorized(_)));
        assert_eq!(failure(404, r#"{"error":"x","code":"unknown"}"#), Rejection::Unknown("x".into()).into());
        let billing = failure(402, r#"{"error":"plan_limit","message":"The plan is full"}"#);
        assert_eq!(billing.to_string(), "The plan is full");
    }
}
