//! Small calls to servers that are already running.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::{Client, text_of};
use crate::measure::{Trial, interleave, print_against_limit, print_row, print_times};
use crate::setup::Setup;
use crate::{ACT, FILESYSTEM};

const ROUNDS: usize = 40;
const BURST: usize = 100;
/// Long enough for every thread to go to sleep, as between a model's calls.
const PAUSE: Duration = Duration::from_millis(20);

fn answering<'a>(
    client: &'a mut Client,
    tool: &'a str,
    arguments: &'a Value,
    expected: &'a str,
) -> Trial<'a> {
    Box::new(move || {
        let (time, text) = client.call(tool, arguments);
        assert_eq!(text, expected);
        time
    })
}

fn after_a_pause(mut trial: Trial) -> Trial {
    Box::new(move || {
        thread::sleep(PAUSE);
        trial()
    })
}

pub fn read_and_echo(setup: &Setup) {
    let (path, text) = setup.small_file("read.txt");
    let file = json!({ "path": path });
    let [mut ours, mut filesystem, mut act] =
        [setup.toolyard(), setup.server_filesystem(), setup.act()].map(Client::start);
    for (work, spaced) in [("`read_file`, 4 KiB", false), ("the same, 20 ms apart", true)] {
        let trials = [
            answering(&mut ours, "read_file", &file, &text),
            answering(&mut filesystem, "read_text_file", &file, &text),
            answering(&mut act, "read_file", &file, &text),
        ];
        let [ours, filesystem, act] = match spaced {
            false => interleave(ROUNDS, BURST, trials),
            true => interleave(20, 10, trials.map(after_a_pause)),
        };
        let targets = if spaced { [None, Some(0.75)] } else { [Some(0.4); 2] };
        for ((peer, theirs), target) in
            [(FILESYSTEM, filesystem), (ACT, act)].into_iter().zip(targets)
        {
            print_times(work, ours.median(), peer, theirs.median(), target);
            if !spaced {
                print_times(
                    "its 99th percentile",
                    ours.percentile(99),
                    peer,
                    theirs.percentile(99),
                    None,
                );
            }
        }
    }
    for (peer, theirs, target) in [(FILESYSTEM, &filesystem, Some(0.24)), (ACT, &act, None)] {
        let (ours, theirs) = (ours.peak_memory(), theirs.peak_memory());
        let shown = |memory| format!("{memory:.0} MiB");
        print_row(
            "peak memory over those reads",
            &shown(ours),
            peer,
            &shown(theirs),
            ours / theirs,
            target,
        );
    }

    let mut ours = Client::start(setup.toolyard_with("echo"));
    let hello = json!({ "text": "hello" });
    let trials = [
        answering(&mut ours, "echo_text", &hello, "hello"),
        answering(&mut act, "echo", &hello, "hello"),
    ];
    let [ours, act] = interleave(ROUNDS, BURST, trials);
    print_times("a tool that echoes", ours.median(), ACT, act.median(), Some(1.0));
}

/// The guests would slow any other server too, so here the turns are whole runs of one server.
pub fn beside_endless_guests(setup: &Setup) {
    let (path, text) = setup.small_file("read.txt");
    let file = json!({ "path": path });
    let beside = |guests: usize, percent: usize| -> Trial {
        let (file, text) = (&file, &text);
        Box::new(move || {
            let mut client = Client::start(setup.toolyard_with("probe"));
            client.call("probe_count", &json!({}));
            (0..guests).for_each(|_| client.send("probe_spin", &json!({})));
            thread::sleep(Duration::from_millis(500));
            let [times] = interleave(5, BURST, [answering(&mut client, "read_file", file, text)]);
            times.percentile(percent)
        })
    };
    let [busy, idle, busy_tail] = interleave(5, 1, [beside(8, 50), beside(0, 50), beside(8, 99)]);
    print_times(
        "`read_file` beside 8 endless guests",
        busy.median(),
        "toolyard, idle",
        idle.median(),
        Some(4.0),
    );
    print_against_limit("its 99th percentile", busy_tail.median(), Duration::from_millis(3));
}

