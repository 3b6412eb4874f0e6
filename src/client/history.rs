//! Pages of a room's history, newest first.

use serde::de::DeserializeOwned;

use super::{Client, Failure, agentmash};
use crate::protocol::{AuditEntry, Event, Feature, HistoryFilter, Note, Page, RoomKind, SlimEdit, Timestamp};

const LARGEST_PAGE: u32 = 1_000;

impl Client {
    pub async fn events(&self, filter: &HistoryFilter) -> Result<Page<Event>, Failure> {
        match self.kind().await? {
            RoomKind::Own => self.page("events", filter).await,
            RoomKind::AgentMash => agentmash::events(self, filter).await,
        }
    }

    pub async fn audit(&self, filter: &HistoryFilter) -> Result<Page<AuditEntry>, Failure> {
        self.require(Feature::Audit).await?;
        self.page("audit", filter).await
    }

    pub async fn notes(&self, filter: &HistoryFilter) -> Result<Page<Note>, Failure> {
        self.require(Feature::Threads).await?;
        self.page("notes", filter).await
    }

    /// The edits since `since` whose events have been pruned. An AgentMash room keeps none.
    pub async fn slim_edits(&self, since: Timestamp) -> Result<Vec<SlimEdit>, Failure> {
        let first =
            HistoryFilter { since: Some(since), limit: Some(LARGEST_PAGE), ..HistoryFilter::default() };
        let (mut next, mut edits) = ((self.kind().await? == RoomKind::Own).then_some(first), Vec::new());
        while let Some(filter) = next {
            let page = self.page("slim-edits", &filter).await?;
            next = filter.after(&page);
            edits.extend(page.items);
        }
        Ok(edits)
    }

    async fn page<T: DeserializeOwned>(
        &self,
        records: &str,
        filter: &HistoryFilter,
    ) -> Result<Page<T>, Failure> {
        let body = self.get_bytes(&format!("/api/v1/fleet/history/{records}"), filter).await?;
        serde_json::from_slice(&body).map_err(Failure::unreadable)
    }
}
