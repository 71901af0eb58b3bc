//! og's parsers under libFuzzer. `OG_FUZZ` names the target.

#![no_main]

extern crate self as tower_lsp;

mod targets;

use std::sync::LazyLock;

pub(crate) use ::lsp_types;

use self::og::{config, event, message, plugin, provider, text, workspace};

/// og's own files, with stand-ins for what they name but no target calls.
#[path = "../../server"]
#[expect(dead_code, reason = "the targets call only the parsers")]
mod og {
    pub mod event;
    pub mod message;
    pub mod text;
    pub mod agent {
        pub mod excerpt;
    }
    pub mod config {
        pub mod dirs;
        include!(concat!(env!("OUT_DIR"), "/config"));
        #[derive(Default)]
        pub struct Config {
            pub dirs: dirs::Dirs,
            pub root: std::path::PathBuf,
            pub allow: Vec<String>,
            pub deny: Vec<String>,
        }
    }
    pub mod extend {
        pub mod front_matter;
    }
    pub mod lsp {
        pub mod position;
        pub mod transcript;
    }
    pub mod plugin {
        use serde_json::Value;
        pub enum Reply {
            Answer(anyhow::Result<Value>),
            Delta(Value),
        }
        pub struct Plugin {
            pub name: String,
            pub streams: bool,
            pub process: Process,
        }
        pub struct Process;
        impl Process {
            pub fn send(&self, _: &str, _: Option<Value>, _: std::time::Duration) -> Self {
                Self
            }
            pub async fn recv(&mut self) -> Option<Reply> {
                None
            }
            pub fn inactive(&self) -> anyhow::Error {
                unreachable!()
            }
        }
    }
    pub mod provider {
        pub mod draft;
        mod error;
        pub mod frames;
        mod markup;
        pub mod repair;
        mod sieve;
        pub mod wire;
        pub use self::error::Error;
        use crate::message::{Reply, Usage};
        include!(concat!(env!("OUT_DIR"), "/provider"));
        mod access {
            pub struct Access;
            impl Access {
                pub fn advice(&self) -> String {
                    unreachable!()
                }
            }
        }
    }
    pub mod review {
        pub mod hunk;
    }
    pub mod shell {
        pub mod parse;
        pub mod rules;
    }
    pub mod tools {
        pub mod loose;
    }
    pub mod workspace {
        use std::ops::Range;
        include!(concat!(env!("OUT_DIR"), "/workspace"));
    }
}

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    targets::named(&std::env::var("OG_FUZZ").unwrap_or_default()).expect("OG_FUZZ must name a target")
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
