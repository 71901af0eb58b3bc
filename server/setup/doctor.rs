//! Checks the whole set-up, and says how to mend each part. It sends the model no prompt.

use std::path::Path;

use super::{helix, neovim};
use crate::config::dirs::on_path;
use crate::config::{Config, Dirs, Overrides};
use crate::exec::{Probe, copies};
use crate::plugin::PluginHost;
use crate::policy::{self, DraftKind, Machine};
use crate::protocol::ToolSupport;
use crate::provider::Model;
use crate::shell::Rules;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    Good,
    Warning,
    Broken,
}

pub struct Finding {
    pub topic: &'static str,
    pub health: Health,
    pub text: String,
}

#[derive(Default)]
struct Report(Vec<Finding>);

pub async fn examine(root: &Path, overrides: &Overrides) -> Vec<Finding> {
    let mut report = Report::default();
    match Config::load(root, overrides) {
        Err(error) => report.add("config", Health::Broken, format!("{error:#}")),
        Ok(config) => {
            report.config(&config);
            let plugins = PluginHost::default();
            report.model(&config, &plugins).await;
            report.machine(&config).await;
            report.plugins(&config, &plugins).await;
            plugins.shut_down().await;
            #[cfg(feature = "mcp")]
            report.mcp(&config).await;
        }
    }
    // Under :checkhealth, the plugin has checked its own editor.
    if let (Ok(dirs), None) = (Dirs::find(), std::env::var_os("NVIM")) {
        report.editors(&dirs);
    }
    report.0
}

impl Report {
    fn add(&mut self, topic: &'static str, health: Health, text: impl Into<String>) {
        self.0.push(Finding { topic, health, text: text.into() });
    }

    fn config(&mut self, config: &Config) {
        let file = config.dirs.config_file();
        self.add(
            "config",
            Health::Good,
            format!("{}{}", file.display(), if file.exists() { "" } else { " (absent, which is fine)" }),
        );
        for warning in config
            .warnings
            .iter()
            .cloned()
            .chain(Rules::problems(config))
            .chain(crate::prompts::unused(config))
        {
            self.add("config", Health::Warning, warning);
        }
    }

    async fn model(&mut self, config: &Config, plugins: &PluginHost) {
        let model = match Model::connect(config, plugins, "doctor").await {
            Ok(model) => model,
            Err(error) => return self.add("model", Health::Broken, format!("{error:#}")),
        };
        let check = model.check_health().await;
        self.add("key", if check.is_refused { Health::Broken } else { Health::Good }, check.credentials);
        let is_listed = match check.is_listed {
            Ok(is_listed) => is_listed,
            Err(error) => return self.add("endpoint", Health::Broken, error.to_string()),
        };
        self.add("endpoint", Health::Good, check.place);
        let (health, remark) = match check.tools {
            _ if !is_listed => {
                (Health::Warning, "the endpoint does not list it. `og models` shows those that it does")
            }
            _ if !model.takes_tools() => {
                (Health::Warning, "it cannot use tools. Pick another from `og models`")
            }
            Some(ToolSupport::Supported) => (Health::Good, "it uses tools"),
            Some(_) => (Health::Warning, "it ignored a tool when checked. Pick another from `og models`"),
            None => (Health::Good, "`og models --check` tests its use of tools"),
        };
        self.add(
            "model",
            health,
            format!("{}, with a window of {} tokens: {remark}.", model.id, model.window()),
        );
    }

