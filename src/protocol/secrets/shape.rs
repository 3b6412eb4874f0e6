//! Secrets that are known by their looks alone.

use super::{is_listed, place_in};

/// How issued tokens begin. Their randomness gives nearly all of them away; this catches the rest.
pub(super) const TOKEN_PREFIXES: &str = "mash_ amt_ amu_ amp_ sk- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ ghp_ \
    gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- xoxp- xoxa- xoxs- xapp- AKIA ASIA AIza GOCSPX- ya29. npm_ pypi- \
    hf_ gsk_ xai- dop_v1_ dckr_pat_ shpat_ hvs. SG. lin_api_ AGE-SECRET-KEY- eyJ";
const MIN_TOKEN_TAIL: usize = 16;

/// For each letter from a to z, those that commonly follow it. These pairs make up 99% of those in
/// English and in identifiers, and half of those in random letters.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aceijlmorstuy",
    "acehiklmorstuy",
    "adegilnorstuvy",
    "abcdefghiklmnopqrstuvwxy",
    "aefilorstuy",
    "aeghilmnorsu",
    "aeimorstu",
    "abcdefgklmnoprstvxz",
    "aeosu",
    "aeilnosw",
    "abcdefilopstuvy",
    "abeilmopstu",
    "abcdefghiklmnoprstuvwy",
    "abcdefgiklmnoprstuvwx",
    "adehiloprstuy",
    "lu",
    "abcdefgiklmnoprstuvwy",
    "acefhiklmnopqstuwy",
    "acdefhilmnoprstuwy",
    "abcdefgilmnoprst",
    "aeio",
    "adehilnors",
    "aceipt",
    "eilmnopstw",
    "aei",
];

/// The [`randomness`] at which a word is taken for random with no other sign.
const RANDOM: i32 = 110;
/// A longer run of hex digits is no abbreviated commit id.
const SHORT_HEX: usize = 16;
const COMMIT_HEX: usize = 40;
/// Enough of a commit id to find the commit, and far too little of a key to use it.
const KEPT_OF_COMMIT: usize = 10;
/// Words which say that a long hex number nearby is a commit id or a checksum.
const HASH_WORDS: &str = "git commit commits revert reverts reverted cherry pick rebase bisect merge merged diff \
    blame checkout reset branch tag head sha sha1 sha256 sha512 md5 hash digest checksum rev revision blob tree \
    introduced regression regressed since broke main master submodule check";

pub fn secrets_in(text: &str) -> Vec<&str> {
    let is_token_char = |c: char| c.is_ascii_alphanumeric() || "_-+/.~".contains(c);
    let names_a_hash =
        text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| is_listed(HASH_WORDS, word));
    let mut secrets = private_keys(text);
    for run in text.split(|c| !is_token_char(c)).filter(|run| run.len() >= 10) {
        secrets.extend(run.split('/').filter_map(issued_token));
        secrets.extend(
            run.split(|c: char| !c.is_ascii_hexdigit()).filter_map(|hex| long_hex(run, hex, names_a_hash)),
        );
        secrets.extend(random_stretches(run));
        secrets.extend(run.split('/').filter_map(labelled_key));
    }
    let words = text.split(|c: char| c.is_whitespace() || "\"'`:=,".contains(c));
    secrets.extend(words.map(|word| word.trim_end_matches('.')).filter(|word| is_like_a_password(word)));
    secrets
}

fn issued_token(word: &str) -> Option<&str> {
    let word = word.trim_end_matches('.');
    let (prefix, body) =
        TOKEN_PREFIXES.split(' ').find_map(|prefix| Some((prefix, word.strip_prefix(prefix)?)))?;
    // `npm_config_registry_url` is a name. A room's own keys may be any letters.
    let is_ours = prefix.starts_with("mash") || prefix.starts_with("am");
    let is_random = is_ours || body.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    (body.len() >= MIN_TOKEN_TAIL && is_random).then_some(word)
}

/// `pat-na1-<UUID>`, `rzp_live_…`: a label inside the word vouches for a tail that is not random enough alone.
fn labelled_key(word: &str) -> Option<&str> {
    let label =
        word.split(['-', '_']).take(2).find(|part| is_listed("pat sdk live key token secret api", part))?;
    let tail = word.get(place_in(word, label).end + 1..)?;
    let has_uuid = tail.len() >= 36 && tail.rsplit('-').take(5).all(is_hex);
    (has_uuid || (tail.len() >= 12 && !tail.contains(['-', '_', '.']) && randomness(tail) >= 40))
        .then_some(tail)
}

