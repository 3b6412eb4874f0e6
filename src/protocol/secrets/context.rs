//! Secrets that are known by what stands beside them.

use super::shape::{is_hex, randomness};
use super::{is_listed, place_in, prefix_while};

/// The last word of a name whose value a person chose, so that it may look like any word.
const PASSWORD_NAMES: &str = "password passwd passphrase passcode pwd pw pass pin psk passwort";
/// The last word of a name whose value was generated.
const KEY_NAMES: &str = "secret token key credential credentials creds authorization auth bearer cookie \
    signature sig salt login pat otp";
/// Names that code and prose use for much else, so that a value after one must itself look like a secret.
const AMBIGUOUS_NAMES: &str = "key pass pin auth login pat sig salt";
const AUTH_SCHEMES: &str = "bearer basic token";
/// What ends a sentence about a password without being one.
const NOT_PASSWORDS: &str = "wrong empty blank null none nil string str text invalid valid correct incorrect optional \
    weak strong short long unset set there here fine ok true false visible hidden secret unknown gone same reset \
    sent shown kept lost public mandatory plaintext undefined required missing";
/// More of those, after `with password` or `set the password to`, which are often plain prose.
const NOT_IN_PASSING: &str = "auth login expire strength field policy recovery support";
/// The same for a key or a token, and the types that code gives one. A person may well choose these as a password.
const NOT_KEYS: &str = "present absent available broken different random unique opaque private secure written stolen \
    active string number boolean object bigint";
/// Before `key`, these make it a credential.
const KINDS_OF_KEY: &str = "api access secret license licence signing encryption";
/// Programs that take a password after a short flag, each with that flag.
const PASSWORD_FLAGS: [(&str, &str); 4] = [
    ("mysql mysqldump mysqladmin mariadb sshpass mongo mongosh mongodump login 7z cqlsh smbclient", "-p"),
    ("sqlcmd zip unzip ipmitool mosquitto_pub mosquitto_sub", "-P"),
    ("redis-cli", "-a"),
    ("ldapsearch ldapmodify", "-w"),
];
/// Addresses whose path is the secret.
const WEBHOOKS: [&str; 3] =
    ["hooks.slack.com/services/", "discord.com/api/webhooks/", "api.telegram.org/bot"];
/// How many words from its name a value may stand, as in "the token for our staging cluster is …".
const WORDS_AFTER: usize = 8;
const WORDS_BEFORE: usize = 4;
/// Each rule looks no further than this from a name, which keeps the whole linear.
const LOOKAHEAD_BYTES: usize = 400;

pub fn secrets_in(text: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    for word in text.split(|c| !is_name_char(c)).filter(|word| !word.is_empty()) {
        let place = place_in(text, word);
        let before = &text[text.ceil_char_boundary(place.start.saturating_sub(LOOKAHEAD_BYTES))..place.start];
        let tail = &text[place.start..text.floor_char_boundary(place.end + LOOKAHEAD_BYTES)];
        let after = &tail[word.len()..];
        secrets.extend(WEBHOOKS.iter().find_map(|address| tail.strip_prefix(address)).map(bare_value));
        secrets.extend(
            in_url(after).or_else(|| after_user_flag(word, after)).or_else(|| after_flag(word, after)),
        );
        let is_sql =
            word.eq_ignore_ascii_case("identified") && after.to_ascii_lowercase().starts_with(" by ");
        if word == "chpasswd" {
            secrets.extend(before.rsplit_once(':').map(|(_, password)| bare_value(password)));
        } else if is_sql {
            secrets.push(value_at(&after[" by ".len()..]).0);
        } else if let Some(name) = Name::of(word.trim_end_matches('.')).filter(|_| !is_in_path(before, after))
        {
            secrets.extend(name.assigned(after).or_else(|| name.stated(before, after)));
            secrets.extend(name.nearby(before, after).filter(|_| !word.ends_with('.')));
        }
    }
    secrets
}

/// `://user:password@host`, or `://token@host`.
fn in_url(after: &str) -> Option<&str> {
    let authority = prefix_while(after.strip_prefix("://")?, |c| c != '/' && !c.is_whitespace());
    let user = authority.rsplit_once('@')?.0;
    match user.split_once(':') {
        Some((token, _)) if token.len() >= 16 && looks_generated(token) => Some(user),
        Some((_, password)) => Some(password).filter(|password| !is_reference(password)),
        None => Some(user).filter(|user| looks_generated(user)),
    }
}

