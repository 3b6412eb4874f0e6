//! Reading the files that people write, so that each mistake is named with its file, line and key.

use std::io::ErrorKind;
use std::path::Path;

use toml_edit::{Document, Item, TableLike};

const VERSION: i64 = 1;

/// Takes one setting, by its dotted key, or says what is wrong with it.
pub type Setter<'a> = dyn FnMut(&str, &Item) -> Result<(), String> + 'a;

/// Gives each setting of the file to `set`, and returns the problems. A missing file has none.
pub fn read(path: &Path, set: &mut Setter) -> Vec<String> {
    match std::fs::read_to_string(path) {
        Ok(text) => parse(&path.display().to_string(), &text, set),
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            vec![format!("{}: save it as UTF-8", path.display())]
        }
        Err(error) => vec![format!("{}: {error}", path.display())],
    }
}

pub fn parse(file: &str, text: &str, set: &mut Setter) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}');
    let line_at = |offset: usize| text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    let problem = |offset, key: &str, why: &str| format!("{file}:{}: `{key}`: {why}", line_at(offset) + 1);
    let document = match Document::parse(text) {
        Ok(document) => document,
        Err(error) => {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(line_at(offset)).unwrap_or_default();
            let key: String = line.split('=').next().unwrap_or(line).trim().chars().take(40).collect();
            return vec![problem(offset, &key, error.message())];
        }
    };
    let (versions, settings): (Vec<_>, Vec<_>) =
        settings_of(document.as_table(), "").into_iter().partition(|(key, ..)| key == "version");
    if let Some((key, offset, _)) = versions.iter().find(|(.., item)| item.as_integer() != Some(VERSION)) {
        return vec![problem(*offset, key, &format!("this program reads version {VERSION} only"))];
    }
    let refused =
        |(key, offset, item): (String, usize, &Item)| Some(problem(offset, &key, &set(&key, item).err()?));
    settings.into_iter().filter_map(refused).collect()
}

/// Each value under `table`, with its dotted key and where that is written.
fn settings_of<'a>(table: &'a dyn TableLike, prefix: &str) -> Vec<(String, usize, &'a Item)> {
    let mut settings = Vec::new();
    for (name, item) in table.iter() {
        let key = format!("{prefix}{name}");
        match item.as_table_like() {
            Some(inner) => settings.extend(settings_of(inner, &format!("{key}."))),
            None => {
                let offset = table.key(name).and_then(|key| key.span()).map_or(0, |span| span.start);
                settings.push((key, offset, item));
            }
        }
    }
    settings
}

pub fn string(item: &Item) -> Result<&str, String> {
    item.as_str().ok_or_else(|| "it takes text in quotes".into())
}

pub fn boolean(item: &Item) -> Result<bool, String> {
    item.as_bool().ok_or_else(|| "it takes true or false, without quotes".into())
}
