//! Follows a URL to its page, with the user's leave for each host on the way.

use std::collections::HashSet;

use anyhow::{Result, anyhow};

use super::barrier::{Effect, Permit};
use super::calls::Done;
use super::turn::Turn;
use crate::shell::{Rules, Ruling};
use crate::web::{self, Hop, MAX_REDIRECTS, Page, Target, Url};

const PRIVATE: &str = "This host is on this machine or a private network.";

#[derive(Default)]
pub struct Browsing {
    /// The hosts approved in this conversation, and whether each was known to be private.
    approved: HashSet<(String, bool)>,
    /// Kept so that its parts fit together.
    last: Option<(Url, Page)>,
}

impl Turn {
    pub async fn fetch(&self, first: Url, offset: usize) -> Result<Done> {
        let limit = self.tool_context().result_bytes;
        let is_last = |(url, _): &&(Url, Page)| offset > 0 && *url == first;
        if let Some((_, page)) = self.agent.browsing.lock().last.as_ref().filter(is_last) {
            return Ok(Done::of(Some(page.part(offset, limit))));
        }
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            match self.hop(&url).await? {
                Err(done) => return Ok(done),
                Ok(Hop::Redirect(next)) => url = next,
                Ok(Hop::Page(page)) => {
                    let part = page.part(offset, limit);
                    self.agent.browsing.lock().last = Some((first, page));
                    return Ok(Done::of(Some(part)));
                }
            }
        }
        Ok(Done::of(Some(Err(anyhow!("It redirects more than {MAX_REDIRECTS} times. Try another source.")))))
    }

    async fn hop(&self, url: &Url) -> Result<Result<Hop, Done>> {
        let is_plainly_private = web::is_plainly_private(url);
        if let Err(refusal) = self.permit_host(url, is_plainly_private).await? {
            return Ok(Err(refusal));
        }
        let target = match self.unless_stopped(Target::resolve(url)).await {
            Ok(target) => target,
            Err(done) => return Ok(Err(done)),
        };
        if target.is_private()
            && !is_plainly_private
            && let Err(refusal) = self.permit_host(url, true).await?
        {
            return Ok(Err(refusal));
        }
        Ok(self.unless_stopped(target.get(&self.config.network)).await)
    }

    async fn permit_host(&self, url: &Url, is_private: bool) -> Result<Permit> {
        let host = (url.authority().to_owned(), is_private);
        let ruling = match Rules::load(&self.config).judge_host(url.authority(), is_private) {
            Ruling::Ask(_) | Ruling::AlwaysAsk(_) if self.agent.browsing.lock().approved.contains(&host) => {
                Ruling::Allow
            }
            ruling => ruling,
        };
        let warning = is_private.then(|| PRIVATE.to_owned());
        let permit =
            self.permit(Effect { shown: format!("fetch {url}"), ruling, is_barrier: false, warning }).await?;
        Ok(permit.inspect(|_| _ = self.agent.browsing.lock().approved.insert(host)))
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T, Done> {
        let result = self.cancel.run_until_cancelled(work).await.ok_or_else(|| Done::of(None))?;
        result.map_err(|error| Done::of(Some(Err(error))))
    }
}