    async fn machine(&mut self, config: &Config) {
        let Machine { sandbox, draft } = match Probe::default().machine(config).await {
            Ok(machine) => machine,
            Err(why) => return self.add("sandbox", Health::Broken, why),
        };
        match sandbox {
            Ok(backend) => {
                let health = if backend.is_whole() { Health::Good } else { Health::Warning };
                self.add("sandbox", health, backend.describe(config.sandbox.network));
            }
            Err(why) => self.add("sandbox", Health::Warning, why),
        }
        let (health, text) = match draft {
            Ok(DraftKind::Overlay) => {
                (Health::Good, "Commands run in an overlay, where they change nothing of yours.".into())
            }
            Ok(DraftKind::Copy) => {
                (Health::Good, "Commands run in a confined copy, where they change nothing of yours.".into())
            }
            Ok(DraftKind::UnconfinedCopy(why)) => (Health::Warning, policy::unconfined_copy(&why)),
            Err(why) => (Health::Warning, policy::no_draft(&why)),
        };
        self.add("draft", health, text);
        for copy in copies::kept_copies(&config.dirs.cache) {
            let (size, days) =
                (text::size(copy.bytes), text::count(copy.age.as_secs() as usize / 86_400, "day"));
            let folder = copies::folder(&config.dirs.cache);
            let line = format!(
                "{size} of {}, last used {days} ago, in {}",
                copy.project.display(),
                folder.display()
            );
            self.add("copy", Health::Good, line);
        }
    }

    async fn plugins(&mut self, config: &Config, host: &PluginHost) {
        let plugins = host.plugins(config).await;
        plugins.describe().into_iter().for_each(|line| self.add("plugin", Health::Good, line));
        plugins.problems().into_iter().for_each(|problem| self.add("plugin", Health::Warning, problem));
    }

    #[cfg(feature = "mcp")]
    async fn mcp(&mut self, config: &Config) {
        let host = crate::mcp::McpHost::default();
        for server in host.servers(config, &Default::default()).await {
            server.wait_for_start(std::time::Duration::from_secs(15)).await;
            let working = || format!("{} offers {}.", server.name, text::count(server.tools().len(), "tool"));
            let (health, state) = server
                .problem()
                .map_or_else(|| (Health::Good, working()), |problem| (Health::Warning, problem));
            let stderr: String = server.stderr().lines().map(|line| format!("\nstderr: {line}")).collect();
            self.add("mcp", health, state + &stderr);
        }
        host.shut_down().await;
    }

    fn editors(&mut self, dirs: &Dirs) {
        if on_path("og").is_none() {
            self.add(
                "editors",
                Health::Warning,
                "og is not on PATH, where the plugins look. Run `cargo install --path .`",
            );
        }
        let text = |path| std::fs::read_to_string(path).unwrap_or_default();
        let has_folder = |parent: &Path, wanted: &dyn Fn(&Path) -> bool| {
            let walk = ignore::WalkBuilder::new(parent).standard_filters(false).max_depth(Some(5)).build();
            walk.flatten().any(|entry| wanted(entry.path()))
        };
        let mut editor =
            |topic, is_installed: bool, is_set_up: &dyn Fn() -> bool, mend: &str| match is_installed
                .then(is_set_up)
            {
                None => {}
                Some(true) => self.add(topic, Health::Good, "og is set up"),
                Some(false) => self.add(topic, Health::Warning, format!("og is not set up. {mend}")),
            };
        let in_helix = || {
            ["\"og\"", "markdown"]
                .iter()
                .all(|part| text(helix::path(dirs)).replace('\'', "\"").contains(part))
        };
        editor("helix", helix::program().is_some(), &in_helix, "Run `og setup helix`.");
        let in_neovim = || {
            neovim::path(dirs).exists()
                || has_folder(&dirs.data_home.join("nvim"), &|path| {
                    path.ends_with("og") || path.ends_with("og.nvim")
                })
        };
        editor(
            "neovim",
            on_path("nvim").is_some(),
            &in_neovim,
            "Install the plugin (then :checkhealth og), or run `og setup nvim`.",
        );
        let is_extension =
            |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("og.og-"));
        let in_code = || {
            std::fs::read_dir(dirs.home.join(".vscode/extensions"))
                .into_iter()
                .flatten()
                .flatten()
                .any(|entry| is_extension(&entry.path()))
        };
        editor("vs code", on_path("code").is_some(), &in_code, "Run `code --install-extension og.vsix`.");
    }
}
