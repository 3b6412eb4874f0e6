//! Odd repositories and files: a verdict is right, or says that it is unknown.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::*;

#[test]
fn what_cannot_be_tried_says_why() {
    let repo = Repo::new(&["a", "other", "unborn"]);
    for name in ["a", "main"] {
        repo.edit(name, "f", 3, name);
        repo.commit(name);
    }
    repo.git(
        ".",
        &format!("clone -q --depth 1 --no-single-branch file://{} shallow", repo.path("main").display()),
    );
    repo.git("shallow", "worktree add -q ../shallow-a a");
    repo.try_git("a", "rebase main").unwrap_err();
    repo.git("other", "checkout -q --orphan pages");
    repo.write("other", "page", "x");
    repo.commit("other");
    repo.git("unborn", "checkout -q --orphan nothing");
    let problem = |forecast: &Forecast, name| side(forecast, name).work.problem.clone().unwrap();
    let forecast = repo.forecast();
    assert!(problem(&forecast, "a").contains("in progress"));
    assert_eq!(problem(&forecast, "pages"), "it shares no history with main");
    assert_eq!(problem(&forecast, "nothing"), "it has no commit yet");
    assert!(
        problem(&repo.forecaster("shallow").survey(&Options::default()).unwrap(), "a")
            .contains("--unshallow")
    );
}

#[test]
fn a_sparse_partial_clone_fetches_nothing() {
    let repo = Repo::new(&["a", "b", "c"]);
    for (name, file, line) in [("a", "d/x", 3), ("b", "d/x", 20), ("c", "g", 3)] {
        repo.edit(name, file, line, name);
        repo.commit(name);
    }
    repo.git("main", "config uploadpack.allowFilter true");
    repo.git(
        ".",
        &format!("clone -q --sparse --filter=blob:none file://{} clone", repo.path("main").display()),
    );
    ["a", "b", "c"]
        .iter()
        .for_each(|name| drop(repo.git("clone", &format!("worktree add -q ../clone-{name} {name}"))));
    repo.edit("clone-b", "g", 3, "b");
    let before = files_under(&repo.path("clone/.git"));
    let forecast = repo.forecaster("clone").survey(&Options::default()).unwrap();
    assert!(before == files_under(&repo.path("clone/.git")));
    assert_eq!(trouble(&forecast), ["a+b unknown d/x", "b+c conflict g"]);
    assert!(forecast.pairs.iter().filter_map(Pair::reason).all(|reason| reason.contains("partial clone")));
}

#[test]
fn odd_files_get_the_right_verdict_or_unknown() {
    let repo = Repo::new(&["a", "b"]);
    for name in ["a", "b"] {
        repo.write(name, "binary", &format!("\0{name}"));
        repo.write(name, ".env", &format!("PASSWORD=hunter-{name}"));
        repo.write(name, "deploy.txt", &format!("-----BEGIN PRIVATE KEY-----\nhunter-{name}"));
        repo.write(name, "line\nbreak", name);
        fs::File::create(repo.path(name).join("huge")).unwrap().set_len(40 << 20).unwrap();
        // Some file systems take only UTF-8.
        let odd = fs::write(repo.path(name).join(OsStr::from_bytes(b"caf\xe9")), name);
        odd.unwrap_or_else(|_| repo.write(name, "caf\u{fffd}", name));
        repo.git(name, "init -q nested");
    }
    let mut forecaster = repo.forecaster("main");
    let forecast = forecaster.survey(&Options::default()).unwrap();
    assert_eq!(trouble(&forecast), ["a+b conflict binary caf\u{fffd} line\nbreak"]);
    assert_eq!(forecast.pairs[2].paths(Merge::Unknown), [&path(".env"), &path("deploy.txt"), &path("huge")]);
    let stored = forecaster.objects().git(&["cat-file", "--batch", "--batch-all-objects"]).text().unwrap();
    assert!(stored.contains("not read") && !stored.contains("hunter"));
}

#[test]
fn a_submodule_that_both_sides_move_is_unknown() {
    let repo = Repo::new(&["a", "b"]);
    let point = |name: &str, digit: &str| {
        fs::create_dir_all(repo.path(name).join("sub")).unwrap();
        repo.git(name, &format!("update-index --add --cacheinfo 160000,{},sub", digit.repeat(40)));
        repo.git(name, "commit -q -m Move");
    };
    point("main", "1");
    for (name, digit) in [("a", "2"), ("b", "3")] {
        repo.git(name, "merge -q main");
        point(name, digit);
    }
    assert_eq!(repo.trouble(), ["a+b unknown sub"]);
}
