//! Finds credentials in prose and commands, so that they never reach a room.

const MASK: &str = "[hidden]";
const TOKEN_PREFIXES: &[&str] =
    &["mash_", "amt_", "amu_", "amp_", "sk-", "ghp_", "github_pat_", "xoxb-", "AKIA"];

/// `text` with each recognised secret replaced by `[hidden]`.
pub fn mask(text: &str) -> String {
    let is_secret =
        |word: &str| word.len() >= 20 && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
    let words: Vec<&str> = text.split(' ').map(|word| if is_secret(word) { MASK } else { word }).collect();
    words.join(" ")
}
