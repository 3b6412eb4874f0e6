//! What the store takes in, and how it copes with damage and with its limits.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::kept::prune::Limits;

#[test]
fn ignored_and_secret_files_are_never_kept() {
    let mut scene = Scene::with(&[("a", POEM), (".gitignore", b"ignored\n")]);
    scene.edit_as("ann", ".env.production", b"SECRET-1", Manner::Overwrite);
    scene.edit_as("ann", "deploy", b"-----BEGIN OPENSSH PRIVATE KEY-----\nSECRET-2", Manner::Overwrite);
    scene.edit_as("ann", "late", b"SECRET-3", Manner::Overwrite);
    scene.script(
        "ann",
        "echo SECRET-4 > ignored; echo SECRET-5 > tls.key; echo late >> .gitignore; ln -s tls.key link",
    );
    scene.is_quiet();
    let stored = String::from_utf8_lossy(&scene.stored_bytes()).into_owned();
    assert!(stored.contains("ignored\nlate") && !stored.contains("SECRET"), "{stored}");
}

#[test]
fn a_damaged_store_is_reported_and_claims_nothing() {
    let mut scene = Scene::with(&[("a", POEM)]);
    scene.edit_as("ann", "new", b"mine\n", Manner::Overwrite);
    scene.script("bo", "rm new");
    assert!(scene.loss().files[0].is_kept && scene.store.problem().is_none());
    fs::write(scene.store.texts().join(&*ContentHash::of(b"mine\n")), "mind\n").unwrap();
    let loss = scene.loss();
    assert!(!loss.files[0].is_kept && scene.store.problem().unwrap().contains("damaged"));
    assert!(scene.restore(&loss).is_err() && scene.bytes("new").is_none());
}

#[test]
fn the_store_holds_its_bound_through_a_week_and_keeps_what_a_loss_needs() {
    let mut scene = Scene::with(&[("a", POEM)]);
    let limits = Limits { bytes: 400 << 10, ..LIMITS };
    scene.edit_as("ann", "lost", b"the oldest text\n", Manner::Overwrite);
    scene.script("bo", "rm lost");
    let loss = scene.loss();
    scene.edit_as("ann", "live", b"never committed\n", Manner::Overwrite);
    let start = Timestamp::now();
    for day in 1..=9 {
        for round in 0..6 {
            let text: String =
                (0..1_500).map(|line| format!("day {day} round {round} line {line}\n")).collect();
            scene.edit_as("ann", &format!("day{day}"), text.as_bytes(), Manner::Overwrite);
        }
        scene.script("ann", "git add day*; git commit -qm Day");
        scene.losses();
        scene.store.prune(limits, start + Duration::from_hours(24) * day).unwrap();
        assert!(scene.stored_bytes().len() as u64 <= limits.bytes, "day {day}");
        assert_eq!(scene.files().versions(&path(&format!("day{day}"))).len() > 1, day < 8, "day {day}");
    }
    assert_eq!(scene.files().paths(), [path("live"), path("lost")]);
    assert!(
        scene.store.text(&ContentHash::of(b"never committed\n")).is_some() && scene.store.problem().is_none()
    );
    scene.restore(&loss).unwrap();
    assert_eq!(scene.text("lost"), "the oldest text\n");
    assert_eq!(fs::metadata(scene.store.texts()).unwrap().permissions().mode() & 0o777, 0o700);

    scene.store.erase_clone(scene.tree.common_dir()).unwrap();
    assert_eq!(scene.stored_bytes(), b"");
}
