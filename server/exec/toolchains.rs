//! Where build tools keep their programs and their caches. `toolchains.txt` lists them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::config::{Config, dirs};
use crate::workspace::{SourceTree, real_path};

const TABLE: &str = include_str!("toolchains.txt");
/// Variables that name libraries, or the certificates to trust.
const VARIABLES: [&str; 8] = [
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "LD_LIBRARY_PATH",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];
/// A folder with one of these in it is a toolchain as a whole.
const TOOLCHAIN_MARKERS: [&str; 5] = ["conda-meta", "pyvenv.cfg", "go.env", "jmods", "Cellar"];
/// What the programs in any other `bin` need from beside it.
const BESIDE_PROGRAMS: [&str; 6] = ["lib", "lib64", "libexec", "include", "share", "conf"];
const SNAP_PROGRAMS: &str = "snap/bin";
/// The system's own, whose links stay within the system.
const SYSTEM_PROGRAMS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];

/// One line of the table, for this user.
struct Place {
    kind: &'static str,
    path: PathBuf,
    /// The programs of its tool, and the files that show its use.
    signs: &'static str,
}

fn places(config: &Config) -> Vec<Place> {
    let (dirs, environment) = (&config.dirs, &config.environment);
    let named =
        |variable: &str| environment.get(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = |name: &str| match name {
        "~" => Some(dirs.home.clone()),
        "CACHES" if cfg!(target_os = "macos") => Some(dirs.home.join("Library/Caches")),
        "CACHE" | "CACHES" => dirs.cache.parent().map(Path::to_owned),
        "CONFIG" => Some(dirs.config_home.clone()),
        "STATE" => dirs.state.parent().map(Path::to_owned),
        "DATA" => named("XDG_DATA_HOME").or_else(|| Some(dirs.home.join(".local/share"))),
        variable => named(variable),
    };
    let resolve = |path: &str| match path.split_once('/') {
        Some((start, rest)) => Some(base(start)?.join(rest)),
        None => base(path),
    };
    let (mut places, mut signs) = (Vec::new(), "");
    for (kind, rest) in
        TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
    {
        if kind == "tool" {
            signs = rest;
            continue;
        }
        // What may be written is in one place. What is only shown or hidden may be in both.
        let most = if is_writable(kind) { 1 } else { 2 };
        places.extend(rest.rsplit(' ').filter_map(resolve).take(most).map(|path| Place {
            kind,
            path,
            signs,
        }));
    }
    // One that holds a folder on PATH, or the home folder, is no mere cache.
    let precious: Vec<_> =
        dirs::program_folders().chain(environment.program_folders()).chain([dirs.home.clone()]).collect();
    places.retain(|place| {
        !is_writable(place.kind) || !precious.iter().any(|folder| folder.starts_with(&place.path))
    });
    places
}

fn is_writable(kind: &str) -> bool {
    ["cache", "scratch", "store"].contains(&kind)
}

fn paths_of(kinds: &[&str], config: &Config) -> Vec<PathBuf> {
    places(config).into_iter().filter(|place| kinds.contains(&place.kind)).map(|place| place.path).collect()
}

/// Where build tools write, whether or not those places exist.
pub fn caches(config: &Config) -> Vec<PathBuf> {
    paths_of(&["cache", "scratch", "store"], config)
}

/// Those that hold nothing of one text that a tool could take for another's.
pub fn safe_caches(config: &Config) -> Vec<PathBuf> {
    paths_of(&["cache", "scratch"], config)
}

/// Those that a copied draft must have its own of.
pub fn scratch_caches(config: &Config) -> Vec<PathBuf> {
    [paths_of(&["scratch"], config), output_folders()].concat()
}

/// Those of the tools that neither the project nor the script seems to use.
pub fn unused_caches(config: &Config, script: &str) -> Vec<PathBuf> {
    let mut places = places(config);
    places.retain(|place| place.kind == "scratch");
    let (used, unused): (Vec<_>, Vec<_>) =
        places.iter().partition(|place| is_in_use(place.signs, config, script));
    let unused = unused.into_iter().filter(|place| used.iter().all(|other| other.path != place.path));
    // npm runs a project's scripts without its cache, which can be large.
    let is_idle_npm = |place: &&Place| {
        place.signs.starts_with("npm") && !["install", "ci", "npx"].iter().any(|word| script.contains(word))
    };
    unused.chain(used.iter().copied().filter(is_idle_npm)).map(|place| place.path.clone()).collect()
}

pub fn uses_java(config: &Config, script: &str) -> bool {
    is_in_use(
        "java javac mvn mvnw pom.xml gradle gradlew sbt build.sbt build.gradle build.gradle.kts",
        config,
        script,
    )
}

/// Each virtual environment in Poetry's cache, with its folder of packages.
pub fn poetry_environments(config: &Config) -> Vec<(PathBuf, PathBuf)> {
    let mut found = Vec::new();
    let stores =
        places(config).into_iter().filter(|place| place.kind == "store" && place.signs.starts_with("poetry"));
    for store in stores.filter(|store| is_in_use(store.signs, config, "")) {
        for environment in fs::read_dir(store.path.join("virtualenvs")).into_iter().flatten().flatten() {
            let versions = fs::read_dir(environment.path().join("lib")).into_iter().flatten().flatten();
            found.extend(versions.map(|version| (environment.path(), version.path().join("site-packages"))));
        }
    }
    found
}

/// The settings of build tools. They may hold credentials too.
pub fn settings_files(config: &Config) -> Vec<PathBuf> {
    paths_of(&["settings"], config)
}

pub fn credentials(config: &Config) -> Vec<PathBuf> {
    paths_of(&["secret"], config)
}

/// The caches, once those of the tools in use are made. A sandboxed tool could not make its own.
pub fn made_caches(config: &Config, script: &str) -> Vec<PathBuf> {
    for Place { kind, path, signs } in places(config) {
        // Cargo's locks and its index are files.
        let is_folder = !path.file_name().is_some_and(|name| name.to_string_lossy().contains("-cache"));
        if is_writable(kind)
            && !path.exists()
            && (is_folder || !signs.starts_with("cargo"))
            && is_in_use(signs, config, script)
        {
            // If this fails, the tool will say so.
            fs::create_dir_all(&path).ok();
        }
    }
    caches(config)
}

fn is_in_use(signs: &str, config: &Config, script: &str) -> bool {
    let words = || script.split(|c: char| c.is_whitespace() || "/;&|()'\"".contains(c));
    signs.split(' ').any(|sign| words().any(|word| word == sign) || config.root.join(sign).is_file())
}

/// The variables without which some tools would not work in a sandbox.
pub fn variables(config: &Config, script: &str) -> Vec<(&'static str, OsString)> {
    let mut variables = Vec::new();
    // With its store on another mount, pnpm would start a new one in the project.
    if is_in_use("pnpm pnpm-lock.yaml", config, script)
        && let Some(store) = pnpm_store(config)
    {
        variables.extend(
            ["npm_config_store_dir", "pnpm_config_store_dir"].map(|name| (name, store.clone().into())),
        );
    }
    let folders = config.environment.program_folders();
    if folders.iter().any(|folder| folder.ends_with(SNAP_PROGRAMS)) {
        let all = env::split_paths(&config.environment.get("PATH").unwrap_or_default()).collect::<Vec<_>>();
        let with_snaps = all.into_iter().flat_map(|folder| snap_folders(&folder).into_iter().chain([folder]));
        variables.extend(env::join_paths(with_snaps).ok().map(|path| ("PATH", path)));
    }
    variables.retain(|(name, _)| *name == "PATH" || config.environment.get(name).is_none());
    variables
}

/// The one that the project was installed from, or else the usual one unless the user has set another.
fn pnpm_store(config: &Config) -> Option<PathBuf> {
    let top = SourceTree::top_of(&config.root, &config.dirs.home);
    let installed = fs::read_to_string(top.join("node_modules/.modules.yaml")).unwrap_or_default();
    if let Some((_, store)) = installed.lines().find_map(|line| line.split_once("storeDir")) {
        return Path::new(store.trim_matches(['"', '\'', ':', ' ', ','])).parent().map(Path::to_owned);
    }
    let mut settings =
        settings_files(config).into_iter().chain([top.join(".npmrc"), top.join("pnpm-workspace.yaml")]);
    let is_set = settings.any(|file| {
        fs::read_to_string(file).is_ok_and(|text| text.contains("store-dir") || text.contains("storeDir"))
    });
    caches(config).into_iter().find(|cache| cache.ends_with("store") && !is_set)
}

/// A snap's launcher needs rights that no sandbox gives, but a toolchain's own programs run without it.
fn snap_folders(folder: &Path) -> BTreeSet<PathBuf> {
    let launchers =
        fs::read_dir(folder).into_iter().flatten().flatten().filter(|_| folder.ends_with(SNAP_PROGRAMS));
    let own = launchers.filter_map(|launcher| {
        let name = launcher.file_name().into_string().ok()?;
        Some(folder.with_file_name(name.split('.').next()?).join("current/bin"))
    });
    let is_classic = |own: &PathBuf| {
        fs::read_to_string(own.with_file_name("meta/snap.yaml"))
            .is_ok_and(|meta| meta.contains("confinement: classic"))
    };
    own.filter(|own| own.is_dir() && is_classic(own)).collect()
}

/// The build folders outside the project whose tools tell what is fresh by times.
pub fn output_folders() -> Vec<PathBuf> {
    Vec::from_iter(named_by("CARGO_TARGET_DIR"))
}

/// Where Python's packages are installed outside a project. Each folder changes with an install.
pub fn package_folders(home: &Path) -> Vec<PathBuf> {
    let mut prefixes: BTreeSet<_> = dirs::program_folders()
        .filter(|folder| folder.join("python3").exists())
        .map(|folder| folder.with_file_name("lib"))
        .collect();
    prefixes.extend([home.join(".local/lib"), "/usr/local/lib".into()]);
    let mut folders = Vec::new();
    for entry in prefixes.iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b"python3") {
            folders.extend(["site-packages", "dist-packages"].map(|name| entry.path().join(name)));
        }
    }
    folders
}

