//! Test data: the keys of JSON, YAML and CSV files.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::Value;

use super::yaml;
use crate::protocol::RepoPath;

/// The names of its keys at any depth, or of its columns. `None` when it does not parse.
pub fn data_keys(path: &RepoPath, text: &str) -> Option<BTreeSet<String>> {
    match path.extension()? {
        // UTF-16, or no text at all.
        _ if text.contains('\0') => None,
        "csv" | "tsv" => csv_columns(text),
        "yaml" | "yml" => yaml::keys(text),
        _ => {
            let documents = serde_json::Deserializer::from_str(text)
                .into_iter()
                .collect::<Result<Vec<Value>, _>>()
                .ok()?;
            let mut keys = BTreeSet::new();
            documents.iter().for_each(|document| add_json_keys(document, &mut keys));
            (!documents.is_empty()).then_some(keys)
        }
    }
}

/// The header is the first row with several cells, so a title or a comment above it is passed over.
/// The separator is the one that gives it the most.
fn csv_columns(text: &str) -> Option<BTreeSet<String>> {
    const ROWS_SEEN: usize = 10;
    let rows_by = |separator: u8| {
        let mut format = csv::ReaderBuilder::new();
        format.delimiter(separator).has_headers(false).flexible(true);
        let rows = format.from_reader(text.as_bytes()).into_records().take(ROWS_SEEN).flatten();
        let cells = |row: csv::StringRecord| -> Vec<String> {
            // A space after the separator makes the quotes part of the cell.
            let cells = row.iter().map(|cell| cell.trim().trim_matches('"'));
            cells.filter(|cell| !cell.is_empty()).map(String::from).collect()
        };
        let is_aside = |row: &Vec<String>| {
            row.first().is_none_or(|first| first.starts_with('#') || first.starts_with("sep="))
        };
        rows.map(cells).enumerate().filter(move |(_, row)| !is_aside(row))
    };
    let rows = b",;\t|".iter().copied().flat_map(rows_by);
    let (_, header) = rows.min_by_key(|(number, row)| (row.len() < 2, *number, Reverse(row.len())))?;
    // A quote that is never closed, as in a file that is half written, swallows the rest.
    let is_cut_short =
        text.matches('"').count() % 2 == 1 && text.trim_end().ends_with(header.last()?.as_str());
    (!is_cut_short).then(|| header.into_iter().collect())
}

fn add_json_keys(value: &Value, keys: &mut BTreeSet<String>) {
    let members = value.as_object().into_iter().flatten();
    keys.extend(members.clone().map(|(key, _)| key.clone()));
    members
        .map(|(_, inner)| inner)
        .chain(value.as_array().into_iter().flatten())
        .for_each(|inner| add_json_keys(inner, keys));
}
