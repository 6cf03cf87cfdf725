//! `rg`. ripgrep's own rules choose the files, and bashkit's command searches them.

use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};

use super::call::{Call, Doing, Input, Outcome, Stop, join, unsupported};
use crate::disk::View;

pub const FLAGS: &str = "a|text A|after-context= b|byte-offset B|before-context= c|count C|context= \
    d|max-depth|maxdepth= e|regexp= f|file= F|fixed-strings g|glob= H|with-filename i|ignore-case \
    I|no-filename j|threads= l|files-with-matches L|follow m|max-count= M|max-columns= n|line-number \
    N|no-line-number o|only-matching P|pcre2 p|pretty q|quiet r|replace= s|case-sensitive S|smart-case \
    t|type= T|type-not= u|unrestricted U|multiline v|invert-match w|word-regexp x|line-regexp 0|null \
    hidden|. binary color= column context-separator= count-matches crlf files files-without-match heading \
    iglob= ignore-file= include-zero json line-buffered max-columns-preview max-filesize= multiline-dotall \
    no-config no-heading no-ignore no-ignore-dot no-ignore-parent no-ignore-vcs no-messages no-require-git \
    null-data passthru|passthrough sort= sort-files sortr= stats trim type-add= type-list vimgrep \
    E|encoding= z|search-zip auto-hybrid-regex block-buffered colors= dfa-size-limit= engine= \
    field-context-separator= field-match-separator= glob-case-insensitive ignore ignore-dot ignore-parent \
    ignore-vcs messages mmap no-binary no-byte-offset no-column no-context-separator no-crlf no-encoding \
    no-fixed-strings no-follow no-hidden no-ignore-exclude no-ignore-files no-ignore-global \
    no-ignore-messages no-invert-match no-json no-line-buffered no-max-columns-preview no-mmap no-multiline \
    no-multiline-dotall no-pcre2 no-pre no-search-zip no-stats no-text no-trim no-unicode one-file-system \
    path-separator= regex-size-limit= stop-on-nonmatch type-clear= unicode";

/// Flags that choose files, each after the flag that takes it back.
const UNDOING: [(&str, &str); 7] = [
    ("ignore", "no-ignore"),
    ("ignore-dot", "no-ignore-dot"),
    ("ignore-parent", "no-ignore-parent"),
    ("ignore-vcs", "no-ignore-vcs"),
    ("no-follow", "L"),
    ("no-hidden", "hidden"),
    ("no-search-zip", "z"),
];

/// The flags that choose files, which bashkit's command must not apply again.
const CHOOSING: &str = "d g L t T u hidden iglob ignore-file max-filesize no-ignore no-ignore-dot \
    no-ignore-parent no-ignore-vcs no-require-git type-add type-clear";

const MAX_DEPTH: usize = 256;

