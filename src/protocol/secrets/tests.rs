use proptest::prelude::*;

use super::shape::TOKEN_PREFIXES;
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
        assert_eq!(mask(&text), "use [hidden]. Or \"[hidden]\", (https://x.dev/r/[hidden]?a=1)\n[hidden]");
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
        ("the password is private", "the password is [hidden]"),
        ("the admin password is swordfish for staging", "the admin password is [hidden] for staging"),
        ("log in with password swordfish", "log in with password [hidden]"),
        ("set the password to swordfish", "set the password to [hidden]"),
        ("the password is revolution", "the password is [hidden]"),
        ("password: sterling", "password: [hidden]"),
        ("the token is swordfish", "the token is [hidden]"),
        ("api key: correcthorse, for staging", "api key: [hidden], for staging"),
        ("our client secret is opensesame.", "our client secret is [hidden]."),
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
        "add a form with password confirmation and email, and set the password to expire in 90 days",
        "move the password to settings, since the password is stored in a cookie with password hashing",
        "the cache key is username, and the token is stale",
        "struct Session { token: String, secret: number, authToken: newToken, }",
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
