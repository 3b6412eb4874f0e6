//! Loads what a digest is counted from.

use super::{Client, Failure};
use crate::protocol::{AuditEntry, Event, EventKind, Feature, HistoryFilter, Page, SlimEdit};
use crate::room::digest::{AUDITED, Digest, History, Period, Thresholds};

/// A period counts as ending now within this, as the history takes time to load and two clocks may differ.
const CLOCK_SLACK: std::time::Duration = std::time::Duration::from_mins(5);
const PAGE: u32 = 1_000;
const MAX_RECORDS: usize = 500_000;
/// An AgentMash room limits how often it may be asked.
const MAX_AGENTMASH_EVENTS: usize = 20_000;

impl Client {
    pub async fn digest(&self, period: Period, thresholds: Thresholds) -> Result<Digest, Failure> {
        let kind = self.kind().await?;
        let since = period.earlier().start;
        let mut history = History::default();
        let mut pages = Pages::new(HistoryFilter { since: Some(since), ..HistoryFilter::default() });
        pages.allowance = if kind.has(Feature::FastReads) { MAX_RECORDS } else { MAX_AGENTMASH_EVENTS };
        while let Some(filter) = &pages.next {
            let page = self.events(filter).await?;
            pages.turn(page).into_iter().for_each(|event| add(&mut history, event));
        }
        history.truncated = pages.is_cut_short;
        if kind.has(Feature::Audit) {
            history.edits.extend(self.slim_edits(since).await?);
            let room = self.snapshot().await?;
            if room.now.since(period.end) <= CLOCK_SLACK && period.end.since(room.now) <= CLOCK_SLACK {
                history.add_present(&room.rows);
            }
            for action in AUDITED {
                history.audit.extend(self.audited(action, period).await?);
            }
        }
        Ok(Digest::of(&history, period, thresholds))
    }

    async fn audited(&self, action: &str, period: Period) -> Result<Vec<AuditEntry>, Failure> {
        let filter = HistoryFilter {
            since: Some(period.start),
            action: Some(action.into()),
            ..HistoryFilter::default()
        };
        let (mut pages, mut entries) = (Pages::new(filter), Vec::new());
        while let Some(filter) = &pages.next {
            let page = self.audit(filter).await?;
            entries.extend(pages.turn(page));
        }
        Ok(entries)
    }
}

fn add(history: &mut History, event: Event) {
    match event.kind {
        EventKind::Prompt => history.events.push(event),
        _ => history.edits.extend(SlimEdit::of(event)),
    }
}

struct Pages {
    next: Option<HistoryFilter>,
    /// How many more records may be read.
    allowance: usize,
    is_cut_short: bool,
}

impl Pages {
    fn new(filter: HistoryFilter) -> Self {
        Self {
            next: Some(HistoryFilter { limit: Some(PAGE), ..filter }),
            allowance: MAX_RECORDS,
            is_cut_short: false,
        }
    }

    fn turn<T>(&mut self, page: Page<T>) -> Vec<T> {
        self.allowance = self.allowance.saturating_sub(page.items.len().max(1));
        let following = self.next.take().and_then(|filter| filter.after(&page));
        self.is_cut_short = following.is_some() && self.allowance == 0;
        self.next = following.filter(|_| self.allowance > 0);
        page.items
    }
}
