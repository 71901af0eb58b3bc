//! What differs between platforms in a terminal.

pub use platform::*;

#[cfg(unix)]
mod platform {
    use std::io::{IsTerminal, stdin, stdout};

    use rustix::fs::FileType;
    use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr};
    use tokio::signal::unix::{Signal, SignalKind, signal};

    pub struct Interrupts(Signal, Signal);

    impl Interrupts {
        pub fn listen() -> std::io::Result<Self> {
            Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
        }

        /// Gives whether og as a whole is to end, and not only the turn.
        pub async fn next(&mut self) -> bool {
            tokio::select! {
                _ = self.0.recv() => false,
                _ = self.1.recv() => true,
            }
        }
    }

    /// Neither a terminal nor `/dev/null`.
    pub fn stdin_is_piped() -> bool {
        rustix::fs::fstat(stdin())
            .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) != FileType::CharacterDevice)
    }

    /// While it lives, the terminal passes each key on and shows none. Left to collect lines itself,
    /// it would drop all of one past 4,095 bytes.
    pub struct KeyMode(Option<Termios>);

    impl KeyMode {
        pub fn enter() -> Self {
            let usual = tcgetattr(stdin()).ok();
            if let Some(mut keys) = usual.clone() {
                keys.local_modes.remove(LocalModes::ICANON | LocalModes::ECHO);
                keys.special_codes[SpecialCodeIndex::VMIN] = 1;
                keys.special_codes[SpecialCodeIndex::VTIME] = 0;
                tcsetattr(stdin(), OptionalActions::Now, &keys).ok();
            }
            Self(usual)
        }

        /// Has the terminal mark where a paste begins and ends. The line editor turns that off each time.
        pub fn mark_pastes(&self) {
            self.send("\x1b[?2004h");
        }

        fn send(&self, sequence: &str) {
            if self.0.is_some()
                && stdout().is_terminal()
                && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
            {
                crate::term::out::data(sequence).ok();
            }
        }

        /// Takes the keys that have been typed but not yet read.
        pub fn take_keys(&self) -> Vec<u8> {
            let mut typed = Vec::new();
            let mut buffer = [0; 4096];
            while self.0.is_some()
                && let Ok(1..) = rustix::io::ioctl_fionread(stdin())
                && let Ok(length @ 1..) = rustix::io::read(stdin(), &mut buffer)
            {
                typed.extend(&buffer[..length]);
            }
            typed
        }
    }

    impl Drop for KeyMode {
        fn drop(&mut self) {
            self.send("\x1b[?2004l");
            if let Some(usual) = &self.0 {
                tcsetattr(stdin(), OptionalActions::Now, usual).ok();
            }
        }
    }
}

#[cfg(not(unix))]
mod platform {
    pub struct Interrupts;

    impl Interrupts {
        pub fn listen() -> std::io::Result<Self> {
            Ok(Self)
        }

        pub async fn next(&mut self) -> bool {
            let _ = tokio::signal::ctrl_c().await;
            false
        }
    }

    pub fn stdin_is_piped() -> bool {
        !std::io::IsTerminal::is_terminal(&std::io::stdin())
    }

    pub struct KeyMode;

    impl KeyMode {
        pub fn enter() -> Self {
            Self
        }

        pub fn mark_pastes(&self) {}

        pub fn take_keys(&self) -> Vec<u8> {
            Vec::new()
        }
    }
}
