//! `toolyard._native`, on which the Python package is a layer. `toolyard/_native.pyi` describes it.
//!
//! No Python tool or approver runs on a thread of Rust's. A call is a `task`, which hands each
//! `question` to the Python code that waits for it.

mod answer;
mod command;
mod convert;
mod host;
mod question;
mod scope;
mod settings;
mod task;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::answer::{Answer, ToolList};
    #[pymodule_export]
    use crate::command::run_command;
    #[pymodule_export]
    use crate::host::{Host, open_host};
    #[pymodule_export]
    use crate::question::{Question, ToolCall};
    #[pymodule_export]
    use crate::scope::Scope;
    #[pymodule_export]
    use crate::task::{Task, stop_waking};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        toolyard_command::use_precompiled();
        Ok(())
    }
}
