//! Taking turns, and printing what was measured.

use std::time::Duration;

/// Does the work once, checks the answer, and gives the time.
pub type Trial<'a> = Box<dyn FnMut() -> Duration + 'a>;

/// Sorted.
pub struct Times(Vec<Duration>);

impl Times {
    pub fn percentile(&self, percent: usize) -> Duration {
        self.0[(self.0.len() - 1) * percent / 100]
    }

    pub fn median(&self) -> Duration {
        self.percentile(50)
    }
}

/// Gives each trial a burst in turn, so that all meet the same moods of the machine. The first
/// round warms them up, and does not count.
pub fn interleave<const N: usize>(
    rounds: usize,
    burst: usize,
    mut trials: [Trial; N],
) -> [Times; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for round in 0..=rounds {
        for (trial, times) in trials.iter_mut().zip(&mut times) {
            let burst: Vec<_> = (0..burst).map(|_| trial()).collect();
            times.extend(burst.into_iter().filter(|_| round > 0));
        }
    }
    times.map(|mut times| {
        times.sort();
        Times(times)
    })
}

pub fn print_header() {
    println!("| Work | toolyard | Peer | Its figure | Ratio | Target |\n|---|---|---|---|---|---|");
}

pub fn print_times(work: &str, ours: Duration, peer: &str, theirs: Duration, target: Option<f64>) {
    let ratio = ours.as_secs_f64() / theirs.as_secs_f64();
    print_row(work, &shown(ours), peer, &shown(theirs), ratio, target);
}

/// For work that has no peer.
pub fn print_against_limit(work: &str, ours: Duration, limit: Duration) {
    let verdict = if ours <= limit { "met" } else { "**missed**" };
    println!("| {work} | {} | | | | {limit:?}: {verdict} |", shown(ours));
}

pub fn print_row(
    work: &str,
    ours: &str,
    peer: &str,
    theirs: &str,
    ratio: f64,
    target: Option<f64>,
) {
    let target = match target {
        Some(most) if ratio <= most => format!("{most}: met"),
        Some(most) => format!("{most}: **missed**"),
        None => String::new(),
    };
    println!("| {work} | {ours} | {peer} | {theirs} | {ratio:.2} | {target} |");
}

fn shown(time: Duration) -> String {
    match time.as_secs_f64() * 1e3 {
        millis if millis < 1.0 => format!("{:.0} µs", millis * 1e3),
        millis if millis < 100.0 => format!("{millis:.1} ms"),
        millis => format!("{millis:.0} ms"),
    }
}
