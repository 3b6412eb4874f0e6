//! Which records a [`HistoryFilter`] lets through. Its cursor and its time are the pager's business.

use super::{AuditEntry, Event, HistoryFilter, Note, SlimEdit, Symbol};

pub trait Filtered {
    fn matches(&self, filter: &HistoryFilter) -> bool;
}

fn is_or_unset<T: PartialEq>(wanted: &Option<T>, value: Option<&T>) -> bool {
    wanted.is_none() || wanted.as_ref() == value
}

fn concerns(filter: &HistoryFilter, symbols: &[Symbol]) -> bool {
    let mut paths = symbols.iter().filter_map(Symbol::path);
    filter.symbol.as_ref().is_none_or(|wanted| symbols.iter().any(|symbol| symbol.meets(wanted)))
        && filter.path.as_ref().is_none_or(|wanted| paths.any(|path| wanted.covers(&path)))
}

impl Filtered for Event {
    fn matches(&self, filter: &HistoryFilter) -> bool {
        let targets = || self.targets.iter().map(|target| target.symbol.clone());
        let named =
            || self.path.iter().flat_map(|path| self.symbols.iter().map(|name| Symbol::at(path, name)));
        let mut paths = self.path.clone().into_iter().chain(targets().filter_map(|symbol| symbol.path()));
        is_or_unset(&filter.agent, Some(&self.agent))
            && is_or_unset(&filter.developer, Some(&self.developer))
            && is_or_unset(&filter.branch, self.branch.as_ref())
            && is_or_unset(&filter.class, self.class.as_ref())
            && (!filter.episodes_only || self.class.is_some())
            && filter.path.as_ref().is_none_or(|wanted| paths.any(|path| wanted.covers(&path)))
            && filter
                .symbol
                .as_ref()
                .is_none_or(|wanted| targets().chain(named()).any(|symbol| symbol.meets(wanted)))
    }
}

impl Filtered for SlimEdit {
    fn matches(&self, filter: &HistoryFilter) -> bool {
        is_or_unset(&filter.agent, Some(&self.agent))
            && is_or_unset(&filter.developer, Some(&self.developer))
            && is_or_unset(&filter.branch, self.branch.as_ref())
            && filter.path.as_ref().is_none_or(|path| path.covers(&self.path))
    }
}

impl Filtered for AuditEntry {
    fn matches(&self, filter: &HistoryFilter) -> bool {
        is_or_unset(&filter.agent, self.agent.as_ref())
            && is_or_unset(&filter.developer, Some(&self.engineer))
            && is_or_unset(&filter.branch, self.branch.as_ref())
            && filter.action.as_ref().is_none_or(|action| self.action.starts_with(action))
            && concerns(filter, &self.symbols)
    }
}

impl Filtered for Note {
    fn matches(&self, filter: &HistoryFilter) -> bool {
        is_or_unset(&filter.agent, self.agent.as_ref())
            && concerns(filter, std::slice::from_ref(&self.symbol))
    }
}