/// `Velvet$Moon3`: capitals, small letters, digits and a sign, which is what password rules ask for.
fn is_like_a_password(word: &str) -> bool {
    let is_sign = |c: char| "!$@#%^&*".contains(c);
    let kinds: [&dyn Fn(char) -> bool; 3] =
        [&|c| c.is_ascii_uppercase(), &|c| c.is_ascii_lowercase(), &|c| c.is_ascii_digit()];
    // `Shop#17`, `React@18` and `Outer$1` are references.
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let stem =
        stem.strip_suffix(['#', '@', '$']).unwrap_or(stem).trim_start_matches(['@', '$', '&', '*', '#']);
    word.len() >= 9
        && stem.trim_end_matches('*').contains(is_sign)
        && kinds.iter().all(|kind| word.contains(kind))
        && word.chars().all(|c| c.is_ascii_alphanumeric() || is_sign(c))
}

/// Each PEM block, to its end line or the end of the text.
fn private_keys(mut text: &str) -> Vec<&str> {
    let mut keys = Vec::new();
    while let Some(block) = text.find("-----BEGIN ").map(|start| &text[start..]) {
        let Some((label, body)) = block["-----".len()..].split_once("-----") else { break };
        text = body;
        if label.contains("PRIVATE KEY") {
            text = body
                .split_once("-----END ")
                .and_then(|(_, end)| end.split_once("-----"))
                .map_or("", |(_, rest)| rest);
            keys.push(&block[..block.len() - text.len()]);
        }
    }
    keys
}

pub(super) fn is_hex(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A key in hex and a commit id look alike, so with nothing to tell them apart only the start is kept.
fn long_hex<'a>(run: &str, hex: &'a str, names_a_hash: bool) -> Option<&'a str> {
    let has_prefix = run[..place_in(run, hex).start].ends_with(|c| c != '/' && c != '.');
    let is_mixed = hex.contains(|c: char| c.is_ascii_digit()) && hex.contains(char::is_alphabetic);
    match hex.len() {
        length if length <= SHORT_HEX || !is_mixed => None,
        COMMIT_HEX | 64 if names_a_hash && !has_prefix => None,
        COMMIT_HEX if !has_prefix => Some(&hex[KEPT_OF_COMMIT..]),
        _ => Some(hex),
    }
}

/// How much likelier `word` is to be random than to be a name: about ten times the logarithm of that
/// ratio, summed over its pairs of characters.
pub(super) fn randomness(word: &str) -> i32 {
    let bytes = word.as_bytes();
    let is_small = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    let of_pair = |at: usize| {
        let (first, second) = (bytes[at - 1], bytes[at]);
        if !first.is_ascii_alphanumeric() || !second.is_ascii_alphanumeric() {
            return 0;
        }
        match (first.is_ascii_digit(), second.is_ascii_digit()) {
            (true, true) => 0,
            (true, false) | (false, true) => 18,
            // In a name, a capital starts a word of several letters, and follows one.
            _ if is_small(at - 1) && !is_small(at) => [at.wrapping_sub(2), at + 1, at + 2]
                .map(|near| if is_small(near) { 0 } else { 10 })
                .iter()
                .sum(),
            _ => {
                let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
                if followers.as_bytes().contains(&second.to_ascii_lowercase()) { -6 } else { 24 }
            }
        }
    };
    (1..bytes.len()).map(of_pair).sum()
}

/// A run is made of words with `/`, `-` and the like between them. Where neighbouring words add up to
/// enough evidence, they are one secret.
fn random_stretches(run: &str) -> Vec<&str> {
    /// Names are made of many short words, and keys of few long ones.
    const BETWEEN_WORDS: i32 = 20;
    let mut stretches = Vec::new();
    let (mut start, mut sum, mut covered) = (0, 0, 0);
    for word in run.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        let place = place_in(run, word);
        // Every commit id and UUID is random, and so to this measure is many a short abbreviation.
        let is_abbreviation = word.len() < 12 && word.bytes().all(|byte| byte.is_ascii_lowercase());
        let own = if is_abbreviation || is_hex(word.trim_start_matches("0x")) { 0 } else { randomness(word) };
        (start, sum) =
            if sum > BETWEEN_WORDS { (start, sum - BETWEEN_WORDS + own) } else { (place.start, own) };
        let is_dense = usize::try_from(sum).is_ok_and(|sum| sum >= 3 * (place.end - start));
        if own > 0 && sum >= RANDOM && is_dense && place.end - start >= 12 && place.end > covered {
            let earlier = &run[covered.min(start)..start];
            let from = start - joined_length(earlier.rsplit(['/', '.']));
            covered = place.end + joined_length(run[place.end..].split(['/', '.']));
            stretches.push(&run[from..covered]);
        }
    }
    stretches
}

/// How many bytes beside a secret belong to it: up to the next `/` or `.`, and past that for as long
/// as the segments have capitals and digits among their letters, or look random.
fn joined_length<'a>(mut segments: impl Iterator<Item = &'a str>) -> usize {
    let first = segments.next().map_or(0, str::len);
    let is_random =
        |segment: &&str| segment.contains(|c: char| !c.is_ascii_lowercase()) && randomness(segment) > 0;
    first + segments.take_while(is_random).map(|segment| segment.len() + 1).sum::<usize>()
}
