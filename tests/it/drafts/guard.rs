//! What Landlock and seccomp let a command do in a copy, with no namespaces.

use std::net::{TcpListener, UdpSocket};

use super::*;

/// With all of Landlock that the kernel has, and with what Linux 5.13 had.
fn on_each_kernel(check: impl Fn(&mut Project)) {
    if !has_program("python3") {
        return;
    }
    for abi in ["", "1"] {
        let mut project = copied(&[("a", "a\n")]);
        project.set("OG_INTERNAL_LANDLOCK_ABI", abi);
        check(&mut project);
    }
}

/// Runs each statement, and prints "ok" or its error's name. No path in it is rewritten.
fn attempts(statements: &[&str]) -> Call {
    let script = format!(
        "import errno, os, socket, fcntl\nfor statement in {statements:?}:\n  try: exec(statement); print('ok')\n  except OSError as error: print(errno.errorcode[error.errno])"
    );
    bash(&format!("python3 - <<'EOF'\n{script}\nEOF"))
}

#[test]
fn no_real_file_changes_in_any_way() {
    on_each_kernel(|project| {
        project.write_home("data/set", "kept");
        project.configure("sandbox.readable = ['~/data']");
        let look = || project.fingerprint(&project.root) + &project.fingerprint(&project.home.join("data"));
        let before = look();
        for file in [project.root.join("a"), project.home.join("data/set")] {
            let statements = [
                "os.chmod(F, 0o700)",
                "os.utime(F, (1, 1))",
                "os.chown(F, 0, 0)",
                "os.truncate(F, 0)",
                "os.open(F, os.O_RDONLY | os.O_TRUNC)",
                "os.setxattr(F, 'user.a', b'a')",
                "os.fchmod(os.open(F, os.O_RDONLY), 0o700)",
                "os.utime(os.open(F, os.O_RDONLY), (1, 1))",
                "os.symlink(F, '/proc/self/cwd/.git'); os.chmod('.git', 0o700)",
                "os.link(F, 'linked')",
                "os.rename(F, 'moved')",
                "os.unlink(F)",
            ]
            .map(|statement| statement.replace("(F", &format!("('{}'", file.display())));
            let result = in_draft(project, [attempts(&statements.each_ref().map(String::as_str))]).remove(0);
            assert_eq!(
                result.lines().take_while(|line| line.starts_with('E')).count(),
                statements.len(),
                "{result}"
            );
        }
        assert_eq!(look(), before);
    });
}

#[test]
fn its_own_files_sockets_terminals_and_process_pools_work() {
    on_each_kernel(|project| {
        let unix = |address: &str| {
            format!(
                "s = socket.socket(socket.AF_UNIX); s.bind({address}); s.listen(); socket.socket(socket.AF_UNIX).connect(s.getsockname())"
            )
        };
        let statements = [
            "os.mkdir('d'); os.rename('a', 'd/a'); os.link('d/a', 'a'); os.unlink('d/a')",
            "os.chmod('a', 0o755); os.utime('a', (5, 5)); os.truncate('a', 1); s = os.stat('a'); assert (s.st_mode & 0o777, s.st_size) == (0o755, 1)",
            "os.utime('a', (5, 5)); assert os.stat('a').st_mtime == 5",
            &unix("os.environ['TMPDIR'] + '/s'"),
            &unix("''"),
            "s = socket.create_server(('127.0.0.1', 0)); c = socket.create_connection(s.getsockname()); c.send(b'x'); c.close(); assert s.accept()[0].makefile().read() == 'x'",
            "s = socket.socket(); s.bind(('', 0)); port = s.getsockname()[1]; s.close(); assert socket.create_server(('', port)).getsockname()[1] == port",
            "import multiprocessing as m; assert m.get_context('fork').Pool(2).map(abs, [-1]) == [1]",
            "from multiprocessing.shared_memory import SharedMemory as M; m = M(create=True, size=9); M(m.name).close(); m.close(); m.unlink()",
            "outer, inner = os.openpty(); os.write(inner, b'x'); assert os.read(outer, 1) == b'x'",
            "import subprocess as s; p = s.Popen(['sleep', '9']); p.kill(); assert p.wait() == -9",
        ];
        let result = in_draft(project, [attempts(&statements)]).remove(0);
        assert_eq!(result.lines().take_while(|line| *line == "ok").count(), statements.len(), "{result}");
    });
}

#[test]
fn the_users_servers_processes_and_shared_memory_are_out_of_reach() {
    on_each_kernel(|project| {
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
        let (tcp_port, udp_port) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
        let shared = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
        let statements = [
            format!("socket.create_connection(('127.0.0.1', {tcp_port}))"),
            format!("socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', {tcp_port}))"),
            format!("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port}))"),
            format!("os.kill({}, 18)", std::process::id()),
            format!("open('/proc/{}/environ')", std::process::id()),
            format!("os.open({:?}, os.O_RDWR | os.O_NOFOLLOW)", shared.path()),
            // Its own server may have the same port, and its clients then reach that one.
            format!(
                "s = socket.create_server(('127.0.0.1', {tcp_port})); socket.create_connection(('localhost', {tcp_port})); s.accept()"
            ),
        ];
        let result = in_draft(project, [attempts(&statements.each_ref().map(String::as_str))]).remove(0);
        assert_has(&result, "ECONNREFUSED\nENOTSUP\nEPIPE\nESRCH\nEACCES\nENOENT\nok");
        assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err());
    });
}

#[test]
fn where_the_sandbox_fails_its_trial_commands_ask() {
    // A process can have only one guard, as under WSL's mirrored networking. So og in a copy has none.
    let project = copied(&[("inner/a", "")]);
    let og = std::path::Path::new(env!("CARGO_BIN_EXE_og"));
    project.configure(&format!("sandbox.readable = [{:?}]", og.parent().unwrap()));
    let doctor = format!("cd inner; XDG_CACHE_HOME=$TMPDIR {} doctor", og.display());
    assert_has(
        &in_draft(&project, [bash(&doctor)])[0],
        "Each asks first, unless a rule allows it, because og's sandbox failed its trial",
    );
}
