//! Which method names say, by themselves, which method is meant.

/// Names of several words that standard libraries and popular frameworks have taken, in lower case
/// and without underscores.
const TAKEN: &str = "tostring tojson todict tolist toarray tobytes tovec toowned tolowercase touppercase tofixed \
    tolower toupper toisostring valueof foreach indexof lastindexof findindex flatmap startswith endswith \
    charat charcodeat padstart padend trimstart trimend replaceall hasownproperty addeventlistener \
    removeeventlistener dispatchevent addlistener removelistener appendchild removechild getattribute \
    setattribute queryselector preventdefault stoppropagation getitem setitem removeitem gettime getvalue \
    setvalue getname setname gettype getid getkey getall getstate setstate setdefault getheader setheader \
    isempty isvalid issome isnone isok iserr asstr asref asmut asbytes asslice intoiter intoinner itermut \
    getmut pushstr unwrapor andthen maperr containskey hashcode gethashcode compareto addall addrange \
    trygetvalue readline readall readstring readbyte writeline writeall writestring writebyte writeto \
    readfrom servehttp marshaljson unmarshaljson initialize deserialize disconnect unsubscribe unregister \
    invalidate setup teardown";

/// Methods that every object has, in one language or another.
pub fn is_universal(name: &str) -> bool {
    const NAMES: [&str; 9] = [
        "toString",
        "valueOf",
        "toLocaleString",
        "hasOwnProperty",
        "equals",
        "hashCode",
        "ToString",
        "Equals",
        "GetHashCode",
    ];
    NAMES.contains(&name) || name.ends_with("__")
}

/// A name of two words or more, or a long word, that no well-known library uses.
pub fn is_specific(name: &str) -> bool {
    const LONG_WORD: usize = 10;
    let core = name.trim_matches('_');
    let has_hump =
        core.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let plain = core.replace('_', "").to_lowercase();
    (has_hump || core.contains('_') || core.len() >= LONG_WORD)
        && !name.ends_with("__")
        && name != "constructor"
        && !crate::room::is_common_name(name)
        && !TAKEN.split_whitespace().any(|taken| taken == plain)
}
