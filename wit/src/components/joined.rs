//! One declaration from those of a Rust crate's `#[tools]` modules.
//!
//! A macro sees one module, so each embeds its own, and the linker puts them end to end. They
//! become one file, with a nested package for each, which `toolyard check` can read again.

use std::collections::BTreeMap;

use crate::section::{GENERATED, Section, SourceFile, VERSION};

pub(super) fn join(parts: Vec<Section>) -> Result<Section, String> {
    let mut packages = Vec::new();
    let mut worlds = BTreeMap::<String, BTreeMap<String, String>>::new();
    for mut part in parts {
        let own = part.packages.pop().unwrap_or_default();
        let generated = own.first().filter(|file| file.name == GENERATED);
        let (name, body) = generated
            .and_then(|file| file.text.strip_prefix("package ")?.split_once(";\n"))
            .ok_or("a crate holds either one `plugin!`, or `#[tools]` modules")?;
        worlds.entry(name.into()).or_default().insert(part.world, body.into());
        for package in part.packages {
            if !packages.contains(&package) {
                packages.push(package);
            }
        }
    }

    let (mut text, mut includes) = (String::from("package toolyard:joined;\n"), String::new());
    for (package, bodies) in &worlds {
        text +=
            &format!("\npackage {package} {{{}}}\n", String::from_iter(bodies.values().cloned()));
        let (name, version) = package.split_once('@').unwrap_or_default();
        includes
            .extend(bodies.keys().map(|world| format!("  include {name}/{world}@{version};\n")));
    }
    text += &format!("\nworld plugin {{\n{includes}}}\n");
    packages.push(vec![SourceFile { name: GENERATED.into(), text }]);
    Ok(Section { version: VERSION, world: "plugin".into(), packages })
}
