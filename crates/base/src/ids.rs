//! The full hashes of git's objects. Each derefs to `str`, so it can be given where git takes any revision.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

macro_rules! object_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl<T: Into<String>> From<T> for $name {
            fn from(hash: T) -> Self {
                Self(hash.into())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        crate::inline_schema!($name, |generator| generator.subschema_for::<String>());
    };
}

object_id!(CommitId);
object_id!(TreeId);
object_id! {
    /// The content of a file or a link. For a submodule, git has its commit in that place.
    BlobId
}
