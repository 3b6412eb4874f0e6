//! Every command. Dispatch, the footer, help, the palette and `docs/keys.md` all read this table.

use crate::protocol::words;

words! {
    Group {
        Settle = "Settle",
        Branches = "Branches",
        Selection = "Selection",
        Move = "Move",
        Views = "Views",
        Room = "Room and terminal",
    }
}

pub struct Binding {
    pub command: Command,
    /// Its name under `[keys]` in the config.
    pub name: &'static str,
    pub group: Group,
    pub keys: &'static [&'static str],
    /// Hints with a higher rank leave a narrow footer first; 0 is never there.
    pub footer_rank: u8,
    pub help: &'static str,
}

macro_rules! bindings {
    ($($group:ident { $($command:ident $name:literal [$($key:literal),+] $rank:literal $help:literal;)+ })+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Command {
            $($($command,)+)+
        }

        /// In the order of [`Command`].
        pub const BINDINGS: &[Binding] = &[$($(Binding {
            command: Command::$command,
            name: $name,
            group: Group::$group,
            keys: &[$($key),+],
            footer_rank: $rank,
            help: $help,
        },)+)+];
    };
}

bindings! {
    Settle {
        Undo "undo" ["u"] 2 "Take back a decision before it is sent, or discard one that failed";
        Resend "resend" ["S"] 2 "Send a failed decision again";
        SideA "side_a" ["a"] 3 "Side a wins, or keeps its turn on the file";
        SideB "side_b" ["b"] 3 "Side b wins, or goes first on the file";
        Both "both" ["="] 4 "Let both sides go on";
        Confirm "confirm" ["c"] 4 "Confirm the verdict that an agent recommends";
        Resolve "resolve" ["r"] 4 "Resolve a collision: then p pull request, m merged, n no conflict, d dismissed";
        Write "write_decision" ["n"] 5 "Write a decision for both sides";
        Allow "allow" ["A"] 4 "In strict mode, acknowledge a collision so that its agents may go on";
        Tell "tell" ["t"] 5 "Tell the agent about a break or a rewrite, reply to it, or send it your review comments";
        Take "take_change" ["T"] 5 "Have the agent bring in the change that breaks it, and adapt";
        Restore "restore" ["U"] 3 "Put lost work back, merged with what was written since";
        MergeOrder "merge_order" ["o"] 6 "Set which of two branches merges first";
        Ignore "ignore" ["x"] 5 "Take an item off the queue, or release a hold, a lease or a claim";
        Pin "pin" ["p"] 5 "Pin a decision to its symbols as a standing decision, or unpin it";
    }
    Branches {
        Check "check" ["V"] 3 "Run the project's own check on the merged branches, or stop it";
        Land "land" ["L"] 3 "Check the branch, and merge it into the base";
        UndoLanding "undo_landing" ["Z"] 6 "Take the last landing back";
        CatchUp "catch_up" ["F"] 3 "Tell each branch that conflicts with the base to catch up";
        TellAfter "tell_after" ["H"] 10 "Hold a message for the agent until another branch has landed";
        RemoveWorktree "remove_worktree" ["D"] 4 "Remove a worktree that has landed";
        Base "base" ["O"] 8 "Change the base that branches are measured against and land on";
    }
    Selection {
        Changes "changes" ["v"] 5 "Review an agent's or a branch's whole change, or show the changes of each side";
        Comment "comment" ["i"] 2 "In a review, comment on the line";
        Open "details" ["enter"] 8 "Show the details on the whole screen, or go to the room";
        Thread "thread" ["w"] 12 "Write in the symbol's thread";
        Edit "edit" ["e"] 12 "Open $EDITOR at the line";
        Copy "copy" ["y"] 0 "Copy the path, link or name to the clipboard";
        History "history" ["f"] 13 "Find its history in the Activity view";
        Rename "rename" ["N"] 11 "Rename the agent";
        Pane "tmux_pane" ["P"] 6 "Jump to the agent's tmux pane";
        IgnorePath "ignore_path" ["X"] 0 "Ignore the path for good, or watch it again";
        Shell "shell" ["!"] 13 "Open a shell in its worktree";
        OwnCommands "own_commands" ["$"] 0 "List your own commands, from [commands] in the config";
    }
    Move {
        NextFinished "next_finished" ["d"] 4 "To the next agent that has finished, and its last message";
        Down "down" ["j", "down"] 9 "Down";
        Up "up" ["k", "up"] 0 "Up";
        Left "left" ["h", "left"] 4 "Fold a folder; the earlier period; the previous side or file";
        Right "right" ["l", "right"] 4 "Unfold a folder; the later period; the next side or file";
        Top "top" ["g", "home"] 0 "To the top, where a feed follows new events";
        Bottom "bottom" ["G", "end"] 0 "To the bottom, where Activity loads older records";
        PageDown "page_down" ["pgdn", "ctrl-d"] 0 "A page down";
        PageUp "page_up" ["pgup", "ctrl-u"] 0 "A page up";
        DetailsDown "details_down" ["J"] 9 "Scroll the details down; in a review, to the next change";
        DetailsUp "details_up" ["K"] 0 "Scroll the details up; in a review, to the previous change";
        NextPane "next_pane" ["tab"] 11 "The next pane";
        PreviousPane "previous_pane" ["shift-tab"] 0 "The previous pane";
        Back "back" ["esc"] 2 "Close what is open, or clear the filter";
    }
    Views {
        ShowRoom "room" ["1"] 0 "Room: what needs you, who is here, hot zones and the feed";
        ShowDecide "decide" ["2"] 0 "Decide: the queue in full, and past decisions";
        ShowCollisions "collisions" ["3"] 0 "Collisions: the files that agents share, and whether they merge";
        ShowRadar "radar" ["4"] 0 "Radar: broken contracts and rewritten files";
        ShowMap "map" ["5"] 0 "Map: who waits for whom, and who uses whose change";
        ShowWork "work" ["6"] 0 "Work: intents, holds, leases and claims";
        ShowActivity "activity" ["7"] 0 "Activity: timeline, audit trail and threads";
        ShowDigest "digest" ["8"] 0 "Digest: a period against the one before";
        ShowBranches "branches" ["9"] 0 "Branches: what conflicts, the order to land in, checks and landing";
        ShowRooms "all_rooms" ["0"] 0 "All: every room that you know, with what waits in it";
        NextView "next_view" ["]"] 0 "The next view";
        PreviousView "previous_view" ["["] 0 "The previous view";
        Filter "filter" ["/"] 10 "Filter by words, agent:, path:, symbol: or class:; ! negates a term";
        Sort "sort" ["s"] 14 "Sort the pane by rank, time or name; in the Digest, choose the period";
        Pause "pause" ["space"] 11 "Pause or resume the feed";
        Away "away" ["W"] 0 "Show again what happened while you were away";
    }
    Room {
        Connect "connect" ["C"] 4 "Connect this repository and the agents on this machine";
        Mode "mode" ["m"] 0 "Change the room's mode: advise, guard or strict";
        Rooms "rooms" ["R"] 0 "Change to another room that you know";
        Bell "bell" ["B"] 0 "Mute or unmute the bell and notifications";
        Mouse "mouse" ["M"] 0 "Turn the mouse on or off; while off, dragging selects text";
        Repaint "repaint" ["ctrl-l"] 0 "Repaint the screen";
        Suspend "suspend" ["ctrl-z"] 0 "Suspend to the shell";
        Palette "palette" [":"] 0 "Find a command by name";
        Help "help" ["?"] 1 "List the keys, and what each would do now";
        Quit "quit" ["q"] 5 "Send what is waiting, and quit; ctrl-c always does";
    }
}

impl Command {
    /// These got their keys after the first release. A config may use such a key already, and then keeps it.
    pub const NEWER: &[Self] = &[
        Self::Comment,
        Self::Shell,
        Self::OwnCommands,
        Self::NextFinished,
        Self::ShowRooms,
        Self::ShowBranches,
        Self::Both,
        Self::Check,
        Self::Land,
        Self::UndoLanding,
        Self::CatchUp,
        Self::TellAfter,
        Self::RemoveWorktree,
        Self::Base,
    ];

    pub fn binding(self) -> &'static Binding {
        &BINDINGS[self as usize]
    }
}