impl From<ignore::Error> for Stop {
    fn from(error: ignore::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

struct Search {
    globs: Override,
    types: Types,
    /// The rules of the folders above, outermost first, each with its kind's rank.
    rules: Vec<(usize, Gitignore)>,
    found: Vec<String>,
}

pub fn rg(call: &mut Call) -> Outcome {
    if call.has("type-list") {
        return call.hand_over(View::Text);
    }
    if [call.value("sort"), call.value("sortr")]
        .into_iter()
        .flatten()
        .any(|by| !matches!(by, "path" | "none"))
    {
        return Err(unsupported("sorting by time"));
    }
    for (undoing, undone) in UNDOING {
        let is_undone = call.last_of(&format!("{undoing} {undone}")) == undoing;
        call.args.flags.retain(|flag| flag.0 != undoing && !(is_undone && flag.0 == undone));
    }
    let mut paths = call.args.operands.clone();
    if call.last_of("e f files").is_empty() {
        call.args.flags.push(("e", paths.first().cloned().ok_or("a pattern is required")?));
        paths.remove(0);
    }
    let reads_input =
        paths.is_empty() && !matches!(call.input, Input::Absent) && !call.has("files");
    let mut search = Search::new(call)?;
    let has_folder =
        !reads_input && (paths.is_empty() || paths.iter().any(|path| call.is_dir(path)));
    let shows_names = has_folder || paths.len() > 1;
    if paths.is_empty() && !reads_input {
        search.start(call, "")?;
    }
    call.each(&paths, &mut |call, path| {
        if path == "-" || !call.stat(path, true).doing("", path)?.file_type.is_dir() {
            search.found.push(path.into());
            return Ok(());
        }
        search.start(call, path)
    })?;
    if call.value("sortr") == Some("path") {
        search.found.reverse();
    }
    if call.has("files") || search.found.is_empty() && !reads_input {
        let end = if call.has("0") { 0 } else { b'\n' };
        search.found.iter().for_each(|path| call.record(path.as_bytes(), end));
        call.status = call.status.max(search.found.is_empty().into());
        return Ok(());
    }
    call.args.flags.retain(|flag| {
        !CHOOSING.split(' ').any(|key| key == flag.0) && !flag.0.starts_with("sort")
    });
    call.args.flags.push(("no-ignore", String::new()));
    if shows_names && call.last_of("H I").is_empty() {
        call.args.flags.push(("H", String::new()));
    }
    call.args.operands = search.found;
    let is_packed = |name: &String| call.has("z") && is_compressed(name);
    if let Some(name) = call.args.operands.iter().find(|it| is_packed(it) && !it.ends_with("gz")) {
        return Err(unsupported(&format!("-z on {name}, which is not gzip's,")));
    }
    let decodes = call.has("E") || call.args.operands.iter().any(is_packed);
    call.hand_over(if decodes { View::Bytes } else { View::Text })
}

fn is_compressed(name: &str) -> bool {
    let endings = "gz tgz bz2 tbz2 xz txz lz4 lzma br zst zstd Z";
    name.rsplit_once('.').is_some_and(|it| endings.split(' ').any(|ending| ending == it.1))
}

impl Search {
    fn new(call: &mut Call) -> Outcome<Self> {
        let (mut globs, mut types) =
            (OverrideBuilder::new(call.path(".", true)), TypesBuilder::new());
        if !call.last_of("t T").is_empty() {
            types.add_defaults();
        }
        for (key, value) in &call.args.flags {
            match *key {
                "g" | "iglob" => {
                    _ = globs
                        .case_insensitive(*key == "iglob" || call.has("glob-case-insensitive"))?
                        .add(value)?
                }
                "t" => _ = types.select(value),
                "T" => _ = types.negate(value),
                "type-add" => types.add_def(value)?,
                "type-clear" => _ = types.clear(value),
                _ => {}
            }
        }
        let mut search = Self {
            globs: globs.build()?,
            types: types.build()?,
            rules: Vec::new(),
            found: Vec::new(),
        };
        for file in call
            .values("ignore-file")
            .into_iter()
            .filter(|_| !call.has("no-ignore-files"))
            .collect::<Vec<_>>()
        {
            let text = call.read(&file)?;
            search.add_rules(0, &call.path(".", true), &text);
        }
        Ok(search)
    }

    fn add_rules(&mut self, rank: usize, folder: &Path, text: &[u8]) {
        let mut builder = GitignoreBuilder::new(folder);
        String::from_utf8_lossy(text).lines().for_each(|line| _ = builder.add_line(None, line));
        self.rules.extend(builder.build().map(|rules| (rank, rules)));
    }

    /// Only the workspace is looked at, since a look above it would be refused.
    fn visible_ancestors(call: &Call, folder: &Path) -> Vec<PathBuf> {
        let is_visible = |path: &&Path| {
            *path == folder
                || path.starts_with(&call.files.workspace)
                || call.files.is_scratch(path)
        };
        folder.ancestors().take_while(is_visible).map(Path::to_owned).collect()
    }

    fn read_rules(&mut self, call: &Call, folder: &Path, names: &[String]) {
        if call.has("no-ignore") || call.has("u") {
            return;
        }
        for (rank, name) in (1..).zip([".git", ".gitignore", ".ignore", ".rgignore"]) {
            if names.iter().any(|it| it == name)
                && !(rank == 1 && call.has("no-ignore-exclude"))
                && !call.has(if rank < 3 { "no-ignore-vcs" } else { "no-ignore-dot" })
            {
                let file = folder.join(if rank == 1 { ".git/info/exclude" } else { name });
                self.add_rules(rank, folder, &call.files.read(&file).unwrap_or_default());
            }
        }
    }

    fn start(&mut self, call: &mut Call, folder: &str) -> Outcome {
        let known = self.rules.len();
        if !call.has("no-ignore-parent") {
            for parent in
                Self::visible_ancestors(call, &call.path(folder, true)).iter().skip(1).rev()
            {
                self.read_rules(call, parent, &call.files.list(parent).unwrap_or_default());
            }
        }
        let outcome = self.walk(call, folder, 1);
        self.rules.truncate(known);
        outcome
    }

    fn walk(&mut self, call: &mut Call, folder: &str, depth: usize) -> Outcome {
        if depth > call.number("d")?.unwrap_or(usize::MAX) {
            return Ok(());
        }
        if depth > MAX_DEPTH {
            return Err(format!("{folder}: File system loop found").into());
        }
        let (place, names, known) = (call.path(folder, true), call.list(folder)?, self.rules.len());
        self.read_rules(call, &place, &names);
        let (freedom, largest) =
            (call.values("u").len(), call.number("max-filesize")?.unwrap_or(usize::MAX));
        let shows_hidden = call.has("hidden") || freedom > 1;
        let takes_binary = freedom > 2 || !call.last_of("a E binary files null-data").is_empty();
        call.each(&names, &mut |call, name| {
            let (shown, path) = (join(folder, name), place.join(name));
            let found =
                if call.has("L") { call.stat(&shown, true) } else { call.files.stat(&path) }
                    .doing("", &shown)?;
            let is_dir = found.file_type.is_dir();
            match self.verdict(&path, is_dir).unwrap_or(shows_hidden || !name.starts_with('.')) {
                true if is_dir => return self.walk(call, &shown, depth + 1),
                true if found.file_type.is_file() && found.size <= largest as u64 => {
                    let is_searched = takes_binary
                        || call.has("z") && is_compressed(name)
                        || !call.read(&shown)?.contains(&0);
                    self.found.extend(is_searched.then_some(shown));
                }
                _ => {}
            }
            Ok(())
        })?;
        self.rules.truncate(known);
        Ok(())
    }

    /// Whether a path is wanted, if any glob, rule or type says so.
    fn verdict(&self, path: &Path, is_dir: bool) -> Option<bool> {
        fn wanted<T>(found: Match<T>) -> Option<bool> {
            (!found.is_none()).then(|| found.is_whitelist())
        }
        wanted(self.globs.matched(path, is_dir)).or_else(|| {
            let verdicts = self
                .rules
                .iter()
                .filter_map(|(rank, rules)| Some((rank, wanted(rules.matched(path, is_dir))?)));
            match verdicts.max_by_key(|verdict| verdict.0).map(|verdict| verdict.1) {
                Some(false) => Some(false),
                by_rules => wanted(self.types.matched(path, is_dir)).or(by_rules),
            }
        })
    }
}
