//! When to try a request again, and the wait until then.

use std::time::Duration;

use tokio::time::Instant;

use super::{Delta, Error, Kind, Show};
use crate::text;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// A server may ask for no wait at all, again and again.
const MAX_RETRIES: u32 = 12;
/// An address that has never answered is more likely wrong than busy.
const MAX_RETRIES_IF_NEVER_REACHED: u32 = 2;

pub struct Retries {
    count: u32,
    /// How much longer the waits may be in all.
    patience: Duration,
}

impl Retries {
    pub fn new(patience: Duration) -> Self {
        Self { count: 0, patience }
    }

    /// Counts down to the next try, or gives the error back if there is to be none.
    pub async fn wait(
        &mut self,
        error: Error,
        has_reached_server: bool,
        show: Show<'_>,
    ) -> Result<(), Error> {
        let (asked, most) = match error.kind {
            Kind::Transient(asked) => (asked, MAX_RETRIES),
            Kind::Unreachable if has_reached_server => (None, MAX_RETRIES),
            Kind::Unreachable => (None, MAX_RETRIES_IF_NEVER_REACHED),
            _ => return Err(error),
        };
        if self.count == 0 && self.patience.is_zero() {
            return Err(error);
        }
        let error = error.map_message(|why| text::sentence(&why));
        if let Some(asked) = asked
            && asked > self.patience
        {
            let seconds = asked.as_secs();
            return Err(
                error.map_message(|why| format!("{why} It asks for a wait of {seconds} s; try again then."))
            );
        }
        if self.count >= most || self.patience.is_zero() {
            let tries = self.count + 1;
            return Err(error.map_message(|why| {
                format!("{why} og gave up after {tries} tries. Say \"continue\" to try again.")
            }));
        }
        let back_off =
            (FIRST_WAIT * 2_u32.pow(self.count)).min(LONGEST_WAIT).mul_f32(0.75 + fastrand::f32() / 4.0);
        let wait = asked.unwrap_or(back_off).min(self.patience);
        self.patience -= wait;
        self.count += 1;
        show(Delta::Retry(format!("{error} Retry {} in {:.1} s.", self.count, wait.as_secs_f32())));
        let end = Instant::now() + wait;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            show(Delta::Activity(format!("retry {} in {:.0} s", self.count, left.as_secs_f32().ceil())));
            tokio::time::sleep(left.min(Duration::from_secs(1))).await;
        }
        show(Delta::Activity("trying again".into()));
        Ok(())
    }
}
