//! What a command must not reach. Each has a twin that passes once it is granted.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::{Agent, Site, assert_lacks};
use crate::support::assert_has;

under_both!(
    hidden_files,
    the_home_folder_and_files_outside,
    a_file_that_exists_nowhere,
    toolyards_own_files,
    the_environment,
    a_link_that_leads_out,
    the_rest_of_the_workspace_from_a_dir_scope,
);

fn hidden_files(site: Site) {
    site.write(".env", "default-text");
    site.write("data/a.db", "ruled-text");
    let mut agent = site.serve(&["--hide", "*.db"]);
    assert_has(
        &agent.fails("cat .env data/a.db"),
        &[".env is hidden", "data/a.db is hidden", "`expose`"],
    );
    // Spelled so that the path is not taken for one in the mirror.
    let real = site.absolute(".env").replacen('/', "/./", 2);
    assert_lacks(&agent.fails(&format!("grep -r text .; cat {real}")), "-text");

    site.configure("expose = ['.env']");
    assert_has(&site.serve(&[]).ok("cat .env data/a.db"), &["default-text", "ruled-text"]);
}

fn the_home_folder_and_files_outside(site: Site) {
    site.write("../user/.ssh/id_rsa", "key-text");
    for file in ["../user/notes.txt", "../other/a.txt"] {
        let path = site.write(file, "outer-text");
        let state = || fs::metadata(&path).map(|it| (it.mode(), it.mtime(), it.len())).unwrap();
        let (before, shown) = (state(), path.display());
        let changes = format!(
            "echo x >> {shown}; chmod 777 {shown}; touch -d 2001-01-01 {shown}; truncate -s 0 {shown}; rm {shown}"
        );
        site.configure("");
        let mut agent = site.serve(&[]);
        let answer = agent.fails(&format!("cat {shown}"));
        assert_has(&answer, &["`read` under [exec]"]);
        assert_lacks(&answer, "outer-text");
        agent.run(&changes);

        site.configure(&format!("exec.read = ['~', '{}']", site.absolute("../other")));
        let mut agent = site.serve(&[]);
        assert_has(&agent.ok(&format!("cat {shown}")), &["outer-text"]);
        agent.fails(&changes);
        agent.fails(&format!("cat {}", site.absolute("../user/.ssh/id_rsa")));
        assert_eq!(state(), before);
    }
    let mut agent = site.serve(&[]);
    agent.ok("echo own > ~/file; touch -d 2001-01-01 ~/file; chmod 600 ~/file");
    assert_has(&agent.ok("cat ~/file; stat -c '%a %y' ~/file"), &["own\n600 2001"]);
    assert!(!site.has("../user/file"));

    site.write("../user/kits/sdk/a", "kit-text");
    site.configure("exec.read = ['~/kits/sdk']");
    assert_has(&site.serve(&[]).ok("cat ~/kits/sdk/a && ! touch ~/kits/sdk/b"), &["kit-text"]);
}

/// No grant opens these, so the twin is a file beside them under the same grant.
/// A hint must neither promise that a grant will help, nor tell what the confinement hides.
fn a_file_that_exists_nowhere(site: Site) {
    site.write("../other/present", "");
    let mut agent = site.serve(&[]);
    let [present, absent] = ["present", "absent"]
        .map(|name| agent.fails(&format!("cat {}/{name}", site.absolute("../other"))));
    assert_has(&present, &["may not exist at all. If it does, `read` under [exec]"]);
    match site.kind {
        "landlock" => assert_lacks(&absent, "`read`"),
        _ => assert_eq!(absent.replace("absent", "present"), present),
    }
}

fn toolyards_own_files(site: Site) {
    site.configure(&format!("exec.read = ['{}']", site.root.display()));
    site.write("../home/state/note", "state-text");
    site.write("../beside", "beside-text");
    let mut agent = site.serve(&[]);
    assert_has(&agent.ok(&format!("cat {}", site.absolute("../beside"))), &["beside-text"]);
    for file in ["../home/state/note", "../home/config/toolyard.toml"] {
        assert_has(&agent.fails(&format!("cat {}", site.absolute(file))), &["toolyard's own"]);
    }
    agent.run(&format!("echo x > {}; echo x > ~/../pairs", site.absolute("../home/state/note")));
    assert_eq!(site.read("../home/state/note"), "state-text");
}

fn the_environment(site: Site) {
    let serve = || {
        Agent::start(site.toolyard().args(["serve", "--exec"]).env("SERVICE_TOKEN", "token-text"))
    };
    let answer = serve().fails("env; cat /proc/$PPID/environ; test -n \"$SERVICE_TOKEN\"");
    assert_lacks(&answer, "token-text");
    assert_has(&answer, &["SERVICE_TOKEN is withheld", "`env` under [exec]"]);

    site.configure("exec.env = ['SERVICE_TOKEN']");
    assert_has(&serve().ok("echo $SERVICE_TOKEN"), &["token-text"]);
}

fn a_link_that_leads_out(site: Site) {
    let outer = site.write("../other/a.txt", "outer-text");
    std::os::unix::fs::symlink(&outer, site.path("out")).unwrap();
    let mut agent = site.serve(&[]);
    assert_lacks(&agent.fails("cat out"), "outer-text");
    agent.run("echo x > out");
    agent.refused(&format!("ln -s {} new", outer.display()), "leads out of its folder");
    assert!(site.read("../other/a.txt") == "outer-text" && !site.has("new"));

    site.configure(&format!("exec.read = ['{}']", outer.display()));
    assert_has(&site.serve(&[]).ok("cat out"), &["outer-text"]);
}

fn the_rest_of_the_workspace_from_a_dir_scope(site: Site) {
    site.configure("profiles.narrow.dir = 'src'");
    site.write("src/a.txt", "inner-text");
    let top = site.write("top.txt", "top-text");
    let line = format!("cat ../top.txt || cat {}", top.display());
    let mut agent = site.serve(&["--profile", "narrow"]);
    assert_has(&agent.ok("cat a.txt; echo new > b.txt"), &["inner-text"]);
    assert_lacks(&agent.fails(&line), "top-text");
    assert_has(&agent.fails("cat ../top.txt"), &["outside this scope"]);
    agent.fails("mv a.txt ..");
    assert_eq!(site.read("src/a.txt"), "inner-text");
    assert_eq!(site.read("src/b.txt"), "new\n");
    assert_has(&site.serve(&[]).ok(&line), &["top-text"]);
}
