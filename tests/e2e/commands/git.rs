//! Real git.

use serde_json::json;

use super::{Site, assert_lacks};
use crate::support::assert_has;

under_both!(
    a_commit_lands_and_is_undone,
    the_same_in_a_linked_worktree,
    hooks_and_configuration_are_protected,
    hidden_files_never_look_deleted,
    a_git_file_alone_opens_no_repository,
    several_commits_are_rewound,
    taking_back_keeps_the_objects_that_later_work_needs,
    a_tracked_file_lands_whatever_its_folder_is_called,
);

const START: &str =
    "git init -q -b main; mkdir docs; echo 1 > docs/a; echo 2 > b; git add .; git commit -qm first";

/// Makes the workspace a linked worktree of a repository beside it.
pub fn link_worktree(site: &Site) {
    site.outside(&format!("mkdir ../main; cd ../main; {START}; git worktree add -q ../ws -b work"));
}

fn commit_and_undo(site: &Site) {
    let mut agent = site.serve(&[]);
    assert_eq!(agent.ok("git status -s; git diff; git log --format=%s"), "first\n[exit status 0]");
    let answer = agent.ok("git mv docs manual; echo 3 > b; git commit -qam second");
    assert_has(&answer, &[".git (modified)", "b (modified)", "manual/a (moved from docs/a)"]);
    assert_lacks(&(answer + &agent.call("list_changes", json!({}))), "objects");
    // This also rewrites the index, which must not stand in the undo's way.
    assert_eq!(
        site.outside("git fsck; git status -s; git log --format='%s %an'"),
        "second Tester\nfirst Tester\n"
    );

    site.undo();
    let state = "git fsck --no-dangling; git status -s; git log --format=%s; cat b docs/a";
    assert_eq!(site.outside(state), "first\n2\n1\n");
    assert_eq!(agent.ok(state), "first\n2\n1\n[exit status 0]");
    agent.ok("git switch -qc config; echo 4 > b; git stash -q; git gc -q; git stash pop -q");
    assert_eq!(site.outside("git fsck --no-dangling; git status -sb"), "## config\n M b\n");
}

fn a_commit_lands_and_is_undone(site: Site) {
    site.outside(START);
    commit_and_undo(&site);
}

fn the_same_in_a_linked_worktree(site: Site) {
    link_worktree(&site);
    site.write("../main/untracked", "main-text");
    commit_and_undo(&site);
    let mut agent = site.serve(&[]);
    agent.fails(&format!("cat {}", site.absolute("../main/untracked")));
    agent.refused("git config core.pager x", "protected");
    agent.refused("echo 'gitdir: elsewhere' > .git", "protected");
}

fn hooks_and_configuration_are_protected(site: Site) {
    site.outside(&format!(
        "{START}; git remote add origin https://name:token-text@example.com/a.git"
    ));
    let mut agent = site.serve(&[]);
    assert_eq!(agent.ok("git remote get-url origin"), "https://example.com/a.git\n[exit status 0]");
    let hook = "mkdir -p .git/hooks; echo true > .git/hooks/pre-commit";
    for line in [hook, "git config core.pager x", "echo .. > .git/commondir", "git init -q nested"]
    {
        agent.refused(line, "protected");
    }
    agent.refused("rm .git/HEAD", "valid HEAD");
    agent.refused(
        "mkdir .git/rebase-merge; echo 'exec true' > .git/rebase-merge/git-rebase-todo",
        "start a program",
    );
    assert!(!site.has(".git/hooks/pre-commit") && site.read(".git/config").contains("token-text"));

    site.configure("expose = ['.git']");
    site.serve(&[]).ok(hook);
    assert!(site.has(".git/hooks/pre-commit"));
}

fn hidden_files_never_look_deleted(site: Site) {
    site.outside(&format!(
        "echo tracked-text > test.pem; echo 1 > a.db; {START}; echo env-text > .env"
    ));
    for version in [2, 4] {
        site.outside(&format!("git update-index --index-version {version}"));
        let mut agent = site.serve(&["--hide", "*.db"]);
        assert_eq!(
            agent.ok("git status -s; cat test.pem; ls"),
            "tracked-text\nb\ndocs\ntest.pem\n[exit status 0]"
        );
        agent.ok("echo more >> b; git add -A; git commit -qm more");
        assert_eq!(
            site.outside("git fsck; git ls-files -v"),
            "H a.db\nH b\nH docs/a\nH test.pem\n"
        );
        agent.refused(
            "git update-index --add --cacheinfo 100644,$(git rev-parse :b),.env",
            "track the hidden file .env",
        );
        agent.fails("cat .env");
    }
}

fn a_git_file_alone_opens_no_repository(site: Site) {
    site.outside(&format!(
        "mkdir ../main; cd ../main; {START}; git worktree add -q ../linked; cp ../linked/.git ../ws"
    ));
    assert_has(&site.serve(&[]).fails("git log"), &["not a git repository"]);
}

fn several_commits_are_rewound(site: Site) {
    site.outside(START);
    let mut agent = site.serve(&[]);
    for number in 3..5 {
        agent.ok(&format!("echo {number} > b; git commit -qam {number}"));
        site.outside("git status");
    }
    site.outside(&format!("{} rewind --last 2", env!("CARGO_BIN_EXE_toolyard")));
    assert_eq!(
        site.outside("git fsck --no-dangling; git status -s; git log --format=%s; cat b"),
        "first\n2\n"
    );
}

fn taking_back_keeps_the_objects_that_later_work_needs(site: Site) {
    site.outside(START);
    let mut agent = site.serve(&[]);
    for (name, take_back) in [("one", "undo"), ("two", "rewind --last 1")] {
        agent.ok(&format!("echo {name} > b; git commit -qam {name}"));
        site.outside(&format!("git tag {name}; {} {take_back}", env!("CARGO_BIN_EXE_toolyard")));
        let state = format!("git fsck; git log --format=%s; git show {name}:b");
        assert_eq!(site.outside(&state), format!("first\n{name}\n"));
    }
    agent.ok("git repack -qad");
    // This stores again, loose, what the command has packed.
    site.outside("mkdir ../p; mv .git/objects/pack/* ../p; cat ../p/*.pack | git unpack-objects -q; mv ../p/* .git/objects/pack");
    site.undo();
    site.outside("git fsck");
}

fn a_tracked_file_lands_whatever_its_folder_is_called(site: Site) {
    site.outside(&format!("echo node_modules > .gitignore; {START}"));
    let add = "mkdir -p t/node_modules; echo 1 > t/node_modules/a; git add -f t; git commit -qm t";
    site.serve(&[]).ok(add);
    assert_eq!(site.outside("git status -s; cat t/node_modules/a"), "1\n");
}
