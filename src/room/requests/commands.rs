//! A person's commands to the room and its agents, and the room's settings.

use crate::protocol::request::{Configure, Done, GiveCommand, PersonCommand, Rejection};
use crate::protocol::*;
use crate::room::leases::{self, has_ended};
use crate::room::{Room, Rule, agents, claims, delivery, escalation, input, overlap, turns};

impl Rule for GiveCommand {
    fn apply(self, room: &mut Room) -> Result<Done, Rejection> {
        let by = input::person(self.by)?;
        super::authority::screen_command(&by, &self.order)?;
        let (action, summary) = match self.order {
            PersonCommand::Tell { agent, text } => {
                ("agent.told", send_message(room, &by, &agent, &text, None)?)
            }
            PersonCommand::TellAfter { agent, text, after } => {
                ("agent.told", send_message(room, &by, &agent, &text, Some(after))?)
            }
            PersonCommand::Rename { agent, name } => ("agent.renamed", agents::rename(room, &agent, &name)?),
            PersonCommand::SetMode { mode } => {
                room.ledger.defer(Settings { mode, ..room.rows().settings.clone() });
                ("room.mode", format!("the mode is {mode}"))
            }
            PersonCommand::SetBase { base } => {
                let base: Option<Branch> = input::label(base.as_deref());
                let summary = format!("the base is {}", base.as_deref().unwrap_or("the default branch"));
                room.ledger.defer(Settings { base, ..room.rows().settings.clone() });
                ("room.base", summary)
            }
            PersonCommand::IgnorePath { path, ignored } => ("room.ignore", ignore_path(room, path, ignored)),
            PersonCommand::ReleaseHold { checkout, path } => {
                let hold = room.ledger.get::<Hold>(&(checkout, path.clone())).cloned();
                let hold = hold.ok_or_else(|| Rejection::Unknown(format!("nobody holds {path} any more")))?;
                turns::release(room, &hold);
                delivery::post(room, &hold.agent, Notice::HoldLost { path: path.clone(), to: None }, None);
                ("hold.released", format!("{path} is free"))
            }
            PersonCommand::ReleaseLease { lease } => {
                let held = leases::get(room, &lease)?;
                if !held.is_live() {
                    return Err(has_ended(&held));
                }
                leases::end(room, held, LeaseState::Released, Some(by.name.to_string()));
                ("lease.revoked", format!("{lease} is released"))
            }
            PersonCommand::ReleaseClaim { claim } => {
                if claims::release_where(room, |_, held| held.id == claim) == 0 {
                    return Err(room.unknown_id("claim", "claim_", &claim));
                }
                ("claim.released", format!("{claim} is released"))
            }
            PersonCommand::Unpin { decision } => {
                escalation::unpin(room, &decision)?;
                ("escalation.unpinned", format!("{decision} no longer stands"))
            }
        };
        room.audit(room.entry_by_person(&by, action).saying(&summary));
        Ok(Done { summary })
    }
}

fn send_message(
    room: &mut Room,
    by: &Person,
    id: &AgentId,
    text: &str,
    after: Option<Branch>,
) -> Result<String, Rejection> {
    let text = input::written("text", text, input::NOTE_CHARS)?;
    let (agent, name) = (agents::present(room, id)?, room.rows().name_of(id));
    if agent.has_ended() {
        return Err(Rejection::Conflict(format!("{name} has ended its session")));
    }
    if agent.product.is_pseudo() || agent.events_only {
        return Err(Rejection::Conflict(format!("{name} has no hooks that could carry a message")));
    }
    // Neither what an agent relays, nor a name that anyone could claim, is the developer's own word.
    let own_developer =
        by.name == agent.developer && by.relayed_by.is_none() && room.requester.is_authenticated;
    if let Some(after) = after {
        let summary = format!("held for {name} until {} has landed", text::inert(&after));
        delivery::hold(
            room,
            HeldMessage { agent: id.clone(), after, from: by.name.clone(), text, own_developer },
        )?;
        return Ok(summary);
    }
    delivery::post(room, id, Notice::Tell { from: by.name.clone(), text, own_developer }, None);
    Ok(format!("queued for {name}"))
}

fn ignore_path(room: &mut Room, path: RepoPath, ignored: bool) -> String {
    let mut settings = room.rows().settings.clone();
    if ignored {
        overlap::drop_collisions_under(room, &path);
        settings.ignored_paths.insert(path.clone());
    } else {
        settings.ignored_paths.remove(&path);
    }
    room.ledger.defer(settings);
    format!("{path} is {}", if ignored { "ignored" } else { "watched again" })
}

impl Rule for Configure {
    fn apply(self, room: &mut Room) -> Result<Settings, Rejection> {
        super::authority::screen_settings(&self.by)?;
        let old = room.rows().settings.clone();
        let settings = Settings {
            label: input::written_if_any("label", self.label, input::NAME_CHARS)?.or(old.label.clone()),
            mode: self.mode.unwrap_or(old.mode),
            turns: self.turns.unwrap_or(old.turns),
            base: self.base.map_or(old.base.clone(), |base| input::label(Some(&base))),
            fleet_scope: self.fleet_scope.unwrap_or(old.fleet_scope),
            scope: self.scope.unwrap_or(old.scope),
            reconcile_mode: self.reconcile_mode.unwrap_or(old.reconcile_mode),
            token_mode: self.token_mode.unwrap_or(old.token_mode),
            stream_diffs: self.stream_diffs.unwrap_or(old.stream_diffs),
            window_minutes: input::in_range(
                "window_minutes",
                self.window_minutes.unwrap_or(old.window_minutes),
                1..=1_440,
            )?,
            idle_minutes: input::in_range(
                "idle_minutes",
                self.idle_minutes.unwrap_or(old.idle_minutes),
                1..=1_440,
            )?,
            retention_days: input::in_range(
                "retention_days",
                self.retention_days.unwrap_or(old.retention_days),
                1..=365,
            )?,
            memory_days: input::in_range(
                "memory_days",
                self.memory_days.unwrap_or(old.memory_days),
                0..=365,
            )?,
            ..old.clone()
        };
        if settings != old {
            let by = Person { name: input::label(Some(&self.by.name)).unwrap_or_default(), relayed_by: None };
            room.audit(room.entry_by_person(&by, "room.settings").saying(differences(&old, &settings)));
            room.ledger.defer(settings.clone());
        }
        Ok(settings)
    }
}

fn differences(old: &Settings, new: &Settings) -> String {
    macro_rules! changed {
        ($($field:ident),+) => {
            [$((old.$field != new.$field).then(|| format!("{} {}", stringify!($field), new.$field))),+]
        };
    }
    let changes = changed!(
        mode,
        turns,
        fleet_scope,
        scope,
        reconcile_mode,
        token_mode,
        stream_diffs,
        window_minutes,
        idle_minutes,
        retention_days,
        memory_days
    );
    let label = (old.label != new.label).then(|| "label".to_owned());
    let base = (old.base != new.base).then(|| format!("base {}", new.base.as_deref().unwrap_or("default")));
    changes.into_iter().chain([label, base]).flatten().collect::<Vec<_>>().join(", ")
}
