//! Random histories, held against a real `git merge`.

use proptest::prelude::*;

use super::*;

/// The files in which a real `git merge` of all that two folders hold stops.
fn real_conflicts(repo: &Repo, ours: &str, theirs: &str) -> Vec<String> {
    let [ours, theirs] = [ours, theirs].map(|name| {
        let head = repo.git(name, "rev-parse HEAD");
        repo.git("judge", &format!("--work-tree={} add -A", repo.path(name).display()));
        let tree = repo.git("judge", "write-tree");
        repo.git("judge", &format!("commit-tree -m All -p {} {}", head.trim(), tree.trim())).trim().to_owned()
    });
    repo.git("judge", &format!("reset -q --hard {ours}"));
    repo.git("judge", "clean -fdq");
    let _ = repo.try_git("judge", &format!("merge -q --no-commit --no-ff {theirs}"));
    let unmerged = repo.git("judge", "diff --name-only --diff-filter=U");
    repo.git("judge", "reset -q --hard");
    unmerged.lines().map(str::to_owned).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(4, |cases| cases.parse().unwrap()),
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 40,
        ..ProptestConfig::default()
    })]

    /// One forecaster follows the steps, so whatever it wrongly keeps from an earlier one shows.
    #[test]
    fn each_verdict_is_what_a_real_merge_gives(steps in prop::collection::vec((0..3_usize, 0..12_u8, 0..5_usize, 1..8_usize), 14)) {
        let repo = Repo::new(&["a", "b"]);
        repo.git(".", "clone -q --shared main judge");
        let mut forecaster = repo.forecaster("main");
        forecaster.survey(&Options::default()).unwrap();
        for (number, (who, action, file, line)) in steps.into_iter().enumerate() {
            let (who, names) = (["a", "b", "main"][who], ["f", "g", "d/x", "d/y", "e/x"]);
            let (name, other) = (names[file], repo.path(who).join(names[(file + line) % 5]));
            let file = repo.path(who).join(name);
            match action {
                0..=5 if file.exists() => repo.edit(who, name, line, &format!("step {}", number % 5)),
                0..=5 => repo.write(who, name, &numbers(&format!("new {line}"))),
                6 => drop(fs::remove_file(file)),
                7 => drop(fs::create_dir_all(other.parent().unwrap()).and_then(|()| fs::rename(file, other))),
                8 => repo.commit(who),
                9 | 10 => {
                    repo.commit(who);
                    let (command, onto) = (if action == 9 { "rebase" } else { "merge" }, if who == "main" { "a" } else { "main" });
                    if repo.try_git(who, &format!("{command} -q {onto}")).is_err() {
                        repo.git(who, &format!("{command} --abort"));
                    }
                }
                _ => {
                    forecaster = repo.forecaster("main");
                    forecaster.survey(&Options::default()).unwrap();
                }
            }
            if who == "main" {
                repo.commit("main");
            }
            forecaster.put(Snapshot::take(forecaster.objects(), &repo.checkout(who)));
            let forecast = forecaster.forecast(&Options::default()).unwrap();
            let (base, a, b) = (&forecast.sides[0], side(&forecast, "a"), side(&forecast, "b"));
            let said = |ours: &Side, theirs: &Side| -> Vec<String> {
                let pair = forecast.pair(&ours.work.id, &theirs.work.id);
                pair.iter().flat_map(|pair| pair.paths(Merge::Conflict)).map(ToString::to_string).collect()
            };
            let mut with_base = Vec::new();
            for side in [a, b].into_iter().filter(|side| side.work.state != BranchState::Landed) {
                let real = real_conflicts(&repo, &side.name(), "main");
                prop_assert_eq!(&said(base, side), &real, "step {}, {}", number, side.name());
                with_base.extend(real);
            }
            if a.is_live() && b.is_live() {
                let (said, mut real) = (said(a, b), real_conflicts(&repo, "a", "b"));
                real.retain(|name| said.contains(name) || a.fork == b.fork || !with_base.contains(name));
                prop_assert_eq!(said, real, "step {}", number);
            }
        }
    }
}
