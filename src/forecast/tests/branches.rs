//! Which branches count, against which base, and when one has landed.

use std::time::Duration;

use super::*;

#[test]
fn a_branch_has_landed_however_the_base_took_it() {
    let ways = ["merge -q --ff-only a", "merge -q --no-ff a", "merge -q --squash a", "cherry-pick -x a~1 a"];
    for way in ways {
        let repo = Repo::new(&["a", "fresh"]);
        for line in [3, 9] {
            repo.edit("a", "f", line, "a");
            repo.commit("a");
        }
        assert_eq!(side(&repo.forecast(), "a").work.state, BranchState::Ready);
        repo.git("main", way);
        repo.commit("main");
        assert_eq!(side(&repo.forecast(), "a").work.state, BranchState::Landed, "{way}");
        repo.edit("main", "f", 3, "changed again");
        repo.commit("main");
        repo.git("fresh", "merge -q main");
        let forecast = repo.forecast();
        let states = ["a", "fresh", "main"].map(|name| side(&forecast, name).work.state);
        assert_eq!(states, [BranchState::Landed, BranchState::Empty, BranchState::Empty], "{way}");
        assert!(forecast.pairs.is_empty());
    }
}

#[test]
fn old_work_is_stale_and_a_branch_outlives_its_worktree() {
    let repo = Repo::new(&["a", "b"]);
    for name in ["a", "b"] {
        repo.edit(name, "f", 3, name);
        repo.commit(name);
    }
    repo.git("main", "worktree add -q -b c ../c a");
    repo.edit("c", "g", 3, "c");
    repo.commit("c");
    repo.git("main", "worktree remove ../b");
    assert!(repo.trouble().is_empty());
    let mut options = Options { branches: Branches::Named(vec!["b".into()]), ..Options::default() };
    let forecast = repo.forecaster("main").survey(&options).unwrap();
    assert_eq!(trouble(&forecast), ["a+b conflict f", "c+b conflict f"]);
    assert_eq!(side(&forecast, "c").work.stacked_on, [side(&forecast, "a").work.id.clone()]);
    let ids = ["a", "b"].map(|name| &side(&forecast, name).work.id);
    assert_eq!(hunks(&repo.checkout("a"), &repo.path("cache"), ids[0], ids[1], &path("f")).unwrap().len(), 1);

    options.now = Timestamp::now() + Duration::from_hours(8 * 24);
    assert_eq!(side(&repo.forecaster("main").survey(&options).unwrap(), "a").work.state, BranchState::Stale);
}

#[test]
fn another_clones_commit_is_tried_if_this_one_has_it() {
    let repo = Repo::new(&["a", "b"]);
    for name in ["a", "b"] {
        repo.edit(name, "f", 3, name);
        repo.commit(name);
    }
    repo.git("main", "worktree remove ../b");
    let known = repo.git("main", "rev-parse b").trim().into();
    let foreign = vec![("far".into(), "1".repeat(40).into()), ("near".into(), known)];
    let forecast = repo.forecaster("main").survey(&Options { foreign, ..Options::default() }).unwrap();
    assert_eq!((trouble(&forecast), forecast.sides.len()), (vec!["a+near conflict f".to_owned()], 3));
}

#[test]
fn what_the_upstream_has_is_no_agents_change() {
    let repo = Repo::new(&[]);
    repo.git(".", "clone -q main clone");
    repo.git("clone", "worktree add -q -b early ../early");
    repo.edit("main", "f", 3, "upstream");
    repo.commit("main");
    repo.git("clone", "fetch -q");
    repo.git("clone", "worktree add -q -b late ../late origin/main");
    repo.edit("late", "g", 3, "late");
    repo.edit("early", "f", 3, "early");
    for behind in [0, 1] {
        let forecast = repo.forecaster("clone").survey(&Options::default()).unwrap();
        let late = &side(&forecast, "late").work;
        assert_eq!((late.ahead, late.behind, late.files.len()), (0, behind, 1));
        assert_eq!(trouble(&forecast), ["main+early conflict f"]);
        // From here on the local base has diverged from its upstream.
        repo.write("clone", "local", "x\n");
        repo.commit("clone");
    }
}

#[test]
fn the_base_can_be_any_branch_that_exists() {
    let repo = Repo::new(&["epic"]);
    repo.edit("epic", "f", 3, "epic");
    repo.commit("epic");
    repo.git("main", "worktree add -q --detach ../part epic");
    repo.edit("part", "g", 3, "part");
    let with_base = |base: &str| {
        repo.forecaster("main").survey(&Options { base: Some(base.into()), ..Options::default() }).unwrap()
    };
    assert_eq!(
        [with_base("main"), with_base("epic")].map(|forecast| forecast.sides[3].work.files.len()),
        [2, 1]
    );
    assert_eq!(
        with_base("nope").sides[0].work.problem.as_deref(),
        Some("there is no branch `nope` to be its base")
    );
}

#[test]
fn a_branch_that_commits_just_after_its_snapshot_has_not_landed() {
    let repo = Repo::new(&["a"]);
    let mut forecaster = repo.forecaster("main");
    for name in ["main", "a"] {
        forecaster.put(Snapshot::take(forecaster.objects(), &repo.checkout(name)));
    }
    repo.edit("a", "f", 1, "new");
    repo.commit("a");
    let works = forecaster.forecast(&Options::default()).unwrap().works();
    assert!(works.len() >= 2 && works.iter().all(|work| work.state != BranchState::Landed), "{works:?}");
}

#[test]
fn a_squashed_branch_stays_landed_when_the_base_moves_its_new_file_but_not_when_it_reverts_it() {
    for (then, state) in [("mv new moved", BranchState::Landed), ("revert -n HEAD", BranchState::Ready)] {
        let repo = Repo::new(&["a"]);
        repo.write("a", "new", &numbers("new"));
        repo.commit("a");
        // Otherwise the squash could be the very same commit.
        repo.commit("main");
        for step in ["merge -q --squash a", then] {
            repo.git("main", step);
            repo.commit("main");
        }
        assert_eq!(side(&repo.forecast(), "a").work.state, state, "{then}");
    }
}

#[test]
fn work_on_the_base_conflicts_with_the_upstream_before_and_after_its_commit() {
    let repo = Repo::new(&[]);
    repo.git(".", "clone -q main clone");
    repo.edit("main", "f", 3, "upstream");
    repo.commit("main");
    repo.git("clone", "fetch -q");
    repo.edit("clone", "f", 3, "local");
    for diverged_in in [vec![], vec![path("f")]] {
        let forecast = repo.forecaster("clone").survey(&Options::default()).unwrap();
        assert_eq!(trouble(&forecast), ["main+main conflict f"]);
        assert_eq!(forecast.diverged_in, diverged_in);
        let crate::protocol::Trial { a, b, .. } = &forecast.pairs[0].trial;
        let hunks = hunks(&repo.checkout("clone"), &repo.path("cache"), a, b, &path("f")).unwrap();
        assert_eq!([&*hunks[0].a[0], &*hunks[0].b[0]], ["upstream", "local"]);
        repo.commit("clone");
    }
}
