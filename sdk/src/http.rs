//! Requests to the hosts that a plugin was granted.
