//! What differs between platforms in a terminal.

pub use platform::*;

#[cfg(unix)]
mod platform {
    use std::io::stdin;

    use rustix::fs::FileType;
    use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};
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

    /// Takes the keys that have been typed but not yet read, an unfinished line included.
    pub fn take_type_ahead() -> String {
        let Ok(usual) = tcgetattr(stdin()) else { return String::new() };
        let mut immediate = usual.clone();
        immediate.local_modes.remove(LocalModes::ICANON);
        (immediate.special_codes[SpecialCodeIndex::VMIN], immediate.special_codes[SpecialCodeIndex::VTIME]) =
            (0, 0);
        let (mut typed, mut buffer) = (Vec::new(), [0; 4096]);
        if tcsetattr(stdin(), OptionalActions::Now, &immediate).is_ok() {
            while let Ok(length @ 1..) = rustix::io::read(stdin(), &mut buffer) {
                typed.extend(&buffer[..length]);
            }
            let _ = tcsetattr(stdin(), OptionalActions::Now, &usual);
        }
        String::from_utf8_lossy(&typed).into_owned()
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

    pub fn take_type_ahead() -> String {
        String::new()
    }
}