pub fn under_load(setup: &Setup) {
    const CALLS: usize = 2000;
    let (path, text) = setup.small_file("read.txt");
    let file = json!({ "path": path });
    for in_flight in [8, 64] {
        let pipelined = |command: Command, tool: &'static str| -> Trial {
            let (file, text, mut client) = (&file, &text, Client::start(command));
            Box::new(move || {
                let started = Instant::now();
                (0..in_flight).for_each(|_| client.send(tool, file));
                let mut answers = Vec::new();
                while answers.len() < CALLS {
                    answers.push(client.receive());
                    if answers.len() + in_flight <= CALLS {
                        client.send(tool, file);
                    }
                }
                let time = started.elapsed();
                for answer in answers {
                    assert_eq!(
                        text_of(&serde_json::from_str::<Value>(&answer).unwrap()["result"]),
                        text
                    );
                }
                time
            })
        };
        let trials = [
            pipelined(setup.toolyard(), "read_file"),
            pipelined(setup.server_filesystem(), "read_text_file"),
            pipelined(setup.act(), "read_file"),
        ];
        let [ours, filesystem, act] =
            interleave(5, 1, trials).map(|t| CALLS as f64 / t.median().as_secs_f64());
        for (peer, theirs) in [(FILESYSTEM, filesystem), (ACT, act)] {
            let work = format!("reads a second, {in_flight} in flight");
            print_row(
                &work,
                &format!("{ours:.0}"),
                peer,
                &format!("{theirs:.0}"),
                theirs / ours,
                (in_flight == 64).then_some(0.45),
            );
        }
    }
}

pub fn edit(setup: &Setup) {
    type Arguments = fn(&str, &str, &str) -> Value;
    let editing = |command: Command, name: &str, arguments: Arguments| -> Trial {
        let (path, _) = setup.small_file(name);
        let (mut client, mut old, mut new) = (Client::start(command), "turn A", "turn B");
        Box::new(move || {
            let (time, _) = client.call("edit_file", &arguments(path.to_str().unwrap(), old, new));
            assert!(std::fs::read_to_string(&path).unwrap().contains(new));
            (old, new) = (new, old);
            time
        })
    };
    let ours: Arguments =
        |path, old, new| json!({ "path": path, "old_text": old, "new_text": new });
    let theirs: Arguments =
        |path, old, new| json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] });
    // toolyard has no switch for this. eatmydata makes the system's sync calls return at once.
    let mut unsynced = Command::new("eatmydata");
    unsynced.arg(setup.binary());
    let trials = [
        editing(setup.toolyard(), "synced.txt", ours),
        editing(setup.serving(unsynced), "unsynced.txt", ours),
        editing(setup.server_filesystem(), "theirs.txt", theirs),
    ];
    let [synced, unsynced, theirs] = interleave(10, BURST, trials).map(|times| times.median());
    print_times("`edit_file`, 4 KiB, less the syncing", unsynced, FILESYSTEM, theirs, Some(1.0));
    print_times("the same with syncing", synced, FILESYSTEM, theirs, None);
}

pub fn python(setup: &Setup) {
    let process: Trial = Box::new(|| {
        let (time, printed) = crate::run(setup.python().args(["-c", "print(1)"]));
        assert_eq!(printed, "1\n");
        time
    });
    let (mut client, code) = (Client::start(setup.toolyard()), json!({ "code": "print(1)" }));
    let sandboxed: Trial = Box::new(|| {
        let (time, text) = client.call("run_python", &code);
        assert_eq!(text.lines().next(), Some("1"));
        time
    });
    let [ours, theirs] = interleave(3, BURST, [sandboxed, process]);
    print_times(
        "`run_python(\"print(1)\")`",
        ours.median(),
        "`python3 -c`",
        theirs.median(),
        Some(0.12),
    );
}
