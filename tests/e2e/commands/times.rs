//! Build tools go by files' times, in the mirror and outside it.

use super::Site;

under_both!(make_sees_what_it_would_see_outside, a_change_and_its_undo_keep_the_order_of_times);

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
