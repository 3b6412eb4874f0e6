//! Finds credentials in prose and commands, so that they never reach a room.
//!
//! One pass over the words, with no regular expression to compile: it runs in every hook that
//! reports text, and again in the room.

const MASK: &str = "[hidden]";

/// How issued tokens begin. A word counts when [`MIN_TOKEN_TAIL`] more characters follow.
const TOKEN_PREFIXES: &str = "mash_ amt_ amu_ amp_ sk- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ ghp_ gho_ \
    ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- xoxp- xoxa- xoxs- xapp- AKIA ASIA AIza GOCSPX- ya29. npm_ pypi- \
    hf_ gsk_ xai- dop_v1_ dckr_pat_ shpat_ hvs. SG. lin_api_ AGE-SECRET-KEY- eyJ";
const MIN_TOKEN_TAIL: usize = 16;

/// How the name of a variable, field or flag ends when its value is secret.
const SECRET_NAMES: &str = "password passwd passphrase pwd secret token apikey accesskey secretkey privatekey \
    credential credentials authorization cookie signature";
const AUTH_SCHEMES: &[&str] = &["bearer", "basic", "token"];

/// Addresses whose path is the secret.
const WEBHOOKS: &[&str] = &["hooks.slack.com/services/", "discord.com/api/webhooks/", "api.telegram.org/bot"];

/// `text` with each recognised secret replaced by `[hidden]`. Masking twice changes nothing.
pub fn mask(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(is_word_char) {
        let (gap, tail) = rest.split_at(start);
        masked.push_str(gap);
        let word = &tail[..length_while(tail, is_word_char)];
        rest = match secret_at(word, tail) {
            Some(secret) => {
                masked.push_str(&tail[..tail.len() - secret.from.len()]);
                masked.push_str(MASK);
                &secret.from[secret.length..]
            }
            None => {
                masked.push_str(word);
                &tail[word.len()..]
            }
        };
    }
    masked + rest
}

/// The first `length` bytes of `from`, which runs to the end of the text.
struct Secret<'a> {
    from: &'a str,
    length: usize,
}

impl<'a> Secret<'a> {
    fn text(&self) -> &'a str {
        &self.from[..self.length]
    }
}

/// The secret that `word`, the start of `tail`, is or introduces.
fn secret_at<'a>(word: &str, tail: &'a str) -> Option<Secret<'a>> {
    let after = &tail[word.len()..];
    issued_token(word, tail)
        .or_else(|| private_key(tail))
        .or_else(|| webhook(tail))
        .or_else(|| url_password(after))
        .or_else(|| user_password(word, after))
        .or_else(|| bearer(word, after))
        .or_else(|| named_value(word, after))
        .filter(|secret| secret.length > 0 && !secret.from.starts_with(MASK))
}

fn issued_token<'a>(word: &str, tail: &'a str) -> Option<Secret<'a>> {
    let word = word.trim_end_matches('.');
    if word.len() <= MIN_TOKEN_TAIL {
        return None;
    }
    let (prefix, body) =
        TOKEN_PREFIXES.split(' ').find_map(|prefix| Some((prefix, word.strip_prefix(prefix)?)))?;
    // `npm_config_registry_url` is a name. A room's own keys may be any letters.
    let is_ours = prefix.starts_with("mash") || prefix.starts_with("am");
    let is_random = is_ours || body.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    (body.len() >= MIN_TOKEN_TAIL && is_random).then_some(Secret { from: tail, length: word.len() })
}

/// A PEM block, to its end line or the end of the text.
fn private_key(tail: &str) -> Option<Secret<'_>> {
    let (label, body) = tail.strip_prefix("-----BEGIN ")?.split_once("-----")?;
    if !label.contains("PRIVATE KEY") {
        return None;
    }
    let beyond = body.split_once("-----END ").and_then(|(_, end)| end.split_once("-----"));
    Some(Secret { from: tail, length: tail.len() - beyond.map_or(0, |(_, rest)| rest.len()) })
}

fn webhook(tail: &str) -> Option<Secret<'_>> {
    WEBHOOKS.iter().find_map(|address| tail.strip_prefix(address)).map(bare_value)
}

/// `://user:password@host`
fn url_password(after: &str) -> Option<Secret<'_>> {
    let address = after.strip_prefix("://")?;
    let authority = &address[..length_while(address, |c| c != '/' && !c.is_whitespace())];
    let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    Some(Secret { from: &address[user.len() + 1..], length: password.len() })
}

/// `curl -u user:password`. Numbers are `docker run -u 1000:1000`.
fn user_password<'a>(word: &str, after: &'a str) -> Option<Secret<'a>> {
    let pair = after.strip_prefix([' ', '=']).filter(|_| matches!(word, "-u" | "--user"))?;
    let pair = pair.trim_start_matches(['"', '\'']);
    let password = bare_value(pair[length_while(pair, |c| is_word_char(c) || c == '@')..].strip_prefix(':')?);
    (!password.text().bytes().all(|byte| byte.is_ascii_digit())).then_some(password)
}

fn bearer<'a>(word: &str, after: &'a str) -> Option<Secret<'a>> {
    let value = after.strip_prefix(' ').filter(|_| word.eq_ignore_ascii_case("bearer")).map(bare_value)?;
    looks_made_up(value.text()).then_some(value)
}

