//! Finds the ports on which a job listens, and brings them to the user's loopback.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::Stdio;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::child::{self, Child};

pub struct Listener {
    pub address: SocketAddr,
    /// The process that has it, if its network is not og's own.
    apart: Option<u32>,
}

impl Listener {
    /// Gives its address for the user's browser, and the process that leads there if it needs one.
    pub async fn expose(&self) -> Result<(String, Option<Child>)> {
        let Some(process) = self.apart else { return Ok((format!("http://{}/", self.target()), None)) };
        let mut command = child::command(child::own_program()?)?;
        command.args([child::INTERNAL, "forward", &process.to_string(), &self.target().to_string()]);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut forwarder = Child::spawn(command)?;
        let output = forwarder.stdout.take().context("the forwarder has no output")?;
        let address = BufReader::new(output)
            .lines()
            .next_line()
            .await?
            .context("og cannot enter the job's network.")?;
        Ok((format!("http://{address}/"), Some(forwarder)))
    }

    fn target(&self) -> SocketAddr {
        let ip = self.address.ip();
        SocketAddr::new(
            if ip.is_unspecified() { IpAddr::V4(Ipv4Addr::LOCALHOST) } else { ip.to_canonical() },
            self.address.port(),
        )
    }
}

/// Those of a process and all below it, the oldest first. This blocks.
#[cfg(target_os = "linux")]
pub fn listeners(top: u32) -> Vec<Listener> {
    use std::fs;

    let (mut found, mut pending) = (std::collections::BTreeMap::new(), vec![top]);
    while let Some(process) = pending.pop() {
        let entries =
            |folder| fs::read_dir(format!("/proc/{process}/{folder}")).into_iter().flatten().flatten();
        for children in
            entries("task").filter_map(|task| fs::read_to_string(task.path().join("children")).ok())
        {
            pending.extend(children.split_whitespace().filter_map(|id| id.parse::<u32>().ok()));
        }
        let open: Vec<_> = entries("fd").filter_map(|entry| fs::read_link(entry.path()).ok()).collect();
        let is_apart =
            fs::read_link(format!("/proc/{process}/ns/net")).ok() != fs::read_link("/proc/self/ns/net").ok();
        let tables = ["tcp", "tcp6"]
            .map(|table| fs::read_to_string(format!("/proc/{process}/net/{table}")).unwrap_or_default());
        for row in tables.iter().flat_map(|table| table.lines()) {
            if let [_, local, _, "0A", _, _, _, _, _, inode, ..] =
                row.split_whitespace().collect::<Vec<_>>()[..]
                && open.iter().any(|link| *link.as_os_str() == *format!("socket:[{inode}]"))
                && let (Some(address), Ok(inode)) = (address_in_table(local), inode.parse::<u64>())
            {
                found.insert(inode, Listener { address, apart: is_apart.then_some(process) });
            }
        }
    }
    found.into_values().collect()
}

/// The kernel prints each 32 bits of it as one number.
#[cfg(target_os = "linux")]
fn address_in_table(field: &str) -> Option<SocketAddr> {
    let (ip, port) = field.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..ip.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(ip.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let ip = <[u8; 4]>::try_from(&bytes[..])
        .map(IpAddr::from)
        .or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from))
        .ok()?;
    Some(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?))
}

/// Those of a process and all below it. There are none on Windows, which has neither program.
#[cfg(not(target_os = "linux"))]
pub fn listeners(top: u32) -> Vec<Listener> {
    let ask = |program: &str, arguments: &[&str]| {
        let answer = std::process::Command::new(program).args(arguments).output();
        answer.map(|answer| String::from_utf8_lossy(&answer.stdout).into_owned()).unwrap_or_default()
    };
    let table = ask("/bin/ps", &["-axo", "pid=,ppid="]);
    let (mut family, mut done) = (vec![top.to_string()], 0);
    while let Some(parent) = family.get(done).cloned() {
        let rows = table.lines().filter_map(|row| row.trim().split_once(' '));
        family.extend(rows.filter(|(_, of)| of.trim() == parent).map(|(child, _)| child.to_owned()));
        done += 1;
    }
    let sockets =
        ask("/usr/sbin/lsof", &["-nP", "-a", "-iTCP", "-sTCP:LISTEN", "-Fn", "-p", &family.join(",")]);
    let addresses =
        sockets.lines().filter_map(|line| line.strip_prefix('n')?.replace('*', "0.0.0.0").parse().ok());
    addresses.map(|address| Listener { address, apart: None }).collect()
}

/// The forwarder's own side. Connections only lead inwards, so the job gains no network. It must have one thread.
#[cfg(target_os = "linux")]
pub fn forward(process: u32, target: SocketAddr) -> Result<u8> {
    use std::io::Write;
    use std::net::{Shutdown, TcpListener, TcpStream};

    // A page may name its own port, as one with hot reload does, so that port is kept if it is free.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, target.port()))
        .or_else(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
    super::namespace::linux::enter_network_of(process)?;
    writeln!(std::io::stdout(), "{}", listener.local_addr()?)?;
    let pump = |mut from: TcpStream, mut to: TcpStream| {
        std::thread::Builder::new().spawn(move || {
            to.set_nodelay(true).ok();
            std::io::copy(&mut from, &mut to).ok();
            to.shutdown(Shutdown::Write).ok();
        })
    };
    for outer in listener.incoming().flatten() {
        let connect = || {
            let inner = TcpStream::connect(target)
                .or_else(|_| TcpStream::connect((std::net::Ipv6Addr::LOCALHOST, target.port())))?;
            pump(outer.try_clone()?, inner.try_clone()?)?;
            pump(inner, outer)
        };
        // A server that is restarting refuses for a moment.
        connect().ok();
    }
    Ok(0)
}
