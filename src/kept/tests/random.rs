//! Random stories, held against a model.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// An edit as the model of the random story knows it.
#[derive(Debug, Clone)]
struct Known {
    author: Option<&'static str>,
    file: String,
    is_turn_over: bool,
}

/// A random story, beside a model that knows whose each edit is.
struct Story {
    scene: Scene,
    random: u64,
    edits: Vec<Known>,
    /// Lines that no edit has touched yet.
    spare: Vec<(String, String)>,
    found: usize,
}

const AGENTS: [&str; 4] = ["ann", "bo", "ann/one", "ann/two"];

impl Story {
    fn new(seed: u64) -> Self {
        let lines = |file: &str| {
            (0..40).map(|line| format!("base_{file}{line} = stock_{file}{line}\n")).collect::<Vec<_>>()
        };
        let texts = ["a", "b", "c"].map(|file| (file, lines(file).concat()));
        let spare = ["a", "b", "c"]
            .into_iter()
            .flat_map(|file| lines(file).into_iter().step_by(2).map(move |line| (file.into(), line)));
        let scene = Scene::with(&texts.each_ref().map(|(file, text)| (*file, text.as_bytes())));
        Self { scene, random: seed, edits: Vec::new(), spare: spare.collect(), found: 0 }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random =
            self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % limit
    }

    fn edit(&mut self) {
        let author = AGENTS.get(self.below(5)).copied();
        let (index, fresh) =
            (self.below(self.spare.len()), format!("fresh_{0} = value_{0}\n", self.below(1 << 30)));
        let (mut file, line) = self.spare.remove(index);
        let text = match self.below(4) {
            0 => self.scene.text(&file).replacen(&line, &format!("{line}{fresh}"), 1),
            1 => self.scene.text(&file).replacen(&line, &fresh, 1),
            2 => self.scene.text(&file).replacen(&line, "", 1),
            _ => {
                file = format!("new{}", self.spare.len());
                fresh
            }
        };
        match author {
            Some(author) => self.scene.edit_as(author, &file, text.as_bytes(), Manner::InPlace),
            None => {
                fs::write(self.scene.file(&file), text).unwrap();
                tick();
            }
        }
        self.edits.push(Known { author, file, is_turn_over: false });
        // An agent's edit is on record at once, and the scout may lag behind it.
        if author.is_none() || self.below(2) == 0 {
            self.scene.is_quiet();
        }
    }

    fn on_disk(&self) -> BTreeMap<String, Option<Vec<u8>>> {
        self.edits.iter().map(|edit| (edit.file.clone(), self.scene.bytes(&edit.file))).collect()
    }

    fn destroy(&mut self) {
        let who = AGENTS.get(self.below(6)).copied();
        let index = self.below(self.edits.len());
        let one = self.edits[index].file.clone();
        let script = match self.below(6) {
            0 => "git reset -q --hard".into(),
            1 => "git clean -qfd".into(),
            2 => "git stash -qu; git stash drop -q".into(),
            3 => "cd ../main; git worktree remove --force ../work".into(),
            _ if one.starts_with("new") => format!("rm {one}"),
            _ => format!("git show HEAD:{one} > {one}"),
        };
        let before = self.on_disk();
        self.scene.run(who, "sh step.sh", &script);
        let after = self.on_disk();
        let is_lost = |edit: &&Known| match (who, edit.author) {
            _ if before[&edit.file] == after[&edit.file] => false,
            (Some(who), author) => {
                author.is_none_or(|author| !(who == author || author.starts_with(&format!("{who}/"))))
            }
            (None, author) => author.is_some() && !edit.is_turn_over,
        };
        let lost: Vec<Known> = self.edits.iter().filter(is_lost).cloned().collect();
        if self.below(2) == 0 {
            self.scene.review = Review::default();
        }

        let losses = self.scene.losses();
        let reported = losses
            .iter()
            .flat_map(|loss| &loss.files)
            .flat_map(|file| file.authors.iter().map(|author| (file.path.to_string(), author.clone())));
        let expected: BTreeSet<_> =
            lost.iter().map(|edit| (edit.file.clone(), edit.author.map(agent))).collect();
        assert_eq!(
            reported.collect::<BTreeSet<_>>(),
            expected,
            "{who:?} ran {script} over {:#?}",
            self.edits
        );
        assert_eq!(losses.len(), usize::from(!lost.is_empty()));
        for loss in &losses {
            self.scene.restore(loss).unwrap();
            assert!(
                lost.iter().all(|edit| self.scene.bytes(&edit.file) == before[&edit.file]),
                "after {script}"
            );
            self.found += 1;
        }
        if self.scene.files().is_gone() {
            sh(self.scene.clone.root(), "git worktree add -q ../work work");
        }
        tick();
        self.scene.is_quiet();
        self.edits.retain(|edit| self.scene.bytes(&edit.file) == before[&edit.file]);
    }

    fn harmless(&mut self) {
        let who = AGENTS[self.below(4)];
        let advance_main = format!(
            "cd ../main; echo x > m{}; git add -A; git commit -qm More; cd ../work",
            self.below(1 << 30)
        );
        let steps = match self.below(5) {
            0 => vec![("git stash", "git stash -qu".into()), ("git stash pop", "git stash pop -q".into())],
            1 => vec![("git rebase", format!("{advance_main}; git rebase -q --autostash main"))],
            2 => vec![("git commit", "git add -A; git commit -qm Work".into())],
            3 => vec![
                ("npm run format", "for f in a b c; do sed 's/$/;/' $f > t; mv t $f; done".into()),
                ("npm run format", "for f in a b c; do sed 's/;$//' $f > t; mv t $f; done".into()),
                ("git commit", "git add -A; git commit -qm Work".into()),
            ],
            _ => vec![
                ("git commit", "git add -A; git commit -qm Work; git switch -qd main".into()),
                ("git switch", "git switch -q work".into()),
            ],
        };
        for (shown, script) in &steps {
            self.scene.run(Some(who), shown, script);
            assert_eq!(self.scene.losses(), [], "{script} over {:#?}", self.edits);
        }
        if steps.iter().any(|(shown, _)| *shown == "git commit") {
            self.edits.clear();
        }
    }

    fn step(&mut self) {
        match self.below(10) {
            _ if self.edits.is_empty() => self.edit(),
            0..5 => self.edit(),
            5 | 6 => self.destroy(),
            7 => self.harmless(),
            8 => self.scene.review = Review::default(),
            _ => {
                let session = AGENTS[self.below(2)];
                self.scene.end_turn(session);
                let is_its =
                    |edit: &&mut Known| edit.author.is_some_and(|author| author.starts_with(session));
                self.edits.iter_mut().filter(is_its).for_each(|edit| edit.is_turn_over = true);
            }
        }
    }
}

/// `LOSS_STORIES=300` makes it a long proof.
#[test]
fn in_random_stories_each_loss_is_one_item_and_comes_back_and_nothing_else_is_raised() {
    let stories = std::env::var("LOSS_STORIES").map_or(6, |count| count.parse().unwrap());
    let found = (1..=stories).map(|seed| {
        println!("seed {seed}");
        let mut story = Story::new(seed);
        (0..30).for_each(|_| story.step());
        story.found
    });
    let found: usize = found.sum();
    println!("{found} losses");
    assert!(found as u64 >= stories);
}
