//! Text in columns.

use unicode_width::UnicodeWidthStr;

use crate::protocol::text::inert;

/// Indented, with each column as wide as its widest cell. An empty column takes no room.
pub fn table(rows: impl IntoIterator<Item: AsRef<[String]>>) -> Vec<String> {
    let rows: Vec<Vec<String>> =
        rows.into_iter().map(|row| row.as_ref().iter().map(|cell| inert(cell)).collect()).collect();
    let columns = rows.first().map_or(0, Vec::len);
    let widths: Vec<usize> =
        (0..columns).map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0)).collect();
    let cell = |(text, width): (&String, &usize)| format!("  {text}{}", " ".repeat(width - text.width()));
    rows.iter()
        .map(|row| {
            row.iter()
                .zip(&widths)
                .filter(|(_, width)| **width > 0)
                .map(cell)
                .collect::<String>()
                .trim_end()
                .into()
        })
        .collect()
}
