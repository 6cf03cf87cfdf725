//! What a walk did not yield, so that a tool can say what its result leaves out.

const MOST_NAMED: usize = 10;

#[derive(Clone, Default)]
pub struct PassedOver {
    pub ignored: u64,
    pub unmatched: u64,
    pub unreadable: u64,
    /// Text files that hold none of the strings that the walk looks for.
    pub lacking: u64,
    /// Hidden by the default rule for keys, which also takes in Keynote's `.key`. Never named.
    pub hidden_keys: u64,
    /// Not followed.
    pub links: PathSample,
    pub empty_folders: PathSample,
}

/// How many paths there are, and the first few.
#[derive(Clone, Default)]
pub struct PathSample {
    pub count: u64,
    pub first: Vec<String>,
}

impl PassedOver {
    pub(super) fn absorb(&mut self, later: Self) {
        self.ignored += later.ignored;
        self.unmatched += later.unmatched;
        self.unreadable += later.unreadable;
        self.hidden_keys += later.hidden_keys;
        self.links.absorb(later.links);
        self.empty_folders.absorb(later.empty_folders);
    }
}

impl PathSample {
    pub(super) fn add(&mut self, path: String) {
        self.absorb(Self { count: 1, first: vec![path] });
    }

    fn absorb(&mut self, later: Self) {
        self.count += later.count;
        self.first.extend(later.first);
        self.first.truncate(MOST_NAMED);
    }
}
