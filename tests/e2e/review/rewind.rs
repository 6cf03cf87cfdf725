//! `checkpoint`, `diff` and `rewind`. The file layer's own tests try them on random tasks.

use serde_json::json;
use toolyard::{Point, Scope};

use super::{at_a_terminal, printed, save};
use crate::support::{Yard, assert_has};

#[test]
fn a_task_is_reviewed_and_taken_back_around_a_persons_edit() {
    let yard = Yard::new();
    yard.write("a.txt", "1\n2\n3\n4\n");
    assert_eq!(printed(&yard, &["checkpoint", "start"]), "start\n");
    let first = save(&yard, "a.txt", "one\n2\n3\n4\n");
    save(&yard, "new/b.txt", "b\n");
    yard.write("a.txt", "one\n2\n3\nmine\n");

    let patch = printed(&yard, &["diff", "--to", "start"]);
    assert_has(&patch, &["-1\n+one\n 2\n 3\n mine\n", "new file mode 100644"]);
    for point in [["--last", "2"], ["--to", &first[..7]], ["--since", "1h"]] {
        assert_eq!(printed(&yard, &["diff", point[0], point[1]]), patch);
    }
    assert_eq!(printed(&yard, &["diff"]), printed(&yard, &["diff", "--last", "2", "new"]));

    assert_has(&printed(&yard, &["rewind", "--to", "start", "--dry-run"]), &["-one\n+1\n"]);
    assert!(yard.path("new").exists());
    assert_has(&printed(&yard, &["rewind", "--to", "start"]), &["Rewound", "new/b.txt (deleted)"]);
    assert_eq!((&*yard.read("a.txt"), yard.path("new").exists()), ("1\n2\n3\nmine\n", false));
    printed(&yard, &["undo"]);
    assert_eq!([yard.read("a.txt"), yard.read("new/b.txt")], ["one\n2\n3\nmine\n", "b\n"]);
    assert_has(&yard.run(&["undo"]).stderr, &["reversed an undo", "toolyard rewind"]);
}

#[test]
fn an_overlap_is_placed_in_the_file_as_it_is_now() {
    let yard = Yard::new();
    yard.write("a.txt", "1\n2\n3\n4\n5\n6\n7\n");
    save(&yard, "a.txt", "1\n2\nagent\n4\n5\n6\nagent\n");
    yard.write("a.txt", "0\n1\n2\nperson\n4\n5\n6\nperson\n");
    assert_has(&yard.run(&["rewind", "--last", "1"]).stderr, &["(near lines 4, 8)"]);
}

#[test]
fn an_overlap_is_named_and_force_keeps_the_loser() {
    let yard = Yard::new();
    yard.write("a.txt", "first\n");
    save(&yard, "a.txt", "agent\n");
    save(&yard, "b.txt", "b\n");
    yard.write("a.txt", "person\n");
    let refused = yard.run(&["rewind", "--last", "2"]);
    assert_eq!(refused.code, Some(1));
    assert_has(&refused.stderr, &["nothing was changed", "a.txt: the edits overlap", "--force"]);
    assert!(yard.path("b.txt").exists());
    assert_has(
        &printed(&yard, &["diff", "--last", "2"]),
        &["# This includes what others", "+person"],
    );

    printed(&yard, &["rewind", "--last", "2", "--force"]);
    assert_eq!(yard.read("a.txt"), "first\n");
    printed(&yard, &["undo"]);
    assert_eq!(yard.read("a.txt"), "person\n");
}

#[test]
fn a_point_that_is_wrong_changes_nothing() {
    let yard = Yard::new();
    save(&yard, "a.txt", "a");
    let mistakes: [(&[&str], _, _); 8] = [
        (&[], 2, "say how far"),
        (&["--last", "2"], 1, "not 2"),
        (&["--last", "1", "--to", "x"], 2, "cannot be used with"),
        (&["--to", "nowhere"], 1, "no checkpoint or change `nowhere`"),
        (&["--to", ""], 1, "no checkpoint or change"),
        (&["--session", "zz"], 1, "session `zz`"),
        (&["--since", "soon"], 2, "such as 10m"),
        (&["--since", "2020-01-01"], 1, "pruned"),
    ];
    for (flags, code, message) in mistakes {
        let ran = yard.run(&[&["rewind"], flags].concat());
        assert_eq!(ran.code, Some(code), "{ran:?}");
        assert_has(&ran.stderr, &[message]);
    }
    assert_eq!(yard.run(&["rewind", "--last", "1", "--read-only"]).code, Some(1));
    assert_eq!(yard.read("a.txt"), "a");
}

#[test]
fn the_command_that_a_checkpoint_prints_can_be_run() {
    let yard = Yard::new();
    let hint = yard.run(&["checkpoint", "--", "-x"]).stderr;
    save(&yard, "a.txt", "a");
    let words: Vec<_> = hint.split('`').nth(1).unwrap().split(' ').skip(1).collect();
    assert_eq!(yard.run(&[&words[..], &["nosuch"]].concat()).code, Some(1));
    assert_has(&printed(&yard, &words), &["a.txt (deleted)"]);
}

#[tokio::test]
async fn a_subagent_takes_back_its_own_work_and_leaves_its_siblings() {
    let yard = Yard::new();
    yard.write("a.txt", "1\n2\n3\n4\n5\n");
    let host = yard.builder().bundled().build().await.unwrap();
    let [left, right] = [(); 2].map(|()| host.scope().child().build().unwrap());
    let edit = async |scope: &Scope, old: &str, new: &str| {
        let arguments = json!({ "path": "a.txt", "old_text": old, "new_text": new });
        scope.call("edit_file", arguments).await.unwrap().change().id().unwrap().to_owned()
    };
    left.checkpoint(Some("start")).await.unwrap();
    let first = edit(&left, "1", "one").await;
    right.checkpoint(Some("start")).await.unwrap();
    edit(&right, "3", "three").await;
    edit(&left.child().build().unwrap(), "5", "five").await;

    let start = || Point::To("start".into());
    assert_has(&left.diff(start(), &[]).await.unwrap(), &["-1\n+one\n 2\n three\n 4\n-5\n+five\n"]);
    let and_later = json!({ "id": first, "and_later": true });
    assert!(right.call("undo_change", and_later.clone()).await.unwrap().is_error());
    assert_has(&left.call("undo_change", and_later).await.unwrap().text(), &["Took back 2"]);
    assert_eq!(yard.read("a.txt"), "1\n2\nthree\n4\n5\n");
    right.rewind(start()).await.unwrap();
    assert_eq!(yard.read("a.txt"), "1\n2\n3\n4\n5\n");
    assert!(host.scope().rewind(Point::Session(None)).await.unwrap().is_empty());
}

#[test]
#[ignore = "needs script(1), for a terminal"]
fn a_terminal_gets_colour_and_a_pager_and_no_control_of_a_files() {
    let yard = Yard::new();
    save(&yard, "a.txt", "new\x1b[2J\rline\n");
    assert_has(&at_a_terminal(&yard, "diff", &[]), &["\x1b[32m+new␛[2J␍line\x1b[m"]);
    let plain = at_a_terminal(&yard, "diff", &[("NO_COLOR", "1"), ("PAGER", "sed 's/^/paged /'")]);
    assert!(plain.contains("paged +new␛[2J␍line") && !plain.contains('\x1b'), "{plain}");
    assert_has(&at_a_terminal(&yard, "diff", &[("PAGER", "no-such-pager")]), &["+new"]);
    assert_has(&printed(&yard, &["diff"]), &["+new\x1b[2J\rline\n"]);
}
