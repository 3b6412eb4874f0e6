//! The filter: terms that must all match, such as `tax agent:alice !class:A`.

use super::facets::Facets;
use crate::protocol::{HistoryFilter, Rows, words};

words! {
    Field {
        Agent = "agent",
        Path = "path",
        Symbol = "symbol",
        Class = "class",
    }
}

struct Term<'a> {
    field: Option<Field>,
    text: &'a str,
    negated: bool,
}

pub struct Filter<'a> {
    terms: Vec<Term<'a>>,
}

impl<'a> Filter<'a> {
    pub fn parse(text: &'a str) -> Self {
        let term = |word: &'a str| {
            let (negated, word) = word.strip_prefix('!').map_or((false, word), |rest| (true, rest));
            let labelled =
                word.split_once(':').and_then(|(field, text)| Some((Some(field.parse().ok()?), text)));
            let (field, text) = labelled.unwrap_or((None, word));
            Term { field, text, negated }
        };
        // A term that is half typed hides nothing.
        Self { terms: text.split_whitespace().map(term).filter(|term| !term.text.is_empty()).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn admits(&self, facets: &Facets, rows: &Rows) -> bool {
        self.terms.iter().all(|term| term.matches(facets, rows) != term.negated)
    }

    /// The part of it that the server can apply to older records without losing a match.
    pub fn for_server(&self, rows: &Rows) -> HistoryFilter {
        let wanted = |field| self.terms.iter().find(|term| term.field == Some(field) && !term.negated);
        let sole_agent = |term: &Term| {
            let mut named = rows.agents.keys().filter(|id| contains(&rows.name_of(id), term.text));
            named.next().filter(|id| named.next().is_none() && rows.name_of(id) == term.text).cloned()
        };
        HistoryFilter {
            agent: wanted(Field::Agent).and_then(sole_agent),
            class: wanted(Field::Class).and_then(|term| term.text.to_uppercase().parse().ok()),
            ..HistoryFilter::default()
        }
    }
}

impl Term<'_> {
    fn matches(&self, facets: &Facets, rows: &Rows) -> bool {
        let looks_at = |field| self.field.is_none_or(|own| own == field);
        let found = |text: &str| contains(text, self.text);
        match self.field {
            Some(Field::Class) => {
                facets.class.is_some_and(|class| class.as_str().eq_ignore_ascii_case(self.text))
            }
            _ => {
                (looks_at(Field::Path) && facets.paths.iter().any(|path| found(path)))
                    || (looks_at(Field::Symbol) && facets.symbols.iter().any(|symbol| found(symbol.name())))
                    || (looks_at(Field::Agent)
                        && facets.agents.iter().any(|agent| found(&rows.name_of(agent))))
                    || (self.field.is_none() && facets.words.iter().any(|word| found(word)))
            }
        }
    }
}

/// Case matters only when `term` has a capital.
pub fn contains(text: &str, term: &str) -> bool {
    if term.chars().any(char::is_uppercase) {
        text.contains(term)
    } else {
        text.to_lowercase().contains(term)
    }
}
