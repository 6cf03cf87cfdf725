//! The commands that stand in for bashkit's, and the flags that each accepts.

mod adjust;
mod appetite;
mod bc;
mod call;
mod colour;
mod compress;
mod copy;
mod dates;
mod diff;
mod encodings;
mod entries;
mod fields;
mod flags;
mod floats;
mod fmt;
mod jq;
mod launch;
mod layout;
mod lent;
mod lines;
mod listing;
mod longest;
mod patch;
mod paths;
mod rg;
mod run;
mod sed;
mod sort;
mod spelling;
mod tar;
mod words;
mod zip;

use std::sync::Arc;

use bashkit::BashBuilder;

pub use self::adjust::adjust;
pub use self::appetite::{Appetite, appetite};
use self::call::{Call, Outcome};
pub use self::launch::{evaluate, quoted};
use self::run::Runner;
use crate::allowlist::Allowlist;
use crate::files::Files;

struct Offer {
    /// Its names, with spaces between.
    names: &'static str,
    /// In the notation of [`flags`].
    flags: &'static str,
    /// The exit status of a failure.
    trouble: i32,
    run: fn(&mut Call) -> Outcome,
}

const fn offer(
    names: &'static str,
    trouble: i32,
    run: fn(&mut Call) -> Outcome,
    flags: &'static str,
) -> Offer {
    Offer { names, flags, trouble, run }
}

/// Put before the name of a `grep` that is to colour its output.
pub const IN_COLOUR: &str = "__colouring_";

/// These take their input as it comes.
const STREAMING: [&str; 4] = ["cat", "head", "seq", "tr"];

