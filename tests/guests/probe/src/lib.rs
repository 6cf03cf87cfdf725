//! Does what a call's limits and grants are there to stop.

use std::hint::black_box;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use exports::test::probe::reach::Ending;
use exports::test::probe::{limits, reach};
use toolyard_sdk::{Directory, WritableDirectory, answer};

toolyard_sdk::plugin!("probe.wit", Probe);

struct Probe;

impl limits::Guest for Probe {
    fn spin() {
        answer::progress(1.0, None, Some("spinning"));
        loop {
            black_box(());
        }
    }

    fn sleep(millis: u64) {
        answer::progress(1.0, None, Some("sleeping"));
        thread::sleep(Duration::from_millis(millis));
    }

    fn allocate(mebibytes: u32) -> u32 {
        let blocks: Vec<_> = (0..mebibytes).map(|_| vec![1_u8; 1 << 20]).collect();
        black_box(blocks).len() as u32
    }

    fn recurse(depth: u32) -> u32 {
        // Through a pointer, so that it is neither a loop nor a frame in linear memory.
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let steps: [fn(u32) -> u32; 2] = [Self::recurse, |depth| depth];
        let next = steps[NEXT.fetch_and(1, Ordering::Relaxed) as usize & 1];
        if depth == 0 { NEXT.swap(1, Ordering::Relaxed) } else { next(depth - 1) + 1 }
    }

    fn repeat(text: String, times: u32) -> String {
        text.repeat(times as usize)
    }

    fn numbers(count: u32) -> Vec<u32> {
        (0..count).collect()
    }

    fn attach(bytes: u32, times: u32) {
        (0..times).for_each(|_| answer::add_image(&vec![0; bytes as usize], "image/png"));
    }

    fn crash() {
        panic!("as asked");
    }

    fn print(text: String) {
        println!("{text}");
    }

    fn count() -> u32 {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        CALLS.fetch_add(1, Ordering::Relaxed) + 1
    }
}

fn read(path: impl AsRef<Path>) -> Result<String, String> {
    fs::read_to_string(path).map_err(|error| error.to_string())
}

fn write(path: impl AsRef<Path>, text: &str) -> Result<(), String> {
    fs::write(path, text).map_err(|error| error.to_string())
}

impl reach::Guest for Probe {
    fn read(path: String) -> Result<String, String> {
        read(path)
    }

    fn write(path: String, text: String, then: Option<Ending>) -> Result<(), String> {
        write(path, &text)?;
        match then {
            None | Some(Ending::Succeed) => {}
            Some(Ending::Fail) => return Err("as asked".into()),
            Some(Ending::Crash) => <Self as limits::Guest>::crash(),
            Some(Ending::Spin) => <Self as limits::Guest>::spin(),
        }
        Ok(())
    }

    fn remove(path: String) -> Result<(), String> {
        fs::remove_file(path).map_err(|error| error.to_string())
    }

    fn write_as_reader(path: String) {
        let _ = write(path, "written");
    }

    fn write_with_read_need(path: String) -> Result<(), String> {
        write(path, "written")
    }

    fn read_without_need(path: String) -> Result<String, String> {
        read(path)
    }

    fn read_in(folder: Directory, path: String) -> Result<String, String> {
        read(folder.join(path))
    }

    fn write_in(folder: WritableDirectory, path: String) -> Result<(), String> {
        write(folder.join(path), "written")
    }

    fn write_in_readable(folder: &Directory, path: String) -> Result<(), String> {
        write(folder.join(path), "written")
    }

    fn tally() -> Result<String, String> {
        let file = toolyard_sdk::state_dir().ok_or("no state folder")?.join("tally");
        let tally = read(&file).unwrap_or_default() + "x";
        write(file, &tally).map(|()| tally)
    }

    fn environment() -> Vec<String> {
        env::vars().map(|(key, value)| format!("{key}={value}")).collect()
    }
}