/// `API_KEY=…`, `--password …`, `"token": "…"`, `the password is …`.
fn named_value<'a>(word: &str, after: &'a str) -> Option<Secret<'a>> {
    if !is_secret_name(word) {
        return None;
    }
    let after = after.trim_start_matches(['"', '\'']);
    let spaced = after.trim_start_matches(' ');
    // Only a bare `=` or a flag is sure to be followed by a value: `token: expired` is prose.
    let (rest, is_sure) = match spaced.strip_prefix(['=', ':']).or_else(|| spaced.strip_prefix("is ")) {
        Some(rest) if rest.starts_with(['=', ':', '>']) => return None,
        Some(rest) => (rest, after.starts_with('=') && !rest.starts_with(' ')),
        None if word.starts_with("--") && after.starts_with(' ') && !spaced.starts_with('-') => {
            (spaced, true)
        }
        None => return None,
    };
    let rest = rest.trim_start_matches(' ');
    let scheme = rest.split_once(' ').filter(|(first, _)| AUTH_SCHEMES.contains(&&*first.to_lowercase()));
    let (value, is_quoted) = match scheme.map_or(rest, |(_, credential)| credential) {
        quoted if quoted.starts_with(['"', '\'']) => (quoted_value(quoted), true),
        bare => (bare_value(bare), false),
    };
    let is_header = scheme.is_some() && word.eq_ignore_ascii_case("authorization");
    let is_reference = value.text().starts_with('$');
    (!is_reference && (is_sure || is_quoted || is_header || looks_made_up(value.text()))).then_some(value)
}

fn is_secret_name(word: &str) -> bool {
    let letters =
        || word.bytes().rev().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    let ends_with = |name: &str| letters().take(name.len()).eq(name.bytes().rev());
    SECRET_NAMES.split(' ').any(ends_with)
        || ["_KEY", "_PASS", "AGENTMASH_ROOM"].iter().any(|ending| word.ends_with(ending))
}

/// Unlike a word of prose or a name in code.
fn looks_made_up(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    value.len() >= 6 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) && !value.contains('(')
}

fn bare_value(from: &str) -> Secret<'_> {
    let length = length_while(from, |c| !c.is_whitespace() && !matches!(c, '"' | '\'' | '`' | '&' | ';'));
    Secret { from, length: from[..length].trim_end_matches([',', '.', ')']).len() }
}

/// What follows the opening quote, to the closing one or the end of the line.
fn quoted_value(quoted: &str) -> Secret<'_> {
    let (quote, from) = quoted.split_at(1);
    Secret { from, length: length_while(from, |c| !quote.starts_with(c) && c != '\n') }
}

fn is_word_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

fn length_while(text: &str, keep: impl Fn(char) -> bool) -> usize {
    text.find(|character| !keep(character)).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Joined at run time, so that scanners do not take this file for a leak.
    fn token(prefix: &str) -> String {
        format!("{prefix}{}", "Ab3dEf6hIj9lMn2pQr5t")
    }

    #[test]
    fn issued_tokens_are_hidden_wherever_they_stand() {
        for prefix in TOKEN_PREFIXES.split(' ') {
            let key = token(prefix);
            let text = format!("use {key}. Or \"{key}\", (https://x.dev/r/{key}?a=1)\n{key}");
            assert_eq!(
                mask(&text),
                "use [hidden]. Or \"[hidden]\", (https://x.dev/r/[hidden]?a=1)\n[hidden]"
            );
        }
    }

    #[test]
    fn values_are_hidden_by_what_introduces_them() {
        for (text, masked) in [
            ("DB_PASSWORD=swordfish npm test", "DB_PASSWORD=[hidden] npm test"),
            ("export STRIPE_KEY='two words'", "export STRIPE_KEY='[hidden]'"),
            ("login --password swordfish --yes", "login --password [hidden] --yes"),
            (r#"{"apiKey": "abc", "user": "bob"}"#, r#"{"apiKey": "[hidden]", "user": "bob"}"#),
            ("the password is hunter22, I think", "the password is [hidden], I think"),
            ("psql postgres://bob:p@ss@db:5432/shop", "psql postgres://bob:[hidden]@db:5432/shop"),
            ("curl -H 'Authorization: Basic Ym9i' x", "curl -H 'Authorization: Basic [hidden]' x"),
            ("send Bearer abc123def", "send Bearer [hidden]"),
            ("curl -u bob:swordfish x", "curl -u bob:[hidden] x"),
            ("GET /a?access_token=abc&page=2", "GET /a?access_token=[hidden]&page=2"),
            ("https://hooks.slack.com/services/T0/B0/xyz ok", "https://hooks.slack.com/services/[hidden] ok"),
            ("a -----BEGIN EC PRIVATE KEY-----\nMHc\n-----END EC PRIVATE KEY----- b", "a [hidden] b"),
            ("cut short -----BEGIN PRIVATE KEY-----\nMHc", "cut short [hidden]"),
        ] {
            assert_eq!(mask(text), masked);
            assert_eq!(mask(masked), masked);
        }
    }

    #[test]
    fn talk_about_secrets_is_left_alone() {
        for text in [
            "fix the password reset: token is expired too early",
            "add password: string to User, and check token == null",
            "const token = readToken(2)",
            "rename Token::parse, the bearer of bad news",
            "GITHUB_TOKEN=$TOKEN npm_config_registry_override=x sk-learn-is-a-python-library",
            "git show 06d20b26dfebe5f086502fa2278ebc1dbe0f15e2 at http://localhost:8080/@me",
            "docker run -u 1000:1000 app && git push -u origin main",
            "日本語のパスワード 🔑",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    proptest! {
        #[test]
        fn no_token_survives_any_surroundings(before in "\\PC{0,30}", after in "\\PC{0,30}") {
            let key = token("ghp_");
            let masked = mask(&[&*before, &key, &after].join(" "));
            prop_assert!(!masked.contains(&key));
        }

        #[test]
        fn fragments_in_any_order_are_safe(text in "(token|=|: |'|\"|://|@|é|-u |-----BEGIN |a1b2c3| ){0,12}") {
            let masked = mask(&text);
            prop_assert!(masked == text || masked.contains(MASK));
        }
    }
}