/// `curl -u user:password`. Numbers are `docker run -u 1000:1000`.
fn after_user_flag<'a>(word: &str, after: &'a str) -> Option<&'a str> {
    let pair = after.strip_prefix([' ', '=']).filter(|_| matches!(word, "-u" | "--user" | "--auth"))?;
    let password = value_at(pair).0.split_once(':')?.1;
    (!password.bytes().all(|byte| byte.is_ascii_digit()) && !is_reference(password)).then_some(password)
}

/// `mysql -u root -pVALUE`, `sshpass -p VALUE`.
fn after_flag<'a>(program: &str, after: &'a str) -> Option<&'a str> {
    let (_, flag) = PASSWORD_FLAGS.iter().find(|(programs, _)| is_listed(programs, program))?;
    let (_, rest) = after.lines().next()?.split_once(&format!(" {flag}"))?;
    // After a space, MySQL's clients take the name of a database.
    let is_apart = rest.starts_with(' ') && (program.starts_with("mysql") || program == "mariadb");
    Some(value_at(rest.trim_start()).0).filter(|value| !is_apart && !is_reference(value))
}

fn is_in_path(before: &str, after: &str) -> bool {
    after.starts_with(['/', '(']) && !before.ends_with('/') || after.starts_with("::")
}

/// A word that announces a secret.
struct Name<'a> {
    word: &'a str,
    is_password: bool,
    is_ambiguous: bool,
}

