//! Paging through an AgentMash room's events.

use std::time::Duration;

use crate::client::{Client, Failure};
use crate::machine::lock;
use crate::protocol::request::{Rejection, Report};
use crate::protocol::{Change, Event, Filtered, HistoryFilter, Page, Rows, Seq, Timestamp, v1};
use crate::room::Room;

const LARGEST_PAGE: u32 = 1_000;
const DEFAULT_PAGE: u32 = 200;
/// The longest look back that every server is known to accept.
const DEFAULT_MINUTES: u64 = 14 * 24 * 60;
/// The server counts back from its own clock, and later than we do, so we ask for a little more.
const SPARE_MINUTES: u64 = 2;
const LONGEST_PAUSE: Duration = Duration::from_secs(61);
const MAX_CURSORS: usize = 1_000;

/// One page. Giving up at a rate limit would waste the pages before it, so it waits once.
async fn page(client: &Client, query: &v1::EventsQuery) -> Result<v1::Events, Failure> {
    match client.get("/events", query).await {
        Err(Failure::RateLimited { retry_after })
            if query.cursor.is_some() && retry_after <= LONGEST_PAUSE =>
        {
            tokio::time::sleep(retry_after).await;
            client.get("/events", query).await
        }
        answer => answer,
    }
}

/// The newest events of the last `minutes`, oldest first.
pub async fn recent(client: &Client, minutes: u32, at_most: usize) -> Result<Vec<v1::Event>, Failure> {
    let mut query =
        v1::EventsQuery { minutes: Some(minutes), limit: Some(LARGEST_PAGE), ..Default::default() };
    let mut events = Vec::new();
    loop {
        let page = page(client, &query).await?;
        let has_more =
            !page.events.is_empty() && page.next_cursor.is_some() && page.next_cursor != query.cursor;
        events.extend(page.events);
        if !has_more || events.len() >= at_most {
            events.sort_by_key(|event| (event.ts, event.id));
            return Ok(events);
        }
        query.cursor = page.next_cursor;
    }
}

/// An event's `seq` is its id there. A page's `next` stands for the server's own cursor.
pub async fn events(client: &Client, filter: &HistoryFilter) -> Result<Page<Event>, Failure> {
    let cursors = || lock(&client.shared.agentmash.cursors);
    let cursor = filter.before.and_then(|before| cursors().get(&before).cloned());
    let reach = |since| Timestamp::now().since(since).as_secs() / 60 + SPARE_MINUTES;
    let minutes = filter.since.map_or(DEFAULT_MINUTES, reach);
    let query = v1::EventsQuery {
        minutes: Some(minutes.try_into().unwrap_or(u32::MAX)),
        limit: Some(filter.limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE)),
        cursor,
        after: None,
    };
    let is_just_over = (1..=5 * SPARE_MINUTES).contains(&minutes.saturating_sub(DEFAULT_MINUTES));
    let v1::Events { mut events, next_cursor, .. } = match page(client, &query).await {
        Err(Failure::Rejected(Rejection::Invalid(_))) if is_just_over => {
            page(client, &v1::EventsQuery { minutes: DEFAULT_MINUTES.try_into().ok(), ..query.clone() }).await
        }
        answer => answer,
    }?;
    let next_cursor = next_cursor.filter(|next| Some(next) != query.cursor.as_ref());
    // Ids need not fall from page to page, as a late report has a high one; `next` must.
    let ceiling = filter.before.map_or(u64::MAX, |before| before.0.saturating_sub(1));
    let next = events.last().zip(next_cursor).map(|(last, cursor)| {
        let (next, mut cursors) = (Seq(last.id.0.min(ceiling)), cursors());
        if cursors.len() >= MAX_CURSORS {
            cursors.clear();
        }
        cursors.insert(next, cursor);
        next
    });
    events.retain(|event| {
        (query.cursor.is_some() || event.id.0 <= ceiling)
            && filter.since.is_none_or(|since| event.ts >= since)
    });
    events.sort_by_key(|event| std::cmp::Reverse(event.id));
    Ok(Page { items: in_our_terms(events).filter(|event| event.matches(filter)).collect(), next })
}

/// The rules clean the text and name the agents, as they do for the live view.
fn in_our_terms(events: Vec<v1::Event>) -> impl Iterator<Item = Event> {
    // At the end of time nothing is in the window, so no collisions are worked out.
    let never = Timestamp(i64::MAX / 2);
    let mut room = Room::new(Rows::default(), Seq::default(), never);
    events.into_iter().filter_map(move |event| {
        let (seq, arrived) = (event.id, event.ts);
        room.run(Report { history: true, ..event.into_report(None) }, never).ok()?;
        room.take_updates().into_iter().flat_map(|update| update.changes).find_map(|change| match change {
            Change::Event(event) => Some(Event { seq, arrived, ..event }),
            _ => None,
        })
    })
}
