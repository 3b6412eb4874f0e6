//! `room export`.

use std::io::{BufWriter, Write, stdout};

use serde::Serialize;
use serde_json::json;

use crate::client::{Client, Failure};
use crate::protocol::{Feature, HistoryFilter, Page, Timestamp};

const FORMAT_VERSION: u32 = 1;
const PAGE: u32 = 1_000;

/// A line about the room, then each kind of record, newest first.
pub async fn all(client: &Client) -> anyhow::Result<()> {
    let (info, mut out) = (client.info().await?, BufWriter::new(stdout()));
    let room = json!({"version": FORMAT_VERSION, "room_ref": info.room_ref, "label": info.label, "at": Timestamp::now()});
    writeln!(out, "{}", json!({"room": room}))?;
    pages(&mut out, "event", async |filter| client.events(filter).await).await?;
    if info.kind.has(Feature::Audit) {
        for edit in client.slim_edits(Timestamp::default()).await? {
            writeln!(out, "{}", json!({"slim_edit": edit}))?;
        }
        pages(&mut out, "audit", async |filter| client.audit(filter).await).await?;
        pages(&mut out, "note", async |filter| client.notes(filter).await).await?;
    }
    Ok(out.flush()?)
}

async fn pages<T: Serialize>(
    out: &mut impl Write,
    kind: &str,
    fetch: impl AsyncFn(&HistoryFilter) -> Result<Page<T>, Failure>,
) -> anyhow::Result<()> {
    let mut next = Some(HistoryFilter { limit: Some(PAGE), ..HistoryFilter::default() });
    while let Some(filter) = next {
        let page = fetch(&filter).await?;
        next = filter.after(&page);
        for record in page.items {
            writeln!(out, "{}", json!({kind: record}))?;
        }
    }
    Ok(())
}
