//! What the AgentMash test server answers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{KEY, ROOM_REF, Seen, Spelling, Story};

const MINUTE: i64 = 60_000;
/// 2026-03-10 14:00 UTC.
const SAMPLES_NOW: i64 = 1_773_151_200_000;

fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

fn iso(millis: i64) -> String {
    chrono::DateTime::from_timestamp_millis(millis)
        .unwrap()
        .to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}

fn ts(event: &Value) -> i64 {
    event["ts"].as_i64().unwrap()
}

fn items(list: &Value) -> Vec<Value> {
    list.as_array().cloned().unwrap_or_default()
}

/// The samples' events, claims and resolutions.
pub fn samples() -> (Vec<Value>, Vec<Value>, Vec<Value>) {
    let sample = |text| serde_json::from_str::<Value>(text).unwrap();
    let (activity, shift) = (sample(include_str!("../../server/samples/activity.json")), now() - SAMPLES_NOW);
    let mut events = items(&sample(include_str!("../../server/samples/events.json"))["events"]);
    events.reverse();
    events.iter_mut().for_each(|event| event["ts"] = (ts(event) + shift).into());
    let mut claims = items(&activity["claims"]);
    for name in ["created", "expires"] {
        let moved = claims[0][format!("{name}_ts")].as_i64().unwrap() + shift;
        claims[0][format!("{name}_ts")] = moved.into();
        claims[0][format!("{name}_at")] = iso(moved).into();
    }
    let mut resolution = activity["hot_files"][3]["resolution"].clone();
    resolution["at"] = iso(now() - 11 * MINUTE).into();
    (events, claims, vec![resolution])
}

impl Story {
    /// Stores an event as `POST /events` takes it, and gives its id.
    pub fn store(&mut self, mut event: Value) -> usize {
        let id = 101 + self.events.len();
        (event["id"], event["ts"]) = (id.into(), event["timestamp"].as_i64().unwrap_or_else(now).into());
        event.as_object_mut().unwrap().retain(|name, _| !matches!(name.as_str(), "timestamp" | "diff"));
        self.events.push(event);
        self.announce(self.event_frame(self.events.len()));
        id
    }

