//! `toolyard lock`

use std::process::ExitCode;

use anyhow::{Context, anyhow};

use super::Common;
use super::terminal::print;
use crate::distribution::oci::{self, Version};
use crate::distribution::{Lock, Pin};
use crate::home::Home;
use crate::plugin::Part;
use crate::settings::Source;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard lock --config toolyard.toml    pins the plugins that are not pinned yet
  toolyard lock --update                  accepts those that have changed, and shows how

toolyard.lock is kept beside the configuration file. Exits with 1 if a pinned plugin has changed.")]
pub(super) struct Args {
    /// Pin what each file and tag holds now, and drop the pins of plugins that are gone
    #[arg(long)]
    update: bool,
}

pub(super) async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let settings = common.builder()?.settings;
    let path = Lock::path(&settings)
        .context("there is no configuration file to keep a lock beside: name one with --config")?;
    let home = Home::locate(settings.home.as_deref())?;
    let old = Lock::load(&settings)?;

    let mut new = if args.update { Lock::default() } else { old.clone() };
    let mut report = Vec::new();
    let mut is_refused = false;
    for (name, plugin) in &settings.plugins {
        let Some(source) = &plugin.source else { continue };
        let pin = examine(name, source, &new, &home).await;
        let pin = pin.with_context(|| format!("cannot pin `{name}`, so the lock is unchanged"))?;
        match old.plugins.get(name).map(|pinned| pinned.differences(&pin)) {
            None => report.push(entry("Pinned", name, pin.facts())),
            Some(changes) if changes.is_empty() => {}
            Some(changes) if args.update => report.push(entry("Updated", name, changes)),
            Some(changes) => {
                report.push(entry("Changed", name, changes));
                is_refused = true;
                continue;
            }
        }
        new.plugins.insert(name.clone(), pin);
    }
    let gone = old.plugins.keys().filter(|name| !new.plugins.contains_key(*name));
    report.extend(gone.map(|name| entry("Dropped", name, Vec::new())));

    if new.plugins != old.plugins || !path.exists() {
        new.save(&path)?;
    }
    if report.is_empty() {
        report.push(format!("{} is up to date.", path.display()));
    }
    print(&report.join("\n"))?;
    if is_refused {
        eprintln!("A changed plugin is refused until you run `toolyard lock --update`.");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// The pin for what a source holds. A tag that `kept` pins stands for the pinned version.
async fn examine(name: &str, source: &Source, kept: &Lock, home: &Home) -> anyhow::Result<Pin> {
    let (part, source) = match source {
        Source::File(file) => (Part::from_file(file), None),
        Source::Bytes(bytes) => (Part::from_bytes(bytes.clone()), None),
        Source::Oci(reference) => {
            let version =
                kept.digest_for(name, reference).map_or(Version::Current, Version::Pinned);
            let file = oci::pull(reference, version, home).await?;
            (Part::from_file(&file), Some(format!("oci://{reference}")))
        }
    };
    let Part { digest, declaration, .. } = part.map_err(|cause| anyhow!(cause))?;
    let needs = declaration.needs().into_iter().flatten().map(|need| need.to_string());
    Ok(Pin { source, digest, needs: needs.collect() })
}

fn entry(verb: &str, name: &str, details: Vec<String>) -> String {
    details.iter().fold(format!("{verb} {name}"), |text, detail| format!("{text}\n  {detail}"))
}
