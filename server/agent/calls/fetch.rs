//! Follows a URL to its page, with the user's leave for each host on the way.

use std::collections::HashSet;

use anyhow::{Result, anyhow};

use crate::agent::gate::Permission;
use crate::agent::outcome::ToolOutcome;
use crate::agent::{Turn, TurnError};
use crate::policy::Action;
use crate::web::{self, Hop, MAX_REDIRECTS, Page, Target, Url};

#[derive(Default)]
pub struct Browsing {
    approved: HashSet<Host>,
    /// Kept so that its parts fit together.
    last_page: Option<(Url, Page)>,
}

#[derive(PartialEq, Eq, Hash)]
struct Host {
    authority: String,
    /// It was known to be private when it was approved.
    is_private: bool,
}

/// Why a fetch stops short of a page.
enum Stop {
    Call(ToolOutcome),
    Turn(TurnError),
}

impl Turn<'_> {
    pub async fn fetch(&mut self, url: Url, offset: usize) -> Result<ToolOutcome, TurnError> {
        let limit = self.result_bytes();
        if let Some((last_url, page)) = &self.memory.browsing.last_page
            && offset > 0
            && *last_url == url
        {
            return Ok(ToolOutcome::of(page.part(offset, limit)));
        }
        match self.follow(url.clone()).await {
            Ok(page) => {
                let part = page.part(offset, limit);
                self.memory.browsing.last_page = Some((url, page));
                Ok(ToolOutcome::of(part))
            }
            Err(Stop::Call(outcome)) => Ok(outcome),
            Err(Stop::Turn(error)) => Err(error),
        }
    }

    async fn follow(&mut self, mut url: Url) -> Result<Page, Stop> {
        for _ in 0..=MAX_REDIRECTS {
            let is_plainly_private = web::is_plainly_private(&url);
            self.authorize_host(&url, is_plainly_private).await?;
            let target = self.unless_stopped(Target::resolve(&url)).await?;
            if target.is_private() && !is_plainly_private {
                self.authorize_host(&url, true).await?;
            }
            match self.unless_stopped(target.get(&self.profile.config.network)).await? {
                Hop::Redirect(next) => url = next,
                Hop::Page(page) => return Ok(page),
            }
        }
        let error = anyhow!("It redirects more than {MAX_REDIRECTS} times. Try another source.");
        Err(Stop::Call(ToolOutcome::of(Err(error))))
    }

    async fn authorize_host(&mut self, url: &Url, is_private: bool) -> Result<(), Stop> {
        let host = Host { authority: url.authority().to_owned(), is_private };
        let is_approved = self.memory.browsing.approved.contains(&host);
        let permission =
            self.gate.authorize(&Action::Fetch { url, is_private, is_approved }).await.map_err(Stop::Turn)?;
        if let Permission::Refused(outcome) = permission {
            return Err(Stop::Call(outcome));
        }
        self.memory.browsing.approved.insert(host);
        Ok(())
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T, Stop> {
        match self.context.unless_cancelled(work).await {
            Ok(Ok(done)) => Ok(done),
            Ok(Err(error)) => Err(Stop::Call(ToolOutcome::of(Err(error)))),
            Err(_) => Err(Stop::Call(ToolOutcome::interrupted())),
        }
    }
}