/// What the programs on PATH need, and the known toolchains. Not all of it exists.
pub fn programs(config: &Config) -> BTreeSet<PathBuf> {
    let home = real_path(&config.dirs.home);
    let mut found: BTreeSet<_> = paths_of(&["shown"], config).into_iter().collect();
    for value in VARIABLES.iter().filter_map(|name| config.environment.get(name)) {
        found.extend(env::split_paths(&value).filter(|path| path.is_absolute()));
    }
    for folder in config
        .environment
        .program_folders()
        .into_iter()
        .filter(|folder| !SYSTEM_PROGRAMS.iter().any(|own| folder == Path::new(own)))
    {
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                add_linked_program(entry.path(), &home, &mut found);
            }
        }
        add_program_folder(&real_path(&folder), &home, &mut found);
        found.extend(snap_folders(&folder).iter().filter_map(|own| own.parent().map(Path::to_owned)));
        found.insert(folder);
    }
    // A virtual environment links to the Python that it was made from.
    for name in [".venv", "venv"] {
        let python = config.root.join(name).join("bin/python");
        if real_path(&python).file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python")) {
            add_linked_program(python, &home, &mut found);
        }
    }
    found.retain(|path| !home.starts_with(real_path(path)));
    found
}

fn add_linked_program(link: PathBuf, home: &Path, found: &mut BTreeSet<PathBuf>) {
    let Ok(program) = link.canonicalize() else { return };
    if !program.is_file() || program.parent() == link.parent() {
        return;
    }
    if let Some(folder) = program.parent()
        && folder.ends_with("bin")
    {
        add_program_folder(folder, home, found);
    }
    found.insert(link);
}

fn add_program_folder(folder: &Path, home: &Path, found: &mut BTreeSet<PathBuf>) {
    if !found.insert(folder.to_owned()) || !(folder.ends_with("bin") || folder.ends_with("shims")) {
        return;
    }
    let Some(prefix) = folder.parent() else { return };
    if prefix == home || prefix == home.join(".local") {
        return;
    }
    if folder.ends_with("shims") || TOOLCHAIN_MARKERS.iter().any(|marker| prefix.join(marker).exists()) {
        found.insert(prefix.to_owned());
    } else {
        found.extend(BESIDE_PROGRAMS.map(|name| prefix.join(name)));
    }
}

fn named_by(variable: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(variable)?);
    if path.is_absolute() { Some(path) } else { None }
}
