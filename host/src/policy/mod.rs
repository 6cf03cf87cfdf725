//! Who may do what: grants, limits, approvals and the rules of the network. Plain data and pure
//! functions: nothing here touches a disk or a socket.

mod approval;
mod entitlement;
pub(crate) mod exec;
mod grant;
pub(crate) mod limits;
pub(crate) mod net;
mod permit;
mod view;

pub(crate) use self::approval::DynApprover;
pub use self::approval::{Approval, ApprovalRequest, Approver, Decision};
pub(crate) use self::entitlement::Entitlement;
pub use self::exec::Exec;
pub use self::grant::Grant;
pub(crate) use self::grant::Grants;
pub use self::limits::Limits;
pub use self::net::Secret;
pub(crate) use self::net::{Redactor, SecretStore};
pub(crate) use self::permit::{Permit, ScopeTerms, Skill};
pub(crate) use self::view::{HostFolders, no_workspace, permission};
