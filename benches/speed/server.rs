//! What the server stores in a second, and how its answers fare as history grows.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::http::{Connection, Endpoint, block_on};
use crate::measure::Samples;
use crate::report::{Figure, Report, Target};
use crate::rooms::Rooms;
use crate::support::server::TeamServer;
use crate::traffic::Edit;

pub fn store(_: &Rooms, report: &mut Report) {
    let server = TeamServer::start();
    let room = Endpoint::from(&server.create_room("speed"));
    let health = rate(&room, async |connection, _| connection.get("/healthz").await);
    let events =
        rate(&room, async |connection, number| connection.post("/events", &Edit::new(number).event()).await);
    let what = "Stored `POST /events`, 64 connections";
    report.ratio(what, events, ("`/healthz`", health), Target::AtLeast(0.25));
}

fn rate(room: &Endpoint, request: impl AsyncFn(&mut Connection, usize) -> String) -> Figure {
    let (started, sent) = (Instant::now(), Cell::new(0));
    room.in_parallel(async |connection| {
        while started.elapsed() < Duration::from_secs(10) {
            request(connection, sent.replace(sent.get() + 1)).await;
        }
    });
    Figure(sent.get() as f64 / started.elapsed().as_secs_f64(), "a second")
}

pub fn check(rooms: &Rooms, report: &mut Report) {
    let (large, small) = (rooms.of(1_000_000), rooms.of(10_000));
    let [large, small] = block_on(async {
        let mut sides = [
            (large.endpoint.connect().await, Samples::default()),
            (small.endpoint.connect().await, Samples::default()),
        ];
        for edit in (0..2_000).map(Edit::new) {
            let query =
                format!("/check?developer=newcomer&file_path={}&symbols={}", edit.path(), edit.symbol());
            for (connection, samples) in &mut sides {
                let started = Instant::now();
                let answer = connection.get(&query).await;
                samples.add(started.elapsed());
                assert!(answer.contains(r#""conflict":true"#), "no collision was found: {answer}");
            }
        }
        sides.map(|(_, samples)| samples.median())
    });
    report.ratio("`/check`, 1,000,000 events stored", large, ("with 10,000", small), Target::AtMost(1.5));
}
