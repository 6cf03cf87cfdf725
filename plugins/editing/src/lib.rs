//! The `editing` tools.
//!
//! The host stages every write and drops them all when a tool returns an error, so the tools write
//! as they go and never clean up.

mod diff;
mod edit;
mod list;
mod literals;
mod loose;
mod manage;
mod nearest;
mod output;
mod patch;
mod pattern;
mod read;
mod replace;
mod search;
mod text;
mod tree;

use toolyard_sdk::Directory;
use toolyard_text::paths;

use crate::exports::toolyard::editing::editing::SearchOutput;
use crate::tree::Tree;

toolyard_sdk::plugin!("editing.wit", Editing);

/// An error is a sentence for the tool's caller.
type Result<T> = std::result::Result<T, String>;

struct Editing;

impl exports::toolyard::editing::editing::Guest for Editing {
    fn read_file(
        path: String,
        offset: Option<u64>,
        limit: Option<u64>,
        numbered: Option<bool>,
    ) -> Result<String> {
        let (first, limit) = (offset.unwrap_or(1).max(1), positive(limit, u64::MAX));
        read::read(path.as_ref(), first, limit, numbered.unwrap_or(false))
    }

    fn save_to_file(path: String, content: String) -> Result<String> {
        manage::save(path.as_ref(), &content)
    }

    fn edit_file(path: String, old: String, new: String, all: Option<bool>) -> Result<String> {
        edit::edit(path.as_ref(), &old, &new, all.unwrap_or(false))
    }

    fn apply_patch(patch: String) -> Result<String> {
        patch::apply(&patch)
    }

    fn list_workspace_files(
        folder: Option<Directory>,
        glob: Option<String>,
        limit: Option<u32>,
        depth: Option<u32>,
    ) -> Result<String> {
        let depth = depth.filter(|depth| *depth > 0);
        list::list(Tree::names(folder.as_deref(), glob, depth)?, positive(limit, 1000))
    }

    fn search_files(
        pattern: String,
        path: Option<String>,
        glob: Option<String>,
        ignore_case: Option<bool>,
        context: Option<u32>,
        limit: Option<u32>,
        output: Option<SearchOutput>,
        multiline: Option<bool>,
    ) -> Result<String> {
        let options = search::Options {
            output: output.unwrap_or(SearchOutput::Lines),
            multiline: multiline.unwrap_or(false),
            ignore_case: ignore_case.unwrap_or(false),
            context: context.unwrap_or(0) as usize,
            limit: positive(limit, 200),
        };
        let tree = Tree::contents(path, glob, &literals::of(&pattern, options.ignore_case))?;
        search::search(tree, &pattern, options)
    }

    fn replace_in_files(
        pattern: String,
        replacement: String,
        path: Option<String>,
        glob: Option<String>,
        expected_count: Option<u64>,
    ) -> Result<String> {
        let tree = Tree::contents(path, glob, &literals::of(&pattern, false))?;
        replace::replace(tree, &pattern, &replacement, expected_count)
    }

    fn move_file(source: String, destination: String) -> Result<String> {
        manage::rename(source.as_ref(), destination.as_ref())
    }

    fn delete_file(path: String, recursive: Option<bool>) -> Result<String> {
        manage::delete(path.as_ref(), recursive.unwrap_or(false))
    }
}

/// Models often send 0 for a number that they mean to leave out.
fn positive(limit: Option<impl Into<u64>>, default: u64) -> u64 {
    limit.map(Into::into).filter(|limit| *limit > 0).unwrap_or(default)
}
