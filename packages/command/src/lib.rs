//! What a package's command and Python module have beyond a plain build.

pub mod archive;

/// Lets the bundled plugins start from the code that was compiled with the package, if any was.
#[allow(unsafe_code)]
pub fn use_precompiled() {
    #[cfg(feature = "precompiled")]
    // SAFETY: `packages/build` has had this build's `toolyard-precompile` write the file.
    unsafe {
        static ARCHIVE: &[u8] = include_bytes!(env!("TOOLYARD_PRECOMPILED"));
        toolyard::cli::packaging::use_precompiled(|name| archive::open(ARCHIVE, name));
    }
}
