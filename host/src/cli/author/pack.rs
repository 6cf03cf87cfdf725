//! `toolyard pack`: gives a component the docs, tags and gates that its compiler dropped.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::{promise, read_component, read_wit, warn_about, write_component};
use crate::declaration::{Declaration, Section, section};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard pack main.wasm --wit wit --output notes.wasm")]
pub(in crate::cli) struct Args {
    /// The component
    file: PathBuf,
    /// The WIT folder, or file, that it was built from
    #[arg(long, value_name = "DIR")]
    wit: PathBuf,
    /// The world that it implements, if the package has several
    #[arg(long, value_name = "NAME")]
    world: Option<String>,
    /// Where to write the plugin
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let (component, _) = read_component(&args.file)?;
    let section = read_wit(&args.wit, args.world.as_deref())?;
    let plugin = embed(component, section).with_context(|| {
        format!("{} was not built from {}", args.file.display(), args.wit.display())
    })?;
    warn_about(&Declaration::read(&plugin)?);
    write_component(&args.output, &plugin)?;
    println!("{}", args.output.display());
    Ok(ExitCode::SUCCESS)
}

/// Appends the section, once it is known to describe what the component really exports.
pub(super) fn embed(mut component: Vec<u8>, section: Section) -> Result<Vec<u8>> {
    const CUSTOM_SECTION: u8 = 0;
    let mut payload = with_length(section::NAME.as_bytes());
    serde_json::to_writer(&mut payload, &section)?;

    let exported = Declaration::of_exports(&component)?.tools;
    for tool in Declaration::from_section(section)?.tools {
        let name = &tool.wit_name;
        match exported.iter().find(|it| it.interface == tool.interface && it.name == tool.name) {
            Some(export) if promise::have_same_types(export, &tool) => {}
            Some(_) => bail!("it exports `{name}` with other parameters or another result"),
            None => bail!(
                "it does not export `{name}` in {}. If that function is `@unstable`, turn on its \
                 feature in the compiler",
                tool.interface.as_deref().unwrap_or("its world")
            ),
        }
    }
    component.push(CUSTOM_SECTION);
    component.extend(with_length(&payload));
    Ok(component)
}

/// Puts the length first, in LEB128.
fn with_length(bytes: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    let mut length = bytes.len();
    while length >= 0x80 {
        encoded.push(length as u8 | 0x80);
        length >>= 7;
    }
    encoded.push(length as u8);
    encoded.extend(bytes);
    encoded
}
