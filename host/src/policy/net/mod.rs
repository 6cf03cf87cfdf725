//! Where a call may connect, and the secrets that go along.

mod address;
mod redact;
mod requests;
mod rule;
mod secret;

pub(crate) use self::redact::{Redactor, SecretStore};
pub(crate) use self::requests::RequestPolicy;
pub(crate) use self::rule::{Destination, HostName, check_host_rule, needs_cover};
pub use self::secret::Secret;
