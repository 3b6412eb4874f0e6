//! Who is calling a tool, and the room that the call goes to.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::error::ToolError;
use crate::agent::{advice, current_folder, products, receipts};
use crate::checkout::Checkout;
use crate::client::{self, Client, Dirs, Failure, Switches, find};
use crate::machine::lock;
use crate::protocol::request::{HookEvent, Listeners, ReleaseClaims, Request, Signal, Whoami};
use crate::protocol::*;
use crate::{radar, scout};

/// What stays the same for as long as the server runs.
pub struct Host {
    checkout: Option<Checkout>,
    /// Used unless the client names its own. With hooks, the room knows better anyway.
    session: SessionId,
    sources: Arc<radar::Cache>,
    claims: Arc<Mutex<Vec<(Client, ReleaseClaims)>>>,
}

#[derive(Clone)]
pub struct Caller {
    pub client: Client,
    pub dirs: Dirs,
    pub actor: Actor,
    /// The pool that a fleet tool was told to use.
    pub branch: Option<Branch>,
    pub shares_hints: bool,
    pub checkout: Option<Checkout>,
    timeout: Duration,
    sources: Arc<radar::Cache>,
    claims: Arc<Mutex<Vec<(Client, ReleaseClaims)>>>,
}

impl Host {
    pub fn here() -> Self {
        Self {
            checkout: std::env::current_dir().ok().and_then(|folder| Checkout::discover(&folder)),
            session: format!("mcp-{}", client::random_hex(8)).into(),
            sources: Arc::default(),
            claims: Arc::default(),
        }
    }

    /// The room is looked up for each call, so that `init` takes effect in a running agent. The error
    /// says why there is none to ask.
    pub fn caller(&self, product: Product, session: Option<&str>) -> Result<Caller, String> {
        let dirs = Dirs::from_env().map_err(|error| error.to_string())?;
        let host = scout::process::host(&dirs);
        let folder = current_folder::of(&dirs, session, host.as_ref());
        let checkout =
            folder.as_deref().or(self.checkout.as_ref().map(Checkout::root)).and_then(Checkout::discover);
        let switches = Switches::load(checkout.as_ref());
        if switches.disabled {
            return Err("AGENTMASH_DISABLE is set, so the room was not asked".into());
        }
        let address = find::for_agent(&dirs, checkout.as_ref())
            .ok_or("this repository is not connected to a room (a person can run `agentmash-tui init`)")?;
        if let Some(checkout) = &checkout {
            // Without a scout the tools still work; only a dead process is noticed later.
            let _ = scout::watch(&dirs, checkout, &address);
        }
        let actor = Actor {
            developer: client::developer(checkout.as_ref()),
            session: session.map_or_else(|| self.session.clone(), SessionId::from),
            product,
            place: checkout.as_ref().map(Checkout::place).unwrap_or_default(),
            host,
            via_mcp: true,
            ..Actor::default()
        };
        Ok(Caller {
            client: Client::for_agent(&dirs, address)
                .with_timeout(switches.mcp_timeout)
                .with_checkout(checkout.clone()),
            dirs,
            actor,
            branch: None,
            shares_hints: switches.hints,
            checkout,
            timeout: switches.mcp_timeout,
            sources: self.sources.clone(),
            claims: self.claims.clone(),
        })
    }

    /// Releases the ordinary claims that were made through this server.
    pub async fn leave(&self) {
        const FAREWELL: Duration = Duration::from_secs(2);
        let claims = std::mem::take(&mut *lock(&self.claims));
        let releases = claims.iter().map(|(client, release)| client.ask(release, FAREWELL));
        // One that fails still ends when it expires.
        futures_util::future::join_all(releases).await;
    }
}

impl Caller {
    pub async fn ask<R: Request>(&self, request: &R) -> Result<R::Answer, Failure> {
        self.client.ask(request, self.timeout).await
    }

    /// As much of `wanted` as the agent will wait for a tool.
    pub fn patience(&self, wanted: Duration) -> Duration {
        products::named(self.actor.product.as_str())
            .map_or(wanted, |agent| wanted.min(agent.longest_tool_call))
    }

    pub async fn identify(&self) -> Result<request::Identity, Failure> {
        self.ask(&Whoami { actor: self.actor.clone(), branch: self.branch.clone() }).await
    }

    /// Tells the caller's own work from others'.
    pub async fn me(&self) -> Result<Me, Failure> {
        Ok(match self.client.kind().await? {
            RoomKind::Own => Me::Agent(self.identify().await?.you.id),
            RoomKind::AgentMash => Me::Developer(self.actor.developer.clone()),
        })
    }

    /// What the room has queued for the caller, which an agent without hooks has no other way to hear.
    pub async fn mail(&self) -> Vec<String> {
        let listeners = Listeners { model: true, person: false };
        let signal = Signal { actor: self.actor.clone(), event: HookEvent::ToolUsed, listeners };
        let mut answer =
            self.client.clone().with_receipts().ask(&signal, self.timeout).await.unwrap_or_default();
        receipts::open_mail(&self.dirs, self.client.address(), &self.actor, &mut answer);
        receipts::mark_printed().await;
        let notices = answer.for_model;
        notices
            .iter()
            .map(|notice| advice::word(notice, Audience::Model))
            .filter(|line| !line.is_empty())
            .collect()
    }

    pub fn release_on_exit(&self, claim: ClaimId) {
        let release =
            ReleaseClaims { actor: self.actor.clone(), claim: Some(claim), ..ReleaseClaims::default() };
        lock(&self.claims).push((self.client.clone(), release));
    }

    /// Agents give absolute paths as readily as relative ones.
    pub fn path(&self, argument: &str, text: &str) -> Result<RepoPath, ToolError> {
        let absolute = Some(Path::new(text)).filter(|path| path.is_absolute());
        match absolute.and_then(|path| self.checkout.as_ref()?.relative(path)) {
            Some(path) => Ok(path),
            None => {
                RepoPath::parse(text).map_err(|error| ToolError::Invalid(format!("`{argument}`: {error}")))
            }
        }
    }

    /// Who uses `symbols` in this checkout. `None` when there is none to search.
    pub async fn dependents(&self, symbols: &[Symbol]) -> Option<Vec<UseSite>> {
        let (checkout, sources, symbols) = (self.checkout.clone()?, self.sources.clone(), symbols.to_vec());
        let search = move || radar::dependents(&checkout, &symbols, &sources);
        tokio::task::spawn_blocking(search).await.ok()?.ok()
    }
}

/// An AgentMash room tells only developers apart.
pub enum Me {
    Agent(AgentId),
    Developer(Developer),
}

impl Me {
    pub fn is(&self, agent: &AgentId, developer: &Developer) -> bool {
        match self {
            Self::Agent(own) => own == agent,
            Self::Developer(own) => own == developer,
        }
    }
}