impl<'a> Name<'a> {
    /// `password`, `apiKey`, `--db-pass`, `SECRET_KEY_BASE`.
    fn of(word: &'a str) -> Option<Self> {
        let last_part = word.rsplit(['_', '-', '.']).next()?.trim_end_matches(|c: char| c.is_ascii_digit());
        let last_capital = last_part
            .as_bytes()
            .windows(2)
            .rposition(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        let last = last_part[last_capital.map_or(0, |at| at + 1)..].to_ascii_lowercase();
        let is_password = is_listed(PASSWORD_NAMES, &last)
            || (["password", "passwd", "pass"].iter().any(|end| last.ends_with(end))
                && !is_listed("bypass compass surpass subpass renderpass multipass lowpass highpass", &last));
        let is_variable = !word.contains(|c: char| c.is_ascii_lowercase()) && word.contains('_');
        let is_key = is_listed(KEY_NAMES, &last)
            || ["secret", "token", "apikey", "accesskey", "secretkey", "privatekey"]
                .iter()
                .any(|end| last.ends_with(end))
            || (is_variable && (word.contains("SECRET_") || word == "AGENTMASH_ROOM"));
        let is_api_key = word.to_ascii_lowercase().contains("api");
        let is_ambiguous = is_listed(AMBIGUOUS_NAMES, &last) && !is_variable && !is_api_key;
        (is_password || is_key).then_some(Self { word, is_password, is_ambiguous })
    }

    /// `API_KEY=…`, `--password …`, `"token": "…"`, `PASSWORD '…'`, `<password>…<`: whatever the value looks like.
    fn assigned(&self, after: &'a str) -> Option<&'a str> {
        if let Some((value, _)) = after.strip_prefix('>').and_then(|rest| rest.split_once("</")) {
            return Some(value).filter(|value| !self.is_ambiguous && !is_reference(value));
        }
        // Python's `auth=("user", "value")`.
        if let Some((_, second)) =
            after.strip_prefix("=(").filter(|_| self.word == "auth").and_then(|pair| pair.split_once(", "))
        {
            let (value, is_quoted) = value_at(second);
            return is_quoted.then_some(value);
        }
        // `define('DB_PASSWORD', 'value')`.
        if let Some(rest) = after.strip_prefix(['"', '\'']).and_then(|rest| rest.strip_prefix(',')) {
            let (value, is_quoted) = value_at(rest.trim_start());
            return (is_quoted && self.word.contains('_') && !self.is_ambiguous && Self::of(value).is_none())
                .then_some(value);
        }
        if let Some(rest) =
            after.strip_prefix(':').filter(|rest| self.word == "pass" && !rest.starts_with(' '))
        {
            return Some(bare_value(rest));
        }
        if let Some(phrase) =
            after.strip_prefix(": ").filter(|_| self.word.eq_ignore_ascii_case("passphrase"))
        {
            return Some(prefix_while(phrase, |c| !"\n,.;".contains(c)))
                .filter(|phrase| !is_listed(NOT_PASSWORDS, phrase));
        }
        let after = after.strip_prefix(['"', '\'']).unwrap_or(after);
        let spaced = after.trim_start_matches([' ', ']']);
        let sign = ["=>", ":=", "=", ":", "is ", "to "].iter().find_map(|sign| spaced.strip_prefix(sign));
        let rest = sign.unwrap_or(spaced);
        let is_flag = self.word.starts_with('-') && after.starts_with(' ') && !spaced.starts_with('-');
        let is_sure = is_flag || (after.starts_with('=') && !rest.starts_with([' ', '=']));
        let rest = rest.trim_start_matches([' ', ':']);
        let scheme = rest
            .split_once(' ')
            .filter(|(first, _)| is_listed(AUTH_SCHEMES, first.trim_matches(['"', '\''])));
        let is_header = scheme.is_some() && self.word.eq_ignore_ascii_case("authorization");
        let (value, is_quoted) = value_at(scheme.map_or(rest, |(_, credential)| credential));
        let is_literal = is_quoted && !rest.starts_with('`') && (sign.is_some() || self.is_password);
        let counts = if self.is_ambiguous {
            (sign.is_some() || is_flag) && looks_chosen(value)
        } else {
            is_sure || is_literal || is_header
        };
        (counts && !is_reference(value)).then_some(value)
    }

    /// `password hunter22`, `the password is swordfish`, `PIN: 4711`, `api key: swordfish`.
    fn stated(&self, before: &str, after: &'a str) -> Option<&'a str> {
        let mut rest = after.trim_start();
        let is_password_itself = self.is_password && !self.is_ambiguous;
        let earlier_words = before.split_whitespace().rev();
        // `with password swordfish`, `set the password to swordfish`.
        let mut is_announced = is_password_itself && earlier_words.clone().next() == Some("with");
        if let Some(further) = rest.strip_prefix("to ").filter(|_| is_password_itself)
            && earlier_words.take(WORDS_BEFORE).any(|word| is_listed("change changed reset set", word))
        {
            (rest, is_announced) = (further.trim_start(), true);
        }
        let is_in_passing = is_announced && !rest.starts_with([':', '=']);
        while let Some(further) =
            [":", "=", "is ", "is:", "was ", "now ", "just "].iter().find_map(|link| rest.strip_prefix(link))
        {
            (rest, is_announced) = (further.trim_start(), true);
        }
        let value =
            Some(value_at(rest).0).filter(|value| !is_reference(value) && rest.len() < after.len())?;
        let beyond = after[place_in(after, value).end..].trim_start_matches(['`', '"', '\'']);
        let ends_clause = beyond.is_empty()
            || beyond.starts_with(['\n', '.', ',', ';', ')'])
            || beyond.starts_with(" and ")
            || (is_password_itself
                && beyond.split(' ').nth(1).is_some_and(|next| is_listed("at but for if in on so", next)));
        let is_number = value.len() >= 4 && value.bytes().all(|byte| byte.is_ascii_digit());
        let ends_in = |endings: [&str; 3]| endings.iter().any(|end| value.ends_with(end));
        let is_prose = is_listed(NOT_PASSWORDS, value)
            || (ends_in(["ed", "ing", "ly"]) && !(is_password_itself && after.starts_with(':')))
            || (is_in_passing && (is_listed(NOT_IN_PASSING, value) || ends_in(["tion", "ment", "ity"])));
        let is_bare_word = is_announced && ends_clause && value.len() >= 4 && !is_prose && !is_code(value);
        // A capital starts a type, as in `token: String`.
        let is_worded_key = is_bare_word
            && !self.is_password
            && self.names_a_key(before)
            && value.starts_with(|c: char| c.is_ascii_lowercase())
            && value.len() >= 6
            && !is_listed(NOT_KEYS, value)
            && Self::of(value).is_none();
        let is_gibberish = value.len() >= 10
            && randomness(value) > 0
            && !value.contains(['_', '-'])
            && !is_code(value)
            && !is_hex(value)
            && !self.is_ambiguous;
        let is_password = self.is_password
            && ((is_bare_word && !self.is_ambiguous) || (is_number && (is_announced || !self.is_ambiguous)));
        let is_credential =
            self.word == "Bearer" && value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit());
        (is_password
            || is_worded_key
            || is_gibberish
            || is_credential
            || (looks_chosen(value) && (is_announced || !self.is_ambiguous)))
            .then_some(value)
    }

    /// `token`, `clientSecret` or `api key`, and not `signature` or `cache key`.
    fn names_a_key(&self, before: &str) -> bool {
        let word = self.word.to_ascii_lowercase();
        let kind = before.split_whitespace().next_back().unwrap_or_default().to_ascii_lowercase();
        match word.ends_with("key") {
            true => !self.is_ambiguous || is_listed(KINDS_OF_KEY, &kind),
            false => word.ends_with("token") || word.ends_with("secret"),
        }
    }

    /// The words in the same sentence that look like secrets: `the key for staging is …`, `use … as the password`.
    fn nearby(&self, before: &'a str, after: &'a str) -> impl Iterator<Item = &'a str> {
        let sentence = after.split(". ").next().unwrap_or_default();
        let is_referred_back =
            [" as the ", " as my ", " as ", " is the ", " is my ", " is our ", " for the "].iter().any(
                |link| {
                    before
                        .rsplit_once(link)
                        .is_some_and(|(_, between)| between.split_whitespace().count() < 3)
                },
            );
        let earlier =
            before.split_whitespace().rev().take(if is_referred_back { WORDS_BEFORE + 1 } else { 0 });
        let words = sentence.split_whitespace().take(WORDS_AFTER).chain(earlier);
        let has_pair = sentence.contains(" / ") || sentence.contains(':');
        let is_password = (self.is_password && !self.is_ambiguous)
            || (has_pair && is_listed("login creds credentials", self.word));
        let is_verb = is_listed("pin pass", self.word);
        let values = words.map(|word| value_at(word.trim_start_matches(['(', ':', '=', '{', '['])).0);
        let values = values.flat_map(|value| value.split(['=', ':']));
        values
            .filter(move |value| (looks_generated(value) && !is_verb) || (is_password && looks_chosen(value)))
    }
}

fn is_name_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// `$TOKEN`, `${{ secrets.X }}`, `<your key>`, `process.env.KEY`.
fn is_reference(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    });
    is_variable || value.starts_with(['{', '<', '[']) || value.contains("env.") || value.contains("environ")
}

