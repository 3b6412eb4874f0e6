use std::process::Command;

use super::history::ChangedFile;
use super::*;

struct Repo {
    folder: tempfile::TempDir,
    checkout: Checkout,
}

fn git(folder: &Path, args: &[&str]) -> std::process::Output {
    let mut command = Command::new("git");
    command.env_clear().env("PATH", std::env::var("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    command.current_dir(folder).args(["-c", "user.name=a", "-c", "user.email=a@example.com"]);
    command.args(args).output().unwrap()
}

fn path(text: &str) -> RepoPath {
    RepoPath::parse(text).unwrap()
}

fn write(checkout: &Checkout, name: &str, text: &str) {
    let file = checkout.root().join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

fn commit(checkout: &Checkout, files: &[(&str, &str)]) -> crate::protocol::CommitId {
    files.iter().for_each(|(name, text)| write(checkout, name, text));
    git(checkout.root(), &["add", "-A"]);
    assert!(git(checkout.root(), &["commit", "-qm", "Work"]).status.success());
    checkout.head().unwrap()
}

impl Repo {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        git(folder.path(), &["init", "-qb", "main", "shop"]);
        let checkout = Checkout::discover(&folder.path().join("shop")).unwrap();
        commit(&checkout, files);
        Self { folder, checkout }
    }

    fn worktree(&self, name: &str) -> Checkout {
        git(self.checkout.root(), &["worktree", "add", "-b", name, &format!("../{name}")]);
        Checkout::discover(&self.folder.path().join(name).join("not/yet/there.ts")).unwrap()
    }
}

#[test]
fn worktrees_share_a_clone_and_a_name() {
    let repo = Repo::new(&[("a.ts", "1")]);
    let (main, linked) = (&repo.checkout, repo.worktree("vat"));
    assert_eq!((linked.name(), linked.clone_id()), ("shop".into(), main.clone_id()));
    assert_ne!(linked.id(), main.id());
    assert_eq!((main.place().worktree, linked.place().worktree), (None, Some("vat".into())));
    assert_eq!(linked.worktrees(), [main.clone(), linked.clone()]);
    fs::remove_dir_all(linked.root()).unwrap();
    assert_eq!(main.worktrees(), std::slice::from_ref(main));
}

#[test]
fn the_branch_survives_packed_refs_and_a_stopped_rebase() {
    let repo = Repo::new(&[("a.ts", "1")]);
    let linked = repo.worktree("vat");
    let tip = commit(&linked, &[("a.ts", "2")]);
    commit(&repo.checkout, &[("a.ts", "3")]);
    git(linked.root(), &["pack-refs", "--all"]);
    assert_eq!(linked.head(), Some(tip.clone()));
    git(linked.root(), &["rebase", "main"]);
    assert!(linked.is_mid_operation());
    assert_eq!(linked.branch(), Some("vat".into()));
    git(linked.root(), &["rebase", "--abort"]);
    git(linked.root(), &["checkout", "--detach"]);
    assert_eq!((linked.branch(), linked.place().branch), (None, Some(tip[..7].into())));
}

#[test]
fn ignore_checks_agree_with_git() {
    let rules = "\u{feff}*.log\r\n!keep.log\n/dist/\nbuild\n[Oo]bj/\ndocs/**/*.pdf\n\\#tmp\n# x\n*.py[cod]\n";
    let repo = Repo::new(&[(".gitignore", rules), ("pkg/.gitignore", "!pkg.log\n/local.ts\n")]);
    let checkout = &repo.checkout;
    write(checkout, ".git/info/exclude", "notes.md\n");
    write(checkout, "forced.log", "");
    git(checkout.root(), &["add", "-f", "forced.log"]);
    let names = "a.log keep.log dist/a.js dist/keep.log src/dist/a.js src/build/a.ts Obj/a docs/a/b/c.pdf c.pdf \
                 #tmp a.pyc a.py pkg/pkg.log pkg.log pkg/local.ts pkg/sub/local.ts notes.md forced.log src/a.ts";
    for name in names.split(' ') {
        let ignored = git(checkout.root(), &["check-ignore", "-q", name]).status.success();
        assert_eq!(checkout.is_ignored(&path(name)), ignored, "{name}");
    }
}

#[test]
fn only_regular_files_inside_the_tree_are_read() {
    let repo = Repo::new(&[("a.ts", "1")]);
    let (checkout, outside) = (&repo.checkout, repo.folder.path().join("outside"));
    fs::write(&outside, "x").unwrap();
    std::os::unix::fs::symlink(&outside, checkout.root().join("out.ts")).unwrap();
    std::os::unix::fs::symlink("a.ts", checkout.root().join("in.ts")).unwrap();
    assert_eq!(checkout.read(&path("in.ts")), Some(b"1".to_vec()));
    assert_eq!(checkout.read(&path("out.ts")), None);
    assert_eq!(checkout.read(&path(".git/config")), None);
    assert_eq!(checkout.relative(Path::new("new/../../outside")), None);
    assert_eq!(checkout.relative(&checkout.root().join("new/é b.ts")), Some(path("new/é b.ts")));
}

#[test]
fn status_and_search_see_uncommitted_work() {
    let repo =
        Repo::new(&[("a.ts", "vat()"), ("gone.ts", "1"), ("b.ts", "private"), (".gitignore", "*.log")]);
    let checkout = &repo.checkout;
    write(checkout, "new dir/é.ts", "vat");
    write(checkout, "x.log", "vat");
    fs::remove_file(checkout.root().join("gone.ts")).unwrap();
    assert_eq!(checkout.dirty().unwrap(), [path("gone.ts"), path("new dir/é.ts")]);
    assert_eq!(checkout.grep(&["vat", "--help"]).unwrap(), [path("a.ts"), path("new dir/é.ts")]);
    assert_eq!(checkout.untracked().unwrap(), [path("new dir/é.ts")]);
    assert_eq!(checkout.grep(&["absent"]).unwrap(), []);
}

#[test]
fn history_is_read_by_hash_and_other_text_is_refused() {
    let repo = Repo::new(&[("a.ts", "one\ntwo\nthree\n"), ("b.ts", "1")]);
    let checkout = &repo.checkout;
    let first = checkout.head().unwrap();
    git(checkout.root(), &["mv", "a.ts", "c.ts"]);
    let second = commit(checkout, &[]);
    let renamed = ChangedFile { before: Some(path("a.ts")), after: Some(path("c.ts")) };
    assert_eq!(checkout.changed_between(&first, &second).unwrap(), [renamed]);
    let blobs = checkout.blobs(&second, &[path("a.ts"), path("x\ny"), path("b.ts")]).unwrap();
    assert_eq!(blobs, [None, None, Some(b"1".to_vec())]);
    assert!(checkout.contains(&first));
    let (root, next) = (checkout.commit(&first).unwrap(), checkout.commit(&second).unwrap());
    assert_eq!((root.subject.as_str(), root.parents.len(), root.changed.len()), ("Work", 0, 2));
    assert_eq!((next.parents, next.changed.len()), (vec![first], 1));
    assert_eq!(checkout.resolve("--all"), None);
    assert!(matches!(checkout.changed_between(&"--stat".into(), &second), Err(GitError::NotAHash(_))));
}

#[test]
fn a_diff_spans_the_branch_and_a_merge_is_tried_on_working_files() {
    let repo = Repo::new(&[("a.ts", "1\n2\n3\n4\n5\n")]);
    let (main, linked, file) = (&repo.checkout, repo.worktree("vat"), path("a.ts"));
    commit(&linked, &[("a.ts", "one\n2\n3\n4\n5\n")]);
    assert_eq!(linked.diff_of(&file).unwrap().before, "1\n2\n3\n4\n5\n");
    write(main, "a.ts", "1\n2\n3\n4\nfive\n");
    assert_eq!(main.merges_cleanly(&linked, &file), Some(true));
    write(main, "a.ts", "uno\n2\n3\n4\n5\n");
    assert_eq!(main.merges_cleanly(&linked, &file), Some(false));
}

#[test]
fn settings_are_read_through_includes_quotes_and_comments() {
    let repo = Repo::new(&[("a.ts", "1")]);
    write(&repo.checkout, ".git/more", "[User]\r\n\tEmail = \"a#b@example.com\" ; work\r\n");
    git(repo.checkout.root(), &["config", "include.path", "more"]);
    assert_eq!(repo.checkout.config("user.email").as_deref(), Some("a#b@example.com"));
}

#[test]
fn a_squashed_commit_is_absorbed_even_beside_other_changes() {
    let repo = Repo::new(&[("a.ts", "1\n2\n3\n4\n5\n")]);
    let (main, linked, files) = (&repo.checkout, repo.worktree("vat"), [path("a.ts")]);
    let work = commit(&linked, &[("a.ts", "one\n2\n3\n4\n5\n")]);
    let unrelated = commit(main, &[("a.ts", "1\n2\n3\n4\nfive\n")]);
    let squashed = commit(main, &[("a.ts", "one\n2\n3\n4\nfive\n")]);
    assert!(!main.has_absorbed(&unrelated, &work, &files));
    assert!(main.has_absorbed(&squashed, &work, &files));
    assert_eq!(main.commits_made_on(&"vat".into(), crate::protocol::Timestamp(0)), [work]);
}

#[test]
fn ignored_folders_and_nested_worktrees_are_not_listed() {
    let repo = Repo::new(&[(".gitignore", "node_modules\n"), ("src/.hidden/a.ts", "1")]);
    let checkout = &repo.checkout;
    write(checkout, "src/node_modules/x/a.js", "");
    git(checkout.root(), &["worktree", "add", "src/nested"]);
    let mut folders = checkout.folders_from(checkout.root());
    folders.sort();
    assert_eq!(folders, ["", "src", "src/.hidden"].map(|name| checkout.root().join(name)));
}
