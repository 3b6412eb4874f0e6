//! Exclusive use of symbols.

use schemars::JsonSchema;
use serde::Deserialize;

use super::shapes;
use crate::agent::mcp::caller::Caller;
use crate::agent::mcp::tool::{Entry, Reply, Tool, ToolError, Within};
use crate::protocol::request::{AcquireLease, ReleaseLease, RenewLease};

type Ttl = Option<Within<1, 3_600>>;

pub fn tools() -> Vec<Entry> {
    vec![Entry::of::<Acquire>(), Entry::of::<Release>(), Entry::of::<Renew>()]
}

/// Asks for exclusive use of symbols before a destructive edit. `requested` means that you wait in line, and will be told.
/// A higher priority takes a lease from a lower one.
#[derive(Deserialize, JsonSchema)]
struct Acquire {
    scope: Vec<String>,
    /// Default 0
    priority: Option<i64>,
    /// Default 120
    ttl_seconds: Ttl,
}

impl Tool for Acquire {
    const NAME: &str = "fleet_acquire_lease";
    const READ_ONLY: bool = false;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let request = AcquireLease {
            actor: caller.actor.clone(),
            scope: self.scope.iter().map(|symbol| symbol.as_str().into()).collect(),
            priority: self.priority.unwrap_or_default(),
            ttl_seconds: self.ttl_seconds.map(|seconds| seconds.0),
        };
        Ok(Reply::Json(shapes::lease(&caller.ask(&request).await?)))
    }
}

/// Frees a lease, or leaves its line.
#[derive(Deserialize, JsonSchema)]
struct Release {
    lease_id: String,
}

impl Tool for Release {
    const NAME: &str = "fleet_release_lease";
    const READ_ONLY: bool = false;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let request = ReleaseLease { actor: caller.actor.clone(), lease: self.lease_id.into() };
        Ok(Reply::Json(shapes::lease(&caller.ask(&request).await?)))
    }
}

/// Extends a granted lease, counting from now.
#[derive(Deserialize, JsonSchema)]
struct Renew {
    lease_id: String,
    ttl_seconds: Ttl,
}

impl Tool for Renew {
    const NAME: &str = "fleet_renew_lease";
    const READ_ONLY: bool = false;

    async fn run(self, caller: &Caller) -> Result<Reply, ToolError> {
        let ttl_seconds = self.ttl_seconds.map(|seconds| seconds.0);
        let request = RenewLease { actor: caller.actor.clone(), lease: self.lease_id.into(), ttl_seconds };
        Ok(Reply::Json(shapes::lease(&caller.ask(&request).await?)))
    }
}
