//! Build tools go by files' times, in the mirror and outside it.

use super::Site;

under_both!(
    make_sees_what_it_would_see_outside,
    a_change_and_its_undo_keep_the_order_of_times,
    a_change_in_a_settled_folder_is_seen,
);

/// The product's name sorts before its source's, and `z`'s after.
const RULES: &str = "all: a z\na z: m\n\t@cp m $@; echo made $@\n";

fn make_sees_what_it_would_see_outside(site: Site) {
    site.write("Makefile", RULES);
    site.write("m", "0\n");
    let mut agent = site.serve(&[]);
    let (both, none) = ("made a\nmade z\n", "make: Nothing to be done for 'all'.\n");
    for (outside, made) in [
        ("true", both),
        ("true", none),
        ("echo 1 > m; make; sleep .02; echo 2 > m", both),
        ("sleep .02; echo 3 > m; make", none),
        ("sleep .02; touch m", both),
        ("make; echo old > z; touch -d yesterday z", "made z\n"),
    ] {
        site.outside(outside);
        let answer = agent.ok("make");
        assert!(answer.starts_with(&format!("{made}[exit")), "{outside}: {answer}");
        site.outside("cmp a m; cmp z m");
    }
}

fn a_change_and_its_undo_keep_the_order_of_times(site: Site) {
    site.write("Makefile", RULES);
    site.write("m", "0\n");
    let mut agent = site.serve(&[]);
    agent.ok("make; sleep .02; echo 1 > m");
    assert_eq!(site.outside("make -n | wc -l"), "2\n");
    agent.ok("sleep .02; echo 2 > m; sleep .02; make");
    site.outside("make -q");
    site.undo();
    assert_eq!(site.outside("make -n | wc -l"), "2\n");
}

/// The names in a folder that has not changed for two seconds are not read again.
fn a_change_in_a_settled_folder_is_seen(site: Site) {
    site.outside("for d in a b c d e; do mkdir -p top/$d; echo old > top/$d/f; done");
    let mut agent = site.serve(&[]);
    agent.ok("true");
    let settle = |agent: &mut super::Agent| {
        std::thread::sleep(std::time::Duration::from_millis(2200));
        agent.ok("true");
        agent.ok("true");
    };
    settle(&mut agent);
    agent.ok("echo one > top/a/f");
    assert_eq!(site.read("top/a/f"), "one\n");
    settle(&mut agent);
    site.outside("echo two > top/a/f");
    assert_eq!(agent.ok("cat top/a/f"), "two\n[exit status 0]");
    settle(&mut agent);
    agent.ok("touch made");
    assert!(site.has("made"));
    settle(&mut agent);

    let keeping_times =
        "cd top; echo new > a/f; touch -r b ../../t; echo new > b/g; touch -r ../../t b";
    site.outside(&format!("{keeping_times}; mv c/f c/h"));
    let seen = agent.ok("cd top; grep -r . a b c | sort; rm d/f; echo new > e/f; touch -r . e");
    assert!(seen.starts_with("a/f:new\nb/f:old\nb/g:new\nc/h:old\n[exit status 0]"), "{seen}");
    assert_eq!(site.outside("grep -r . top/d top/e"), "top/e/f:new\n");
}
