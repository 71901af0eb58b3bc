//! Spreads work on many files over a few threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

const MAX_THREADS: usize = 8;
/// Fewer items are not worth another thread.
const ITEMS_PER_THREAD: usize = 8;

/// Its threads last for one job. A shared pool would keep them for good, and would make a search wait
/// behind the index.
pub struct Pool {
    threads: usize,
}

impl Pool {
    pub fn for_items(count: usize) -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self { threads: cores.min(MAX_THREADS).min(count / ITEMS_PER_THREAD + 1) }
    }

    /// The result of `work` for each item, in the order of the items. Earlier items start first.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let take_items = || {
            let mut done = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { return done };
                done.push((index, work(item)));
            }
        };
        let mut done = thread::scope(|scope| {
            // The caller's thread works too, so it does not matter if another cannot start.
            let others: Vec<_> = (1..self.threads)
                .flat_map(|_| thread::Builder::new().spawn_scoped(scope, take_items))
                .collect();
            let mut done = take_items();
            for other in others {
                done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            done
        });
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }

    pub fn for_each<T: Sync>(&self, items: &[T], work: impl Fn(&T) + Sync) {
        self.map(items, work);
    }
}