    fn spelled(&self, event: &Value) -> Value {
        let (mut event, names) = (event.clone(), items(&event["symbols"]));
        event["symbols"] = match self.dialect.symbols {
            _ if names.is_empty() => Value::Null,
            Spelling::Array => json!(names),
            Spelling::JsonText => json!(names).to_string().into(),
            Spelling::CommaText => {
                names.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",").into()
            }
            Spelling::Absent => Value::Null,
        };
        event
    }

    fn event_frame(&self, seq: usize) -> Value {
        let event = self.spelled(&self.events[seq - 1]);
        if self.dialect.old {
            json!({"type": "event", "event": event})
        } else {
            json!({"type": "event", "seq": seq, "event": event})
        }
    }

    pub(super) fn greeting(&self, seen: &Seen) -> Vec<Value> {
        if self.dialect.old {
            return vec![json!({"type": "hello", "room_ref": ROOM_REF})];
        }
        let (head, after) =
            (self.events.len(), seen.query.get("after").map(|after| after.parse::<usize>().unwrap()));
        let (replay, from) = match after {
            None => ("none", head),
            Some(after) if after > head || head - after > self.dialect.page.unwrap_or(1_000) => {
                ("reset", head)
            }
            Some(after) => ("ok", after),
        };
        let hello = json!({"type": "hello", "room_ref": ROOM_REF, "seq": head, "replay": replay});
        [hello].into_iter().chain((from + 1..=head).map(|seq| self.event_frame(seq))).collect()
    }

    pub(super) fn refusal(&self, seen: &Seen) -> Option<(u16, Value)> {
        let header = |name: &str| seen.headers.get(name).map(String::as_str);
        let is_signed_in =
            header("x-agentmash-room") == Some(ROOM_REF) && header("x-agentmash-user").is_some();
        let needs_token = seen.method == "POST" && seen.path != "/rooms/tokens" && self.token.is_some();
        if seen.path.starts_with("/api/v1/fleet") || (self.dialect.old && seen.path.starts_with("/api/")) {
            Some((404, json!({"error": "Not found"})))
        } else if header("x-agentmash-room") != Some(KEY) && !is_signed_in {
            let (status, code) =
                if seen.path == "/rooms/self" { (404, "room_unknown") } else { (401, "room_unauthorized") };
            Some((status, json!({"error": "Unknown room", "code": code})))
        } else if needs_token && header("x-agentmash-token") != self.token.as_deref() {
            Some((401, json!({"error": "A developer token is required", "code": "token_required"})))
        } else {
            None
        }
    }

    pub(super) fn answer(&mut self, seen: &Seen) -> (u16, Value) {
        let minutes = seen.query.get("minutes").map_or(60, |minutes| minutes.parse().unwrap());
        let (body, token_mode) = (seen.body.clone(), if self.token.is_some() { "any" } else { "off" });
        match (seen.method.as_str(), seen.path.as_str()) {
            ("GET", "/rooms/self" | "/api/v1/room") => (
                200,
                json!({"label": "demo shop", "room_ref": ROOM_REF, "token_mode": token_mode, "stream_diffs": false}),
            ),
            ("GET", "/events") if self.dialect.old && minutes > 20_160 => (400, json!({"error": "minutes"})),
            ("GET", "/events") => (200, self.page(seen, minutes)),
            ("GET", "/activity") => (200, self.activity(minutes)),
            ("GET", "/collisions") => (200, self.collisions(seen, minutes)),
            ("GET", "/check") => (200, self.check(seen)),
            ("GET", "/claims") => (200, json!({"claims": self.claims})),
            ("GET", "/branches") => (200, json!({"memory_days": 7, "branches": []})),
            ("POST", "/events") => (201, json!({"ok": true, "id": self.store(body)})),
            ("POST", "/resolutions") => (201, self.resolve(body)),
            ("POST", "/claims") => (201, self.claim(body)),
            ("POST", "/claims/release") => {
                self.claims.retain(|claim| claim["id"] != body["claim_id"]);
                self.announce(json!({"type": "claim_released", "claim_id": body["claim_id"]}));
                (200, json!({"ok": true, "outcome": "released", "released": 1}))
            }
            ("POST", "/rooms/tokens") => (
                201,
                json!({"token": self.token, "developer": body["developer"], "source": "room-key", "room_ref": ROOM_REF}),
            ),
            _ => (404, json!({"error": "Not found"})),
        }
    }

    /// Newest first.
    fn recent(&self, minutes: i64) -> Vec<&Value> {
        let mut events: Vec<_> =
            self.events.iter().filter(|event| ts(event) >= now() - minutes * MINUTE).collect();
        events.sort_by_key(|event| std::cmp::Reverse((ts(event), event["id"].as_i64())));
        events
    }

    fn page(&self, seen: &Seen, minutes: i64) -> Value {
        let asked = seen.query.get("limit").map_or(100, |limit| limit.parse().unwrap());
        let limit = self.dialect.page.unwrap_or(1_000).min(asked);
        let cursor_of = |event: &Value| format!("{}.{}", ts(event), event["id"]);
        let mut events = self.recent(minutes);
        if let Some((time, id)) = seen.query.get("cursor").and_then(|cursor| cursor.split_once('.')) {
            events
                .retain(|event| (ts(event), event["id"].as_i64()) < (time.parse().unwrap(), id.parse().ok()));
        }
        let next_cursor = events.get(limit - 1).map(|last| cursor_of(last));
        let events: Vec<_> = events.iter().take(limit).map(|event| self.spelled(event)).collect();
        json!({"room_ref": ROOM_REF, "events": events, "next_cursor": next_cursor})
    }

    /// For each file, each developer's newest edit.
    fn editors(&self, minutes: i64) -> BTreeMap<&str, BTreeMap<&str, &Value>> {
        let mut files = BTreeMap::<_, BTreeMap<_, _>>::new();
        for edit in self.recent(minutes).into_iter().filter(|event| event["event_type"] == "edit") {
            let (path, developer) =
                (edit["file_path"].as_str().unwrap(), edit["developer"].as_str().unwrap());
            files.entry(path).or_default().entry(developer).or_insert(edit);
        }
        files
    }

    fn resolution_of(&self, path: &str, editors: &BTreeMap<&str, &Value>) -> Option<&Value> {
        let last_edit = iso(editors.values().map(|edit| ts(edit)).max().unwrap());
        self.resolutions
            .iter()
            .rfind(|each| each["file_path"] == path && each["at"].as_str().unwrap() >= &*last_edit)
    }

    fn activity(&self, minutes: i64) -> Value {
        let hot_file = |(path, editors): (&str, BTreeMap<&str, &Value>)| {
            let resolution = self
                .resolution_of(path, &editors)
                .map(|full| if self.dialect.terse { &Value::Bool(true) } else { full });
            let last_touched = iso(editors.values().map(|edit| ts(edit)).max().unwrap());
            json!({"file_path": path, "developers": Vec::from_iter(editors.keys()), "count": editors.len(),
                "last_touched": last_touched, "resolution": resolution})
        };
        let hot_files: Vec<_> = self
            .editors(minutes)
            .into_iter()
            .filter(|(_, editors)| editors.len() > 1)
            .map(hot_file)
            .collect();
        let mut sessions = BTreeMap::new();
        for event in self.recent(minutes) {
            let ended = event["event_type"] == "session_end";
            let session = sessions.entry((event["developer"].as_str(), event["session_id"].as_str())).or_insert_with(|| {
                json!({"developer": event["developer"], "session_id": event["session_id"], "task_hint": event["task_hint"],
                    "git_branch": event["git_branch"], "last_touched": iso(ts(event)), "last_ts": ts(event), "ended": ended,
                    "last_seen_ts": ts(event), "presence": if ended { "ended" } else { presence(event) }, "files": []})
            });
            if event["event_type"] == "edit" {
                let file = json!({"file_path": event["file_path"], "ts": ts(event), "change_summary": event["change_summary"]});
                session["files"].as_array_mut().unwrap().push(file);
            }
        }
        let events: Vec<_> = self.recent(minutes).iter().take(150).map(|event| self.spelled(event)).collect();
        json!({"now": iso(now()), "room_ref": ROOM_REF, "label": "demo shop", "window_minutes": minutes, "events": events,
            "sessions": Vec::from_iter(sessions.into_values()), "hot_files": hot_files, "claims": self.claims,
            "stream_diffs": false, "recent_diffs": [], "unmerged": [], "memory_days": 7})
    }

    fn collisions(&self, seen: &Seen, minutes: i64) -> Value {
        let mut collisions = Vec::new();
        for (path, editors) in self.editors(minutes) {
            if editors.len() < 2 || self.resolution_of(path, &editors).is_some() {
                continue;
            }
            let key = format!("{path}|{}", Vec::from_iter(editors.keys().copied()).join(","));
            let parties = editors.values().map(|edit| party(edit));
            match seen.query.get("developer").map(String::as_str) {
                None if self.dialect.terse => collisions.push(json!({"key": key})),
                None => collisions
                    .push(json!({"file_path": path, "key": key, "parties": Vec::from_iter(parties)})),
                Some(asker) => collisions.extend(editors.get(asker).map(|mine| {
                    let theirs: Vec<_> = parties.filter(|party| party["developer"] != asker).collect();
                    let shared = shared(&items(&mine["symbols"]), &theirs[0]);
                    json!({"file_path": path, "key": key, "mine": party(mine), "theirs": theirs,
                        "shared_symbols": shared, "same_branch": mine["git_branch"] == theirs[0]["branch"]})
                })),
            }
        }
        let mode = if seen.query.contains_key("advisory") { "approve" } else { "off" };
        json!({"reconcile_mode": mode, "window_minutes": minutes, "collisions": collisions})
    }

    fn check(&self, seen: &Seen) -> Value {
        let names = |list| {
            seen.query
                .get(list)
                .iter()
                .flat_map(|list| list.split_terminator(','))
                .map(Value::from)
                .collect::<Vec<_>>()
        };
        let (path, asker) = (&seen.query["file_path"], &seen.query["developer"]);
        let editors = self.editors(30);
        let edits = editors.values().flat_map(BTreeMap::values).filter(|edit| edit["developer"] != **asker);
        let holder = |edit: &&Value| {
            let is_same_file = edit["file_path"] == **path;
            let ours = names(if is_same_file { "symbols" } else { "imports" });
            let (symbols, has_both) =
                (shared(&ours, edit), !ours.is_empty() && !items(&edit["symbols"]).is_empty());
            let (kind, confidence) = match (symbols.is_empty(), is_same_file) {
                (false, _) => ("symbol", "high"),
                (true, true) => ("file", if has_both { "low" } else { "medium" }),
                (true, false) => return None,
            };
            Some(
                json!({"developer": edit["developer"], "file_path": edit["file_path"], "last_touched": iso(ts(edit)),
                "minutes_ago": (now() - ts(edit)) / MINUTE, "branch": edit["git_branch"], "task_hint": edit["task_hint"],
                "change_summary": edit["change_summary"], "checkout_id": edit["checkout_id"], "match_kind": kind,
                "confidence": confidence, "symbols": symbols, "presence": presence(edit), "presence_label": ""}),
            )
        };
        let holders: Vec<_> = edits.filter_map(holder).collect();
        let covers = |claim: &&Value| {
            items(&claim["paths"]).iter().any(|claimed| path.starts_with(claimed.as_str().unwrap()))
        };
        let mut claims: Vec<_> = self
            .claims
            .iter()
            .filter(|claim| claim["developer"] != **asker)
            .filter(covers)
            .cloned()
            .collect();
        claims
            .iter_mut()
            .for_each(|claim| claim["overlap"] = json!({"paths": claim["paths"], "symbols": []}));
        json!({"conflict": !holders.is_empty(), "holders": holders, "window_minutes": 30, "scope": "file",
            "claimed": !claims.is_empty(), "claims": claims, "stream_diffs": false, "unmerged": [], "memory_days": 7})
    }

    /// Settles the whole file, which is all that two parties need.
    pub fn resolve(&mut self, body: Value) -> Value {
        let editors =
            self.editors(7 * 24 * 60).remove(body["file_path"].as_str().unwrap()).unwrap_or_default();
        let with: Vec<String> =
            editors.keys().filter(|name| body["developer"] != **name).map(|name| name.to_string()).collect();
        let resolution = json!({"id": format!("res_{}", self.resolutions.len()), "file_path": body["file_path"],
            "developers": Vec::from_iter(editors.keys()), "resolved_by": body["developer"], "outcome": body["outcome"],
            "url": body["url"], "note": body["note"], "at": iso(now())});
        self.resolutions.push(resolution.clone());
        self.announce(json!({"type": "resolution", "resolution": resolution}));
        json!({"ok": true, "resolution": resolution, "settled": {"with": with, "between": []}, "still_open": false})
    }

    fn claim(&mut self, mut claim: Value) -> Value {
        claim["id"] = format!("claim_{}", self.seen.len()).into();
        (claim["created_at"], claim["expires_at"]) = (iso(now()).into(), iso(now() + 120 * MINUTE).into());
        self.claims.push(claim.clone());
        self.announce(json!({"type": "claim", "claim": claim}));
        json!({"ok": true, "claim": claim, "overlaps": []})
    }
}

fn presence(last: &Value) -> &'static str {
    match (now() - ts(last)) / MINUTE {
        ..2 => "active",
        2..15 => "idle",
        _ => "stale",
    }
}

fn party(edit: &Value) -> Value {
    json!({"developer": edit["developer"], "sessions": [edit["session_id"]], "branch": edit["git_branch"],
        "task_hint": edit["task_hint"], "change_summary": edit["change_summary"], "symbols": items(&edit["symbols"]),
        "minutes_ago": (now() - ts(edit)) / MINUTE})
}

fn shared(ours: &[Value], theirs: &Value) -> Vec<Value> {
    items(&theirs["symbols"]).into_iter().filter(|name| ours.contains(name)).collect()
}
