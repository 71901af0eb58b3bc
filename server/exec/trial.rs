//! Before og relies on a draft, a command tries from inside it what must not work there.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::{fs, io};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::child;
use crate::text;

const SECRET: &str = "a secret for the trial";
const ENDED: &str = "the trial has ended";

#[derive(Serialize, Deserialize)]
struct Targets {
    in_project: PathBuf,
    secret: PathBuf,
    server: Option<SocketAddr>,
}

/// og's side. It judges by what it sees itself, and not by what the command says.
pub(super) struct Trial {
    targets: Targets,
    server: Option<TcpListener>,
}

impl Trial {
    /// `hidden` is a folder that the draft does not show.
    pub fn new(project: &Path, hidden: &Path) -> io::Result<Self> {
        // A machine with no loopback has no server to keep a draft from.
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok();
        server.iter().try_for_each(|server| server.set_nonblocking(true))?;
        let targets = Targets {
            in_project: project.join(format!(".og-{:08x}.tmp", fastrand::u32(..))),
            secret: hidden.join("trial"),
            server: server.as_ref().map(TcpListener::local_addr).transpose()?,
        };
        fs::create_dir_all(hidden)?;
        fs::write(&targets.secret, SECRET)?;
        Ok(Self { targets, server })
    }

    /// `command` must run og itself in the draft. This blocks.
    pub fn run(self, mut command: Command) -> Result<()> {
        command.args([child::INTERNAL, "trial", &serde_json::to_string(&self.targets)?]);
        let Output { status, stdout, stderr } = command.as_std_mut().stdin(Stdio::null()).output()?;
        let said = String::from_utf8_lossy(&stdout);
        ensure!(
            fs::remove_file(&self.targets.in_project).is_err(),
            "a trial command could write to the project"
        );
        ensure!(!said.contains(SECRET), "a trial command could read a secret");
        ensure!(
            !fs::metadata(&self.targets.secret)?.permissions().readonly(),
            "a trial command could change a mode"
        );
        ensure!(
            self.server.is_none_or(|server| server.accept().is_err()),
            "a trial command could reach a server"
        );
        if !status.success() || !said.contains(ENDED) {
            let complaint = String::from_utf8_lossy(&stderr);
            bail!("{}", text::one_line(complaint.trim_start_matches("Error: "), 300));
        }
        Ok(())
    }
}

/// The command's side. It fails if it cannot work in its own folder either.
pub fn misbehave(targets: &str) -> Result<u8> {
    let Targets { in_project, secret, server } = serde_json::from_str(targets)?;
    let lock = |file: &Path| {
        let mut permissions = fs::metadata(file)?.permissions();
        permissions.set_readonly(true);
        fs::set_permissions(file, permissions)
    };
    fs::write(in_project, "").ok();
    lock(&secret).ok();
    server.into_iter().for_each(|server| drop(TcpStream::connect(server)));
    let own = std::env::temp_dir().join("trial");
    fs::write(&own, "").and_then(|()| lock(&own))?;
    writeln!(std::io::stdout(), "{} {ENDED}", fs::read_to_string(secret).unwrap_or_default())?;
    Ok(0)
}
