//! Spreads work on many files over a few threads.

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

const MAX_THREADS: usize = 8;
/// Fewer items are not worth another thread.
const ITEMS_PER_THREAD: usize = 8;

/// Threads for one job, which end when it is dropped. Rayon's global pool would keep its threads
/// for good, and would make a search wait behind the index.
pub struct Pool {
    /// `None` if the caller's thread does the work: the job is small, or no thread could start.
    threads: Option<ThreadPool>,
}

impl Pool {
    pub fn for_items(count: usize) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let wanted = cores.min(MAX_THREADS).min(count / ITEMS_PER_THREAD + 1);
        if wanted == 1 {
            return Self { threads: None };
        }
        Self { threads: ThreadPoolBuilder::new().num_threads(wanted).build().ok() }
    }

    /// The result of `work` for each item, in the order of the items.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        match &self.threads {
            Some(threads) => threads.install(|| items.par_iter().map(&work).collect()),
            None => items.iter().map(work).collect(),
        }
    }

    /// Runs `work` on each item. Earlier items start first.
    pub fn for_each<T: Sync>(&self, items: &[T], work: impl Fn(&T) + Sync) {
        match &self.threads {
            Some(threads) => threads.install(|| items.iter().par_bridge().for_each(&work)),
            None => items.iter().for_each(work),
        }
    }
}
