//! `config.toml`, and how it combines with flags and the environment.

use std::path::Path;

use toml_edit::Item;

use super::keymap::{Key, Keymap};
use super::theme::Theme;
use super::toml_file::{self, boolean, string};
use crate::protocol::words;

words! {
    /// The escape sequence that asks the terminal for a desktop notification.
    #[derive(Default)]
    Notifications {
        #[default]
        Auto = "auto",
        Osc9 = "osc9",
        Osc777 = "osc777",
        Off = "off",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    pub theme: Theme,
    pub ascii: bool,
    pub mouse: bool,
    pub bell: bool,
    pub notifications: Notifications,
    pub keymap: Keymap,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            theme: Theme::default(),
            ascii: false,
            mouse: false,
            bell: true,
            notifications: Notifications::default(),
            keymap: Keymap::default(),
        }
    }
}

impl Config {
    /// Reads the config in `folder`. Whatever is wrong keeps its default, and is among the problems.
    /// `theme` takes the place of the file's own.
    pub fn load(folder: &Path, theme: Option<&str>) -> (Self, Vec<String>) {
        let (file, themes) = (folder.join("config.toml"), folder.join("themes"));
        let mut config = Self::default();
        let (mut name, mut has_commands) = ("default".to_owned(), false);
        let mut problems = toml_file::read(&file, &mut |key, item| match key {
            "theme" => {
                Theme::load(string(item)?, &themes).and_then(|_| string(item).map(|text| name = text.into()))
            }
            _ if key.starts_with("commands.") => {
                has_commands = true;
                Ok(())
            }
            _ => config.set(key, item),
        });
        if !config.keymap.is_free_of_clashes() {
            // Keys may be swapped, so a clash shows only at the end. Read again to say where.
            let keymap = std::mem::take(&mut config.keymap);
            let mut check = |key: &str, _: &Item| {
                key.strip_prefix("keys.")
                    .and_then(|name| keymap.clash(name))
                    .map_or(Ok(()), |clash| Err(format!("{clash}, so all of [keys] is ignored")))
            };
            problems.extend(toml_file::read(&file, &mut check));
        }
        if has_commands {
            // Only now is it known which keys are free.
            problems.extend(toml_file::read(&file, &mut |key, item| match key.strip_prefix("commands.") {
                Some(key) => config.keymap.bind_own(key.parse()?, string(item)?),
                None => Ok(()),
            }));
        }
        match Theme::load(theme.unwrap_or(&name), &themes) {
            Ok((theme, more)) => {
                config.theme = theme;
                problems.extend(more);
            }
            Err(problem) => problems.push(format!("--theme: {problem}")),
        }
        (config, problems)
    }

    fn set(&mut self, key: &str, item: &Item) -> Result<(), String> {
        match key {
            "ascii" => self.ascii = boolean(item)?,
            "mouse" => self.mouse = boolean(item)?,
            "bell" => self.bell = boolean(item)?,
            "notifications" => self.notifications = string(item)?.parse()?,
            // The background process runs it, so that it works with no control room open.
            "notify_command" => drop(string(item)?),
            _ => {
                let unknown = "no such setting: use theme, ascii, mouse, bell, notifications, notify_command, [keys] or [commands]";
                self.keymap.rebind(key.strip_prefix("keys.").ok_or(unknown)?, keys(item)?)?;
            }
        }
        Ok(())
    }
}

fn keys(item: &Item) -> Result<Vec<Key>, String> {
    let names = match item.as_array() {
        Some(list) => list.iter().map(|value| value.as_str()).collect(),
        None => vec![item.as_str()],
    };
    names.into_iter().map(|name| name.ok_or("it takes a key in quotes, or a list of them")?.parse()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::keymap::Command;

    fn load(text: &str) -> (Config, Vec<String>) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("config.toml"), text).unwrap();
        let (config, problems) = Config::load(folder.path(), None);
        let prefix = format!("{}/", folder.path().display());
        (config, problems.iter().map(|problem| problem.replace(&prefix, "")).collect())
    }

    #[test]
    fn the_sample_in_the_manual_loads_however_it_is_saved() {
        let manual = include_str!("../../docs/configuration.md");
        let sample = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
        let (config, problems) = load(sample);
        assert_eq!(problems, [""; 0]);
        assert_eq!(config.theme, Theme::built_in("dark").unwrap());
        for variant in
            [sample.replace('\n', "\r\n"), format!("\u{feff}{sample}"), sample.replace(" = ", "\t=  ")]
        {
            assert_eq!(load(&variant), (config.clone(), vec![]));
        }
    }

    #[test]
    fn a_mistake_names_file_line_and_key_and_keeps_its_default() {
        for (text, expected) in [
            ("\nbell = 'no'", "config.toml:2: `bell`: it takes true or false"),
            ("belll = false", "config.toml:1: `belll`: no such setting"),
            ("bell = false\ntheme = dark", "config.toml:2: `theme`: "),
            ("theme = 'darkk'", "config.toml:1: `theme`: no theme is called `darkk`"),
            ("version = 2\nbell = false", "config.toml:1: `version`: this program reads version 1 only"),
            ("[keys]\nundo = 'hyper-u'", "config.toml:2: `keys.undo`: `hyper-u` is not a key"),
            ("[keys]\nexplode = 'z'", "config.toml:2: `keys.explode`: no command has this name"),
            ("[commands]\nq = 'lazygit'", "config.toml:2: `commands.q`: `q` is the key of `quit`"),
            ("[commands]\nlazygit = 'z'", "config.toml:2: `commands.lazygit`: `lazygit` is not a key"),
            ("[commands]\n\nz = ['ls']", "config.toml:3: `commands.z`: it takes text in quotes"),
            ("[commands]\nz = ' '", "config.toml:2: `commands.z`: the command is empty"),
            ("[keys]\nundo = 'a'", "config.toml:2: `keys.undo`: `a` is also the key of `side_a`"),
        ] {
            let (config, problems) = load(text);
            assert_eq!(config, Config::default(), "{text}");
            assert!(matches!(&problems[..], [problem] if problem.starts_with(expected)), "{problems:?}");
        }
    }

    #[test]
    fn a_key_that_a_config_uses_is_not_taken_by_a_newer_command_and_a_freed_key_can_run_your_own() {
        let (config, problems) = load("[commands]\nu = 'lazygit'\n[keys]\nundo = 'd'");
        assert_eq!(problems, [""; 0]);
        assert_eq!(config.keymap.command("d".parse().unwrap()), Some(Command::Undo));
        assert_eq!(config.keymap.own_command("u".parse().unwrap()), Some("lazygit"));
    }

    #[test]
    fn two_keys_can_be_swapped() {
        let (config, problems) = load("[keys]\nside_a = 'b'\nside_b = ['a', 'ctrl-b']");
        assert_eq!(problems, [""; 0]);
        assert_eq!(config.keymap.command("a".parse().unwrap()), Some(Command::SideB));
    }
}
