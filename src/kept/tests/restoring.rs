//! Putting lost work back.

use std::os::unix::fs::MetadataExt;

use super::*;

#[test]
fn a_restore_merges_with_later_work_and_can_be_undone() {
    let mut scene = Scene::with(&[("a", POEM)]);
    scene.edit("ann", "a", "one little apple", "one golden quince");
    scene.script("bo", "git reset -q --hard");
    let loss = scene.loss();
    assert_eq!((&loss.culprits[0].author, &loss.files[0].authors), (&agent("bo"), &vec![Some(agent("ann"))]));
    scene.edit("bo", "a", "five wild berries", "five green limes");
    let later = scene.text("a");

    let [restored] = scene.restore(&loss).unwrap().try_into().unwrap();
    assert_eq!(scene.text("a"), later.replace("one little apple", "one golden quince"));
    scene.is_quiet();
    let undo =
        scene.files().versions(&path("a")).into_iter().find(|version| version.number == restored.replaced);
    scene.files().restore_version(&path("a"), &undo.unwrap()).unwrap();
    assert_eq!(scene.text("a"), later);
    scene.is_quiet();
}

#[test]
fn where_it_cannot_merge_no_file_changes_until_a_person_picks() {
    let mut scene = Scene::with(&[("a", POEM), ("b", POEM)]);
    scene.edit("ann", "a", "two ripe pears", "deux poires");
    scene.edit("ann", "b", "two ripe pears", "zwei Birnen");
    scene.script("bo", "git checkout -q .");
    let loss = scene.loss();
    scene.edit("bo", "b", "two ripe pears", "dos peras");
    assert_eq!(scene.restore(&loss).unwrap_err().downcast::<Unmergeable>().unwrap().0, [path("b")]);
    assert!(scene.bytes("a").unwrap() == POEM && scene.text("b").contains("dos peras"));

    scene.files().restore_loss(&loss.id, OnConflict::Replace).unwrap();
    assert!(scene.text("a").contains("deux poires") && scene.text("b").contains("zwei Birnen"));
    assert!(String::from_utf8_lossy(&scene.stored_bytes()).contains("dos peras"));
}

#[test]
fn modes_line_ends_and_other_encodings_come_back() {
    let mut scene = Scene::with(&[("old", b"caf\xe9\r\nb\r\nc\r\nd\r\n")]);
    scene.edit_as("ann", "old", b"th\xe9 vert\r\nb\r\nc\r\nd\r\n", Manner::InPlace);
    scene.edit_as("ann", "logo", b"\x89PNG\0\xff", Manner::Overwrite);
    scene.edit_as("ann", "empty", b"", Manner::Overwrite);
    scene.edit_as("ann", "run", b"#!/bin/sh\n", Manner::Overwrite);
    scene.script("ann", "chmod 750 run");
    scene.is_quiet();
    scene.script("bo", "git reset -q --hard; git clean -qf");
    let loss = scene.loss();
    scene.edit_as("bo", "old", b"caf\xe9\r\nb\r\nc\r\n\xfcber", Manner::InPlace);
    scene.restore(&loss).unwrap();
    assert_eq!(scene.bytes("old").unwrap(), b"th\xe9 vert\r\nb\r\nc\r\n\xfcber");
    assert_eq!(
        (scene.bytes("logo").unwrap(), scene.bytes("empty").unwrap()),
        (b"\x89PNG\0\xff".into(), vec![])
    );
    assert_eq!(fs::metadata(scene.file("run")).unwrap().mode() & 0o777, 0o750);
}

#[test]
fn a_restore_never_writes_through_a_link() {
    for link in ["ln -s ../../outside/new src/new", "rmdir src; ln -s ../outside src"] {
        let mut scene = Scene::with(&[("a", POEM)]);
        scene.script("ann", "mkdir src ../outside");
        scene.edit_as("ann", "src/new", b"mine\n", Manner::Overwrite);
        scene.script("bo", &format!("rm src/new; {link}"));
        let loss = scene.loss();
        assert!(scene.restore(&loss).unwrap_err().to_string().contains("is a link"));
        assert_eq!(crate::machine::dirs::entries_of(&scene.home.path().join("outside")).count(), 0);
    }
}
