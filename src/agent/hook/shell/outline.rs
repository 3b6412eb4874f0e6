//! A command as a room may see it. Agents write code through the shell, and code stays home.

use super::script::{Script, SimpleCommand};

const LEFT_OUT: &str = "…";
/// Besides letters and digits, what programs, flags, paths and globs are made of.
const PLAIN: &str = "_-./:=@+,*?~%$";

/// The programs, flags and paths of `script`, without its here-documents or any word that could be code.
pub fn outline(script: &str) -> String {
    outline_of(&Script::read(script, None))
}

pub(super) fn outline_of(script: &Script) -> String {
    let mut text = String::new();
    let mut joint = "";
    for command in script.commands.iter().filter(|command| !command.typed.is_empty()) {
        text += &match joint {
            "" => String::new(),
            ";" => "; ".into(),
            joint => format!(" {joint} "),
        };
        text += &words_of(command);
        joint = command.joint;
    }
    text
}

fn words_of(command: &SimpleCommand) -> String {
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || PLAIN.contains(c));
    let bare = command.typed.iter().map(|word| word.trim_matches(['\'', '"']));
    let mut shown: Vec<&str> = bare.map(|word| Some(word).filter(is_plain).unwrap_or(LEFT_OUT)).collect();
    shown.dedup_by(|later, earlier| *later == LEFT_OUT && *earlier == LEFT_OUT);
    // A room stores no angle bracket.
    if let Some(output) = command.outputs.iter().find(|output| output.is_stdout) {
        let known = output.file.known().map(|name| if is_plain(&name) { name } else { "file" });
        shown.extend(["→", known.unwrap_or(LEFT_OUT)]);
    }
    shown.join(" ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_jumble_of_syntax_lets_a_call_through(
            script in r#"(sh -c |cat |git stash |cd |f\(x\)|'|"|`|\$\(|\)|\\|<<|>|2|&|\||;|#|-|é| |\n){0,16}"#,
        ) {
            super::super::Effects::of(&script, "/r".as_ref());
            prop_assert!(!outline(&script).contains(['(', ')', '\'', '"', '\n']));
        }
    }

    #[test]
    fn an_ordinary_command_reads_as_it_was_typed() {
        for script in [
            "prettier --write .",
            "cd web && CI=1 npm test -- src/*.test.ts | tail -5 || true; ls déjà",
            "npm run dev & sleep 2",
        ] {
            assert_eq!(outline(script), script);
        }
        assert_eq!(outline("bash -lc 'cargo fmt\ncargo test 2>&1'"), "cargo fmt; cargo test");
    }

    #[test]
    fn code_is_left_out() {
        for (script, shown) in [
            ("cat > a.ts <<'EOF'\nexport const rate = 3\nEOF\nnpm test", "cat → a.ts; npm test"),
            ("sed -i 's/vat(x)/vat(x, 1)/' a.ts", "sed -i … a.ts"),
            ("python3 -c \"open('a', 'w').write('x')\"", "python3 -c …"),
            ("printf '%s\\n' 'let a = 1;' 'let b = 2;' >> a.ts", "printf … → a.ts"),
            ("echo 1 > api/$n.ts", "echo 1 → …"),
            ("npm test > 'my run.log'", "npm test → file"),
            ("node <<< 'run()'", "node"),
        ] {
            assert_eq!(outline(script), shown);
        }
    }
}
