//! A mutex for short sections that never span an `await`.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning, so that one failed task cannot take the editor's server down with it.
#[derive(Debug, Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
