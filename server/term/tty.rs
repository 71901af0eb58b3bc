//! What differs between platforms in a terminal.

pub use platform::*;

#[cfg(unix)]
mod platform {
    use std::io::stdin;
    use std::path::Path;
    use std::process::Command;

    use rustix::fs::FileType;
    use rustix::termios::{
        InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
    };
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

    /// While it lives, the terminal passes each key on and shows none. Unlike raw mode, it leaves output as it is.
    pub struct KeyMode(Termios);

    impl KeyMode {
        pub fn enter() -> std::io::Result<Self> {
            let usual = tcgetattr(stdin())?;
            let mut keys = usual.clone();
            keys.local_modes
                .remove(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG | LocalModes::IEXTEN);
            keys.input_modes.remove(InputModes::ICRNL);
            keys.special_codes[SpecialCodeIndex::VMIN] = 1;
            keys.special_codes[SpecialCodeIndex::VTIME] = 0;
            tcsetattr(stdin(), OptionalActions::Now, &keys)?;
            Ok(Self(usual))
        }

        /// crossterm takes Ctrl+J for Enter unless it has set the mode itself, though og keeps its own.
        pub fn tell_line_feeds_apart(&self) -> std::io::Result<()> {
            let keys = tcgetattr(stdin())?;
            crossterm::terminal::enable_raw_mode()?;
            Ok(tcsetattr(stdin(), OptionalActions::Now, &keys)?)
        }
    }

    impl Drop for KeyMode {
        fn drop(&mut self) {
            crossterm::terminal::disable_raw_mode().ok();
            tcsetattr(stdin(), OptionalActions::Now, &self.0).ok();
        }
    }

    /// As Ctrl+Z does. It returns when the shell lets og go on.
    pub fn suspend() {
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP).ok();
    }

    /// The user's own shell, with a command line.
    pub fn shell(line: &str) -> Command {
        let mut command = Command::new(std::env::var_os("SHELL").unwrap_or("sh".into()));
        command.args(["-c", line]);
        command
    }

    /// `editor` may have arguments, as in `code --wait`.
    pub fn editor(editor: &str, file: &Path) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file);
        command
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
        pub fn enter() -> std::io::Result<Self> {
            crossterm::terminal::enable_raw_mode().map(|()| Self)
        }

        pub fn tell_line_feeds_apart(&self) -> std::io::Result<()> {
            Ok(())
        }
    }

    impl Drop for KeyMode {
        fn drop(&mut self) {
            crossterm::terminal::disable_raw_mode().ok();
        }
    }

    pub fn suspend() {}

    pub fn shell(line: &str) -> std::process::Command {
        let mut command = std::process::Command::new("cmd");
        command.args(["/C", line]);
        command
    }

    pub fn editor(editor: &str, file: &std::path::Path) -> std::process::Command {
        let mut command = shell(editor);
        command.arg(file);
        command
    }
}
