//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
