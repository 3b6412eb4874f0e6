//! What each git command does to work that is not committed.

use std::path::PathBuf;

use super::script::Folder;
use super::word::{Arguments, Word};
use super::{Among, Effects, Hazard, Reach};
use crate::protocol::RiskKind;

/// These leave every file in the work tree as it is.
const HARMLESS: &str = "add blame branch cat-file config describe diff fetch for-each-ref grep log ls-files ls-remote \
    ls-tree merge-base push reflog remote rev-list rev-parse shortlog show show-ref status tag";

struct Command<'a> {
    effects: &'a mut Effects,
    folder: Folder,
}

/// `words` follow the word `git`.
pub fn add_effects(effects: &mut Effects, mut words: &[Word], folder: &Folder) {
    let mut folder = folder.clone();
    let (name, words) = loop {
        let Some((first, rest)) = words.split_first() else { return };
        words = match (&*first.text, rest.split_first()) {
            ("-C" | "--work-tree", Some((target, rest))) => {
                folder = folder.enter(target);
                rest
            }
            ("-c" | "--git-dir" | "--namespace", Some((_, rest))) => rest,
            (flag, _) if flag.starts_with('-') => {
                let target = flag.strip_prefix("--work-tree=").map(|path| Word::partly(path, first.is_known));
                folder = target.map_or(folder.clone(), |target| folder.enter(&target));
                rest
            }
            (name, _) => break (name, rest),
        };
    };
    if Arguments::of(words, "-m").has("-h --help") {
        return;
    }
    let mut command = Command { effects, folder };
    let is_understood = command.read(name, words);
    if !is_understood && !HARMLESS.split_whitespace().any(|harmless| harmless == name) {
        command.effects.runs_in.push(command.folder.path);
    }
}

