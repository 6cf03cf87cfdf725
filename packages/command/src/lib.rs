//! What a package's command and Python module have beyond a plain build.

/// Lets the bundled plugins start from the code that was compiled with the package, if any was.
#[allow(unsafe_code)]
pub fn use_precompiled() {
    #[cfg(feature = "precompiled")]
    // SAFETY: `packages/build` has had this build's `toolyard-precompile` write the file.
    unsafe {
        toolyard::cli::packaging::use_precompiled(include_bytes!(env!("TOOLYARD_PRECOMPILED")));
    }
}
