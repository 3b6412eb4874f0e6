//! Wire types, and the ids and symbols that every other module shares.
//!
//! These types are also what the server stores, so a new field needs a default.

mod agent;
mod branch;
mod claim;
mod collision;
mod contract;
mod escalation;
mod feature;
mod filter;
mod frame;
mod ids;
mod intern;
mod loss;
mod notice;
mod path;
mod product;
mod record;
pub mod request;
mod rows;
pub mod secrets;
mod settings;
mod symbol;
pub mod text;
mod time;
pub mod v1;
mod warning;
mod work;
mod writers;

pub use agent::*;
pub use branch::*;
pub use claim::*;
pub use collision::*;
pub use contract::*;
pub use escalation::*;
pub use feature::*;
pub use filter::*;
pub use frame::*;
pub use ids::*;
pub use loss::*;
pub use notice::*;
pub use path::*;
pub use product::*;
pub use record::*;
pub use rows::*;
pub use settings::*;
pub use symbol::*;
pub use time::*;
pub use warning::*;
pub use work::*;
pub use writers::*;

/// Declares a plain enum whose variants each have one spelling: on the wire, on the command line
/// and on screen. A wrong word is refused with the list of right ones.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                let known = Self::ALL.iter().copied().find(|value| value.as_str() == word);
                known.ok_or_else(|| format!("`{word}` is not one of: {}", [$($word),+].join(", ")))
            }
        }
    };
}
pub(crate) use words;