/// A path, a call, a member, an address or a name of several words.
fn is_code(value: &str) -> bool {
    let has_extension = value.rsplit_once('.').is_some_and(|(_, end)| {
        let end = end.split(':').next().unwrap_or(end);
        end.starts_with(|c: char| c.is_ascii_alphabetic())
            && end.chars().all(|c| c.is_ascii_alphanumeric())
            && randomness(end) < 50
    });
    has_extension
        || value.contains(['(', '<'])
        || value.contains("::")
        || value.starts_with(['/', '-', '#'])
        || value.ends_with('/')
}

/// Like a password that a person made up, and unlike a word of prose or a term such as `sha256`.
fn looks_chosen(value: &str) -> bool {
    const TERMS: &str = "sha sha- base utf utf- md argon argon2id pbkdf oauth ed hs rs es aes aes- rsa rsa- tls http \
        int uint i u x v ipv python node win cve- rfc gpt- log4j auth";
    let stem = value.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_ticket =
        stem.strip_suffix('-').is_some_and(|project| project.chars().all(|c| c.is_ascii_uppercase()));
    let is_commit = is_hex(value) && (7..=12).contains(&value.len());
    let has_mark = value.contains(|c: char| c.is_ascii_digit() || "@#$%^&*!".contains(c));
    let is_plain = is_listed(TERMS, stem) || is_ticket || is_commit || is_code(value) || is_reference(value);
    value.len() >= 6 && has_mark && value.contains(char::is_alphabetic) && !is_plain
}

/// Less random than a word must be on its own, and a UUID or a commit id's length of hex counts too.
fn looks_generated(value: &str) -> bool {
    let is_long_hex =
        value.len() >= 14 && value.split('-').all(is_hex) && value.contains(char::is_alphabetic);
    let dense =
        usize::try_from(randomness(value)).is_ok_and(|randomness| randomness >= 60.max(4 * value.len()));
    is_long_hex || (value.len() >= 8 && dense && !is_hex(value) && !is_code(value) && !is_reference(value))
}

/// The value that `text` starts with, and whether it is in quotes.
fn value_at(text: &str) -> (&str, bool) {
    match text.chars().next().filter(|first| "\"'`".contains(*first)) {
        Some(quote) => (prefix_while(&text[1..], |c| c != quote && c != '\n'), true),
        None => (bare_value(text), false),
    }
}

fn bare_value(text: &str) -> &str {
    let value = prefix_while(text, |c| !c.is_whitespace() && !matches!(c, '"' | '\'' | '`' | ';'));
    // In a query, `&name=` starts the next field. Any other `&` may be part of a password.
    let next_field = value.match_indices('&').find(|(at, _)| value[*at..].contains('='));
    value[..next_field.map_or(value.len(), |(at, _)| at)].trim_end_matches([',', '.', ')', '}', '?'])
}