#[rustfmt::skip]
static OFFERS: &[Offer] = &[
    offer("base64", 1, encodings::base64, "d|decode i|ignore-garbage w|wrap="),
    offer("basename", 1, paths::basename, "a|multiple s|suffix= z|zero"),
    offer("bc", 1, bc::bc, "l|mathlib q|quiet"),
    offer("cat", 1, lines::cat, "A|show-all b|number-nonblank e E|show-ends n|number s|squeeze-blank t T|show-tabs u v|show-nonprinting"),
    offer("chmod", 1, entries::chmod, "R|recursive"),
    offer("cmp", 2, diff::cmp, "b|print-bytes i|ignore-initial= l|verbose n|bytes= s|quiet|silent"),
    offer("column", 1, layout::column, "c|output-width= o|output-separator= s|separator= t|table"),
    offer("comm", 1, fields::comm, "1 2 3 z|zero-terminated check-order nocheck-order output-delimiter= total"),
    offer("cp", 1, copy::cp, "a|archive b backup? d f|force i|interactive L|dereference n|no-clobber P|no-dereference p preserve? parents r|R|recursive S|suffix= t|target-directory= T|no-target-directory u|update v|verbose"),
    offer("cut", 1, fields::cut, "b|bytes= c|characters= d|delimiter= f|fields= s|only-delimited z|zero-terminated complement output-delimiter="),
    offer("diff", 2, diff::diff, "a|text b|ignore-space-change i|ignore-case L|label= N|new-file q|brief r|recursive s|report-identical-files u U= unified? w|ignore-all-space x|exclude= Z|ignore-trailing-space strip-trailing-cr"),
    offer("dirname", 1, paths::dirname, "z|zero"),
    offer("du", 1, listing::du, "a|all b|bytes B|block-size= c|total d|max-depth= h|human-readable k m s|summarize apparent-size exclude="),
    offer("envsubst", 1, words::envsubst, "v|variables"),
    offer("expand", 1, layout::expand, "i|initial t|tabs="),
    offer("expr", 2, words::expr, flags::ANY),
    offer("file", 1, paths::file, ""),
    offer("fmt", 1, fmt::fmt, "g|goal= s|split-only u|uniform-spacing w|width="),
    offer("fold", 1, layout::fold, "b|bytes s|spaces w|width="),
    offer("gzip gunzip zcat bzip2 bunzip2 bzcat", 1, compress::compress, "1|fast 2 3 4 5 6 7 8 9|best c|stdout|to-stdout d|decompress|uncompress f|force k|keep n|no-name q|quiet t|test z|compress"),
    offer("head tail", 1, lines::head_or_tail, "c|bytes= n|lines= q|quiet|silent v|verbose z|zero-terminated"),
    offer("iconv", 1, encodings::iconv, "c f|from-code= l|list o|output= t|to-code="),
    offer("join", 1, fields::join, "1= 2= a= e= i|ignore-case j= o= t= v= z|zero-terminated check-order header nocheck-order"),
    offer("ln", 1, copy::ln, "b f|force n|no-dereference s|symbolic t|target-directory= T|no-target-directory v|verbose"),
    offer("ls", 2, listing::ls, "1 a|all A|almost-all C d|directory F|classify h|human-readable l p r|reverse R|recursive S t v color? group-directories-first"),
    offer("mkdir", 1, entries::mkdir, "m|mode= p|parents v|verbose"),
    offer("mv", 1, copy::mv, "b backup? f|force i|interactive n|no-clobber S|suffix= t|target-directory= T|no-target-directory u|update v|verbose"),
    offer("nl", 1, lines::nl, "b|body-numbering= f|footer-numbering= h|header-numbering= i|line-increment= n|number-format= p|no-renumber s|number-separator= v|starting-line-number= w|number-width="),
    offer("paste", 1, fields::paste, "d|delimiters= s|serial z|zero-terminated"),
    offer("patch", 2, patch::patch, "b|backup F|fuzz= i|input= N|forward o|output= p|strip= R|reverse s|silent|quiet u|unified binary dry-run no-backup-if-mismatch"),
    offer("printenv", 2, words::printenv, "0|null"),
    offer("readlink", 1, paths::readlink, "e|canonicalize-existing f|canonicalize m|canonicalize-missing n|no-newline q|quiet z|zero"),
    offer("realpath", 1, paths::realpath, "e|canonicalize-existing m|canonicalize-missing P|physical s|strip|no-symlinks z|zero relative-to="),
    offer("rev", 1, lines::rev, ""),
    offer("rg", 2, rg::rg, rg::FLAGS),
    offer("rm", 1, entries::rm, "d|dir f|force r|R|recursive v|verbose"),
    offer("rmdir", 1, entries::rmdir, "p|parents v|verbose ignore-fail-on-non-empty"),
    offer("seq", 1, lines::seq, "f|format= s|separator= w|equal-width"),
    offer("sort", 2, sort::sort, "b|ignore-leading-blanks c|check C d|dictionary-order f|ignore-case g|general-numeric-sort h|human-numeric-sort i|ignore-nonprinting k|key= m|merge M|month-sort n|numeric-sort o|output= r|reverse R|random-sort s|stable t|field-separator= u|unique V|version-sort z|zero-terminated"),
    offer("split", 1, lines::split, "a|suffix-length= b|bytes= d|numeric-suffixes l|lines= n|number= additional-suffix="),
    offer("stat", 1, paths::stat, "c|format= L|dereference printf="),
    offer("strings", 1, encodings::strings, "a|all n|bytes= t|radix="),
    offer("tac", 1, lines::tac, "b|before s|separator="),
    offer("tar", 2, tar::tar, "c|create C|directory= f|file= j|bzip2 O|to-stdout p|preserve-permissions t|list T|files-from= v|verbose x|extract|get z|gzip|gunzip exclude= strip-components="),
    offer("tee", 1, lines::tee, "a|append"),
    offer("tr", 1, fields::tr, "c|C|complement d|delete s|squeeze-repeats t|truncate-set1"),
    offer("tree", 2, paths::tree, "a d f I= L= noreport"),
    offer("unexpand", 1, layout::unexpand, "a|all t|tabs= first-only"),
    offer("uniq", 1, sort::uniq, "c|count d|repeated D f|skip-fields= i|ignore-case s|skip-chars= u|unique w|check-chars= z|zero-terminated"),
    offer("unzip", 9, zip::unzip, "d= j l n o p q t x="),
    offer("wc", 1, lines::wc, "c|bytes l|lines L|max-line-length m|chars w|words"),
    offer("which", 1, paths::which, "a"),
    offer("xxd", 2, encodings::xxd, "c= g= l= p r s= u"),
    offer("zip", 12, zip::zip, "0 1 2 3 4 5 6 7 8 9 D|no-dir-entries i|include= j|junk-paths q|quiet r|recurse-paths x|exclude= X|no-extra"),

    // bashkit's own, held to the flags that they get right.
    offer("cksum", 1, lent::sums, ""),
    offer("hexdump", 1, lent::hexdump, "C n= s="),
    offer("md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum", 1, lent::sums, "b|binary c|check t|text w|warn z|zero ignore-missing quiet status strict tag"),
    offer("od", 1, lent::on_bytes, "a A|address-radix= b c d j|skip-bytes= N|read-bytes= o t|format= v|output-duplicates w|width? x"),
    offer("touch", 1, lent::touch, "a c|no-create d|date= m r|reference= t="),
    offer("yq", 1, lent::yq, "c|compact-output e|exit-status i|inplace I|indent= n|null-input N|no-doc o|output-format= p|input-format= P|prettyPrint r|raw-output s|slurp expression="),
    // Offered only by a configuration. They are here so that they see a file's true bytes.
    offer("base32 basenc dd install openssl shasum sum verify", 1, lent::unchecked, flags::ANY),
];

pub fn register(
    mut builder: BashBuilder,
    files: &Arc<Files>,
    allowlist: &Allowlist,
) -> BashBuilder {
    for offer in OFFERS {
        for name in offer.names.split(' ').filter(|name| allowlist.allows(name)) {
            let runner = Runner { name, offer, files: files.clone() };
            builder = match STREAMING.contains(&name) {
                true => builder.command(name, runner),
                false => builder.builtin(name, Box::new(runner)),
            };
        }
    }
    if allowlist.allows("grep") {
        static OFFER: Offer = offer("grep", 2, colour::grep, colour::FLAGS);
        let runner = Runner { name: "grep", offer: &OFFER, files: files.clone() };
        builder = builder.builtin(format!("{IN_COLOUR}grep"), Box::new(runner));
    }
    if allowlist.allows("timeout") {
        builder = builder.builtin("timeout", Box::new(launch::Timeout));
    }
    builder.builtin(launch::STEP, Box::new(launch::Step::default()))
}
