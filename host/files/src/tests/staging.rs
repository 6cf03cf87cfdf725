//! A transaction behaves as the disk does, and changes nothing until it is committed.

use super::*;

const START: &[&str] = &["a", "b", "d/a", "d/e/a"];

#[test]
fn random_steps_give_what_the_real_disk_gives_and_can_be_undone() {
    let mut commits = 0;
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (ours, model) = (Scratch::with(START), Scratch::with(START));
        let (workspace, before) = (ours.open(), ours.contents());
        let mut files = ours.begin(&workspace);
        for _ in 0..25 {
            let step =
                script::random_step(&mut random).replace("TEXT", &random.u32(..).to_string());
            let expected = script::on_disk(&model.root, &step).ok();
            assert_eq!(script::in_transaction(&mut files, &step).ok(), expected, "{seed}: {step}");
        }
        let Some(staged) = files.finish().unwrap() else { continue };
        assert_eq!(ours.contents(), before, "seed {seed}");
        staged.land().unwrap();
        assert_eq!(ours.contents(), model.contents(), "seed {seed}");
        ours.undo(&workspace).unwrap();
        assert_eq!(ours.contents(), before, "seed {seed}");
        commits += 1;
    }
    assert!(commits > 90, "{commits}");
}

#[test]
fn a_change_lists_its_files_and_has_a_diff() {
    let scratch = Scratch::with(START);
    let change = scratch.stage(&scratch.open(), "write a new\n; rm b; mv d f").change();
    assert_eq!(list_files(&change), "a (modified), b (deleted), f (moved from d)");
    let replaced = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+new\n";
    assert!(change.diff().starts_with(replaced), "{}", change.diff());
}

#[test]
fn steps_that_cancel_out_are_no_change() {
    let scratch = Scratch::with(START);
    let mut files = scratch.begin(&scratch.open());
    for step in ["write a a", "mv d f", "mv f d", "write n n", "rm n"] {
        script::in_transaction(&mut files, step).unwrap();
    }
    assert!(files.finish().unwrap().is_none());
}

#[test]
fn a_write_past_the_memory_is_spooled_and_one_past_the_quota_is_reported() {
    let scratch = Scratch::with(&[]);
    let (workspace, text) = (scratch.open(), "0123456789".repeat(300_000));
    scratch.stage(&workspace, &format!("write a {text}")).land().unwrap();
    assert!(fs::read_to_string(scratch.root.join("a")).unwrap() == text);

    let step = format!("write b {}", text.repeat(3));
    assert_eq!(script::in_transaction(&mut scratch.begin(&workspace), &step), Err(Errno::Quota));
    assert_eq!(scratch.take_notes(), format!("Writes({})", QUOTA.writes));
}
