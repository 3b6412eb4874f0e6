//! Trial merges, and where they conflict.

use super::*;

#[test]
fn committed_staged_and_untracked_work_all_meet() {
    let repo = Repo::new(&["a", "b"]);
    repo.edit("a", "f", 3, "a");
    repo.edit("a", "g", 3, "a");
    repo.commit("a");
    repo.write("a", "new", "a\n");
    repo.edit("b", "f", 3, "b");
    repo.git("b", "add f");
    repo.edit("b", "g", 20, "b\nand more");
    repo.write("b", "new", "b\n");
    let forecast = repo.forecast();
    assert_eq!(trouble(&forecast), ["a+b conflict f new"]);
    assert_eq!(
        forecast.trials()[0].files.iter().map(|file| file.merge).collect::<Vec<_>>(),
        [Merge::Conflict, Merge::Clean, Merge::Conflict]
    );

    let (a, b) = (&side(&forecast, "a").work, &side(&forecast, "b").work);
    assert_eq!((a.state, a.ahead, a.behind), (BranchState::Working, 1, 0));
    assert_eq!(a.files.iter().map(|file| file.uncommitted).collect::<Vec<_>>(), [false, false, true]);
    let LineChange { start, removed, added, .. } = b.files[1].changes[0];
    assert_eq!((start, removed, added), (20, 1, 2));
    assert_eq!(a.files[1].base_blob, b.files[1].base_blob);
}

#[test]
fn a_trial_writes_nothing_and_runs_no_hook_or_driver() {
    use std::os::unix::fs::PermissionsExt;
    let repo = Repo::new(&[]);
    repo.write("main", ".gitattributes", "f merge=mine\ng merge=union\nd/x linguist-generated\n");
    repo.commit("main");
    for name in ["a", "b"] {
        repo.git("main", &format!("worktree add -q -b {name} ../{name}"));
        repo.git(name, "update-index --split-index");
        ["f", "g", "d/x"].iter().for_each(|file| repo.edit(name, file, 3, name));
    }
    for hook in ["post-index-change", "reference-transaction"] {
        repo.write(
            "main/.git/hooks",
            hook,
            &format!("#!/bin/sh\ntouch {}\n", repo.path("main/ran").display()),
        );
        fs::set_permissions(repo.path("main/.git/hooks").join(hook), fs::Permissions::from_mode(0o755))
            .unwrap();
    }
    repo.git(
        "main",
        &format!("config merge.mine.driver {}", repo.path("main/.git/hooks/post-index-change").display()),
    );
    let before = ["main", "a", "b"].map(|name| files_under(&repo.path(name)));
    let files = repo.forecast().trials().remove(0).files;
    assert!(before == ["main", "a", "b"].map(|name| files_under(&repo.path(name))));
    assert_eq!(files_under(&repo.path("cache")), []);
    let verdicts: Vec<_> = files.iter().map(|file| (&*file.path, file.merge, file.generated)).collect();
    assert_eq!(
        verdicts,
        [("d/x", Merge::Conflict, true), ("f", Merge::Unknown, false), ("g", Merge::Clean, false)]
    );
}

#[test]
fn renames_deletions_and_folders_conflict_as_in_git() {
    let cases: [(&str, &str, &str); 5] = [
        ("mv f h", "mv f i", "a+b conflict f h i"),
        ("rm -q f", "f", "a+b conflict f"),
        ("mv d e", "d/new", "a+b conflict e/new"),
        ("mv f n", "n/inside", "a+b conflict n"),
        ("mv f h", "f", ""),
    ];
    for (first, second, expected) in cases {
        let repo = Repo::new(&["a", "b"]);
        repo.git("a", first);
        if second.contains(' ') {
            drop(repo.git("b", second))
        } else {
            repo.write("b", second, &(numbers("f") + "more\n"))
        }
        assert_eq!(repo.trouble().concat(), expected, "{first}, {second}");
    }
}

#[test]
fn a_conflict_with_the_base_is_reported_once() {
    let repo = Repo::new(&["old"]);
    repo.edit("old", "f", 3, "old");
    repo.edit("old", "f", 12, "old");
    repo.edit("main", "f", 3, "main");
    repo.commit("main");
    repo.git("main", "worktree add -q -b new ../new");
    repo.edit("new", "f", 25, "new");
    assert_eq!(repo.trouble(), ["main+old conflict f"]);
    repo.edit("new", "f", 12, "new");
    assert_eq!(repo.trouble(), ["main+old conflict f", "new+old conflict f"]);
}

#[test]
fn sides_meet_in_a_file_that_the_base_has_renamed() {
    let repo = Repo::new(&["old"]);
    repo.edit("old", "f", 3, "old");
    repo.git("main", "mv f h");
    repo.commit("main");
    repo.git("main", "worktree add -q -b new ../new");
    repo.edit("new", "h", 3, "new");
    assert_eq!(repo.trouble(), ["new+old conflict h"]);
}

#[test]
fn hunks_give_both_sides_the_base_and_each_sides_own_lines() {
    let repo = Repo::new(&["a", "b"]);
    repo.edit("a", "f", 20, "Title\n=======");
    repo.edit("b", "f", 20, "b");
    let digests = || repo.forecast().trials()[0].files[0].conflicts.clone();
    let before = digests();
    repo.edit("a", "f", 2, "two\nmore\nlines");
    assert_eq!((before.len(), &before), (1, &digests()));
    let (a, b) = (repo.checkout("a"), repo.checkout("b"));
    let lines = |lines: &[&str]| lines.iter().map(|line| (*line).to_owned()).collect();
    let hunk = Hunk {
        a_line: 22,
        b_line: 20,
        base: lines(&["f 20"]),
        a: lines(&["Title", "======="]),
        b: lines(&["b"]),
    };
    assert_eq!(hunks(&a, &repo.path("cache"), &a.id(), &b.id(), &path("f")).unwrap(), [hunk]);

    let proposed = |old: &str| {
        would_conflict(
            &a,
            &b.id(),
            &path("f"),
            numbers("f").replace(old, "x\n").replace('\n', "\r\n").as_bytes(),
        )
        .unwrap()
    };
    assert_eq!([proposed("f 20\n"), proposed("f 10\n")], [true, false]);
}

#[test]
fn a_known_outcome_does_not_outlive_the_attributes_that_gave_it() {
    let repo = Repo::new(&["a", "b"]);
    ["a", "b"].iter().for_each(|name| repo.edit(name, "f", 3, name));
    let mut forecaster = repo.forecaster("main");
    assert_eq!(trouble(&forecaster.survey(&Options::default()).unwrap()), ["a+b conflict f"]);
    repo.write("main", ".gitattributes", "f merge=union\n");
    repo.commit("main");
    assert_eq!(trouble(&forecaster.survey(&Options::default()).unwrap()), repo.trouble());
}