impl Command<'_> {
    /// Says whether the hazards are all that it does to the work tree.
    fn read(&mut self, name: &str, words: &[Word]) -> bool {
        let arguments = |value_flags| Arguments::of(words, value_flags);
        match name {
            "checkout" => return self.checkout(&arguments("-b -B --orphan --conflict --pathspec-from-file")),
            "restore" => return self.restore(&arguments("-s --source --pathspec-from-file")),
            "clean" => return self.clean(&arguments("-e --exclude")),
            "reset" => return self.reset(&arguments("")),
            "stash" => return self.stash(&arguments("-m --message --pathspec-from-file")),
            "worktree" => return self.worktree(&arguments("-b -B --reason")),
            "switch" => self.switch(&arguments("-c -C --create --force-create --orphan")),
            "add" | "stage" => self.add(&arguments("--pathspec-from-file")),
            "commit" => self.commit(&arguments(
                "-m -F -C -c -t --message --file --author --date --fixup --squash --trailer --cleanup --pathspec-from-file",
            )),
            "rebase" | "pull" | "merge" => self.integrate(name, &arguments("-m -s -X -x --onto --exec")),
            "rm" if arguments("").has("-f --force") && !arguments("").has("-n --dry-run --cached") => {
                self.named_files(RiskKind::Discard, Among::Tracked, &arguments(""), &arguments("").operands)
            }
            "checkout-index" if arguments("").has("-f --force") => {
                self.files(RiskKind::Discard, Among::Unstaged, &arguments("").operands)
            }
            "read-tree" if arguments("").has("-u") && arguments("").has("--reset") => self.files(RiskKind::Discard, Among::Tracked, &[]),
            _ => {}
        }
        false
    }

    fn hazard(&mut self, kind: RiskKind, reach: Reach) {
        self.effects.hazards.push(Hazard { folder: self.folder.path.clone(), kind, reach });
    }

    /// With no `paths`, or any that cannot be worked out, it is the whole checkout.
    fn files(&mut self, kind: RiskKind, among: Among, paths: &[&Word]) {
        let known: Option<Vec<String>> = paths.iter().map(|word| word.known().map(String::from)).collect();
        self.hazard(
            kind,
            Reach::Files { among, pathspecs: known.filter(|_| self.folder.is_known).unwrap_or_default() },
        );
    }

    /// For a command that does nothing unless it is given paths.
    fn named_files(&mut self, kind: RiskKind, among: Among, arguments: &Arguments, paths: &[&Word]) {
        if !paths.is_empty() || arguments.has("--pathspec-from-file") {
            self.files(kind, among, paths);
        }
    }

    fn checkout(&mut self, arguments: &Arguments) -> bool {
        let names_a_file = |word: &Word| {
            self.folder.file(word).is_some_and(|file| file.exists()) || word.text.contains(['*', ':'])
        };
        let commits = match (arguments.before_dashes, arguments.operands.first()) {
            (Some(count), _) => count,
            (None, Some(first))
                if arguments.has("-b -B --orphan") || (first.is_known && !names_a_file(first)) =>
            {
                1
            }
            (None, _) => 0,
        };
        let (commit, paths) = arguments.operands.split_at(commits);
        // Git takes a lone word for a branch if it can, even when a file has that name.
        if let ([word], None, []) = (paths, arguments.before_dashes, commit) {
            let reach = word.known().map_or(Reach::Branch(None), |name| Reach::BranchOrFile(name.into()));
            self.hazard(RiskKind::Switch, reach);
        }
        if !paths.is_empty() || arguments.has("--pathspec-from-file") {
            self.files(
                RiskKind::Discard,
                if commit.is_empty() { Among::Unstaged } else { Among::Tracked },
                paths,
            );
            return true;
        }
        // The one word may also be a file that somebody has deleted.
        self.named_files(RiskKind::Discard, Among::Unstaged, arguments, commit);
        self.switch(arguments);
        false
    }

    fn switch(&mut self, arguments: &Arguments) {
        if arguments.has("-f --force --discard-changes") {
            self.files(RiskKind::Discard, Among::Tracked, &[]);
        }
        let created = arguments.values("-b -B -c -C --create --force-create --orphan").pop();
        match created.or(arguments.operands.first().copied()) {
            Some(branch) if branch.text != "HEAD" => {
                self.hazard(RiskKind::Switch, Reach::Branch(Some(branch.text.clone())))
            }
            _ if arguments.has("-d --detach") => self.hazard(RiskKind::Switch, Reach::Branch(None)),
            _ => {}
        }
    }

    fn restore(&mut self, arguments: &Arguments) -> bool {
        match (arguments.has("-S --staged"), arguments.has("-W --worktree")) {
            (true, false) => self.unstage(&arguments.operands),
            (false, _) if !arguments.has("-s --source") => {
                self.named_files(RiskKind::Discard, Among::Unstaged, arguments, &arguments.operands)
            }
            _ => self.named_files(RiskKind::Discard, Among::Tracked, arguments, &arguments.operands),
        }
        true
    }

    fn reset(&mut self, arguments: &Arguments) -> bool {
        if arguments.has("--hard --merge") {
            self.files(
                RiskKind::Discard,
                if arguments.has("--hard") { Among::Tracked } else { Among::Staged },
                &[],
            );
        } else if !arguments.has("--soft --keep") {
            let is_path = |word: &&Word| self.folder.file(word).is_none_or(|file| file.exists());
            self.unstage(&arguments.operands.iter().copied().filter(is_path).collect::<Vec<_>>());
        }
        !arguments.has("--hard --merge --keep")
    }

    /// A commit later in the script will not take these.
    fn unstage(&mut self, paths: &[&Word]) {
        let files = paths.iter().filter_map(|path| self.folder.file(path));
        self.effects.unstaged.extend(files.chain(paths.is_empty().then(|| PathBuf::from("/"))));
    }

    fn clean(&mut self, arguments: &Arguments) -> bool {
        if arguments.has("-f --force") && arguments.has("-x -X") && !arguments.has("-n --dry-run") {
            let named: Option<Vec<_>> =
                arguments.operands.iter().map(|word| word.known().map(String::from)).collect();
            let spared = arguments
                .values("-e --exclude")
                .into_iter()
                .map(|it| format!(":(exclude,glob)**/{}", it.text));
            let pathspecs = named.unwrap_or_default().into_iter().chain(spared).collect();
            self.hazard(RiskKind::Discard, Reach::IgnoredSecrets { pathspecs });
        }
        if arguments.has("-f --force") && !arguments.has("-n --dry-run -X") {
            let among = if arguments.has("-d") || !arguments.operands.is_empty() {
                Among::Untracked
            } else {
                Among::UntrackedBesideTracked
            };
            if arguments.count("-f --force") > 1 && among == Among::Untracked {
                let named: Option<Vec<_>> =
                    arguments.operands.iter().map(|word| self.folder.file(word)).collect();
                let below =
                    named.filter(|named| !named.is_empty()).unwrap_or_else(|| vec![self.folder.path.clone()]);
                self.hazard(
                    RiskKind::Discard,
                    Reach::NestedWorktrees { below, ignored_too: arguments.has("-x") },
                );
            }
            let spared = |pattern: &Word| {
                [
                    format!(":(exclude,glob)**/{}", pattern.text.trim_matches('/')),
                    format!(":(exclude,glob)**/{}/**", pattern.text.trim_matches('/')),
                ]
            };
            let here = arguments.operands.is_empty().then(|| ".".to_owned());
            let more: Vec<Word> = arguments
                .values("-e --exclude")
                .into_iter()
                .flat_map(spared)
                .chain(here)
                .map(|text| Word::quoted(&text))
                .collect();
            self.files(
                RiskKind::Discard,
                among,
                &arguments.operands.iter().copied().chain(&more).collect::<Vec<_>>(),
            );
        }
        true
    }

    fn stash(&mut self, arguments: &Arguments) -> bool {
        let has_action = arguments.before_dashes != Some(0);
        let (action, rest) = match arguments.operands.split_first().filter(|_| has_action) {
            Some((action, rest)) => (&*action.text, rest),
            None => ("push", &arguments.operands[..]),
        };
        let number = |word: Option<&&Word>| {
            word.map_or(Some(0), |word| {
                word.text.trim_start_matches("stash@{").trim_end_matches('}').parse().ok()
            })
        };
        let entries = match action {
            "push" | "save" => {
                let among = match () {
                    () if arguments.has("-u --include-untracked -a --all") => Among::Everything,
                    () if arguments.has("-S --staged") => Among::Staged,
                    () => Among::Tracked,
                };
                self.files(RiskKind::Stash, among, if action == "push" { rest } else { &[] });
                self.effects.commits_in.push(self.folder.path.clone());
                return true;
            }
            "pop" | "apply" | "drop" => number(rest.first()).map(Some),
            "branch" => number(rest.get(1)).map(Some),
            "clear" => Some(None),
            _ => return true,
        };
        entries.into_iter().for_each(|entry| self.hazard(RiskKind::StashEntry, Reach::StashEntry(entry)));
        false
    }

    fn add(&mut self, arguments: &Arguments) {
        let among = if arguments.has("-u --update") { Among::Tracked } else { Among::Everything };
        match () {
            () if arguments.has("-n --dry-run -N --intent-to-add -p --patch -i --interactive") => {}
            () if arguments.has("-A --all -u --update") => {
                self.files(RiskKind::Commit, among, &arguments.operands)
            }
            () => self.named_files(RiskKind::Commit, among, arguments, &arguments.operands),
        }
    }

    fn commit(&mut self, arguments: &Arguments) {
        if arguments.has("--dry-run") {
            return;
        }
        if arguments.has("-a --all") {
            self.files(RiskKind::Commit, Among::Tracked, &[]);
        } else if arguments.has("-i --include")
            || (arguments.operands.is_empty() && !arguments.has("-o --only"))
        {
            self.hazard(RiskKind::Commit, Reach::Staged { except: self.effects.unstaged.clone() });
        }
        self.named_files(RiskKind::Commit, Among::Tracked, arguments, &arguments.operands);
        if arguments.has("--amend") && !self.effects.commits_in.contains(&self.folder.path) {
            self.hazard(RiskKind::Amend, Reach::Head);
        }
        self.effects.commits_in.push(self.folder.path.clone());
    }

    fn integrate(&mut self, name: &str, arguments: &Arguments) {
        if name == "rebase" && arguments.has("--abort --skip") {
            return self.files(RiskKind::Discard, Among::Tracked, &[]);
        }
        if arguments.has("--continue --abort --skip --quit --edit-todo --show-current-patch") {
            return;
        }
        let declines = arguments.has("--no-rebase --ff-only")
            || arguments.values("--rebase").iter().any(|value| value.text == "false");
        // `None` leaves it to git's configuration.
        let rebases = match name {
            "pull" if !declines => arguments.has("-r --rebase").then_some(true),
            _ => Some(name == "rebase"),
        };
        let if_it_rebases = |reach: Reach| match rebases {
            Some(rebases) => rebases.then_some(reach),
            None => Some(Reach::IfConfigured(&["pull.rebase"], reach.into())),
        };
        let stash = || Reach::Files { among: Among::Tracked, pathspecs: Vec::new() };
        let stash_if = |settings: &'static [&'static str]| {
            Reach::IfConfigured(&settings[usize::from(name != "pull")..], stash().into())
        };
        let stashes = match () {
            () if arguments.has("--autostash") => [Some(stash()), None],
            () if arguments.has("--no-autostash") => [None, None],
            () => [
                if_it_rebases(stash_if(&["pull.autoStash", "rebase.autoStash"])),
                (rebases != Some(true)).then(|| stash_if(&["pull.autoStash", "merge.autoStash"])),
            ],
        };
        stashes.into_iter().flatten().for_each(|reach| self.hazard(RiskKind::Stash, reach));
        if let Some(reach) = if_it_rebases(Reach::Branch(None)) {
            self.hazard(RiskKind::Switch, reach);
        }
    }

    fn worktree(&mut self, arguments: &Arguments) -> bool {
        match arguments.operands[..] {
            [action, target, ..] if action.text == "add" => {
                self.effects.new_worktrees.extend(self.folder.file(target))
            }
            [action, target] if action.text == "remove" && arguments.has("-f --force") => {
                self.hazard(RiskKind::Discard, Reach::Worktree(target.known().map(PathBuf::from)));
            }
            _ => {}
        }
        true
    }
}
