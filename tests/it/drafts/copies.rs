//! What is particular to a draft that is a copy: its paths, and what it keeps between conversations.

use super::*;

/// Has the model edit a file and run a check. Gives the check's output, and the verdict.
#[track_caller]
fn edit_and_check(project: &Project, change: Call, command: &str) -> String {
    let (results, run) = project.call_with(&["--check", command, "--diff"], [change, bash(command)]);
    assert_has(&run.stderr, "passed on this text");
    assert_lacks(&run.stdout, "/copies/");
    results[1].clone()
}

#[test]
fn the_model_sees_only_the_real_paths() {
    let project = copied(&[("src/a", "a\n")]);
    let root = project.root.display();
    project.sh(&format!("ln -s {root}/src/a absolute"));
    let (results, run) = project.call_with(
        &["--approve", "draft", "--diff"],
        [
            edit("src/a", "a", "staged"),
            bash(&format!("cd {root}/src && pwd && cat a {root}/absolute > /tmp/x && cat \"/tmp/x\"")),
            read("/tmp/x"),
            bash(&format!("cat > {root}/note <<EOF\n{root}/src /tmp/x\nEOF\npwd >> note; echo {root} >> note; ln -s {root}/note link")),
            bash("cat note link | sort -u; readlink link"),
            bash(&format!("sh <<EOF\ncat {root}/src/a\nEOF")),
        ],
    );
    assert_eq!(results[1], format!("{root}/src\nstaged\nstaged"));
    assert_has(&results[2], "staged");
    assert_eq!(results[4], format!("{root}\n{root}/src /tmp/x\n{root}/note"));
    assert_has(&results[5], "This draft is a copy");
    assert_has(&run.stdout, &format!("+{root}/src /tmp/x\n+{root}\n+{root}\n"));
    assert_lacks(&format!("{}{}", run.stdout, run.stderr), "/copies/");
}

#[test]
fn a_kept_copy_has_the_users_files_and_nothing_of_an_earlier_proposal() {
    let project =
        copied(&[("a", "a\n"), ("b", "b\n"), ("gone", ""), ("out/old", "built\n"), (".gitignore", "out\n")]);
    let first = "echo proposal | tee a new out/old out/new ~/home ../beside; rm b; chmod 0 out; ls -i gone .gitignore";
    let first = in_draft(&project, [bash(first)]).remove(0);
    project.sh("rm gone; echo later > c");
    let second =
        in_draft(&project, [bash("grep -rs proposal . ~; ls -A . out; cat a b c out/old; ls -i .gitignore")])
            .remove(0);
    let (listing, kept) = second.rsplit_once('\n').unwrap();
    assert_eq!(listing, ".:\n.gitignore\na\nb\nc\nout\n\nout:\nold\na\nb\nlater\nbuilt");
    assert_has(&first, kept.trim());
    assert_has(
        &project.og(&["doctor"]).stdout,
        &format!("of {}, last used 0 days ago", project.root.display()),
    );
}

#[test]
fn conversations_have_copies_of_their_own_and_old_ones_are_removed() {
    let project = copied(&[("a", "a\n")]);
    let copies = || project.sh("ls -d ~/.cache/og/copies/*/ | wc -l").trim().to_owned();
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [bash("echo first > a")]);
    assert_eq!(in_draft(&project, [bash("cat a")]), ["a"]);
    assert_eq!(editor.run(&project, [bash("cat a")]), ["first"]);
    assert_eq!(copies(), "2");
    drop(editor);
    project.sh("touch -t 202001010000 ~/.cache/og/copies/*/about.json");
    in_draft(&project, [bash("true")]);
    assert_eq!(copies(), "1");
}

#[cfg(target_os = "linux")]
#[test]
fn with_little_room_it_copies_less_and_says_so() {
    if !has_program("bwrap") {
        return;
    }
    let project =
        Project::new(&[("a", "a\n"), ("local.cfg", "kept\n"), (".gitignore", "build\nlocal.cfg\n")]);
    project.write("build/large", vec![b'x'; 6 << 20]);
    project.configure("sandbox.draft = 'copy'");
    project.model.then([calls([bash("ls; cat local.cfg")]), say("ok")]);
    let cache = project.home.join(".cache");
    std::fs::create_dir(&cache).unwrap();
    let small_disk = ["--dev-bind", "/", "/", "--size", "8388608", "--tmpfs", cache.to_str().unwrap()];
    let run = project.pipe(
        "bwrap",
        &[&small_disk[..], &["og", "-p", "go", "--approve", "draft", "--diff"]].concat(),
        "",
    );
    assert_has(&run.stderr, "The draft has no copy of build, because there is room for only");
    assert_has(&project.model.results()[0], "a\nlocal.cfg\nkept");
    assert_eq!(run.exits(0).stdout, "");
}

#[test]
fn git_works_in_a_linked_worktree() {
    let mut project = copied(&[("a", "a\n")]);
    project.commit_all();
    project.sh("git worktree add -q ../linked -b topic");
    project.root = project.root.with_file_name("linked");
    let results = in_draft(
        &project,
        [edit("a", "a", "b"), bash("git status -sb; git log --format=%s; git rev-parse --show-toplevel")],
    );
    assert_eq!(results[1], format!("## topic\n M a\nfirst\n{}", project.root.display()));
}

#[test]
fn an_editable_install_tests_the_proposal() {
    if !has_program("python3") {
        return;
    }
    for environment in [".venv", "../home/outside"] {
        let mut project = copied(&[("src/shop/__init__.py", "PRICE = 1\n"), (".gitignore", ".venv\n")]);
        project.sh(&format!(
            "python3 -m venv --without-pip {environment}; for packages in {environment}/lib/*/site-packages; do echo $PWD/src > $packages/shop.pth; done
            cd {environment}/bin; printf '#!%s\\nimport shop; print(shop.PRICE); assert shop.PRICE == 2' $PWD/python > price; chmod +x price"
        ));
        project.prepend_path(&project.root.join(environment).join("bin").canonicalize().unwrap());
        assert_eq!(edit_and_check(&project, edit("src/shop/__init__.py", "1", "2"), "price"), "2");
    }
}

#[test]
fn an_npm_workspace_tests_the_proposal() {
    if !has_program("npm") {
        return;
    }
    let project = copied(&[
        (
            "package.json",
            r#"{"workspaces": ["lib"], "scripts": {"test": "node -e \"process.exit(require('lib') - 2)\""}}"#,
        ),
        ("lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#),
        ("lib/index.js", "module.exports = 1;\n"),
    ]);
    project.sh("npm install --offline --no-audit");
    edit_and_check(&project, edit("lib/index.js", "1", "2"), "npm test");
}

#[test]
fn cargo_stays_warm_and_builds_again_what_holds_the_real_path() {
    let package = |name: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n");
    let reader = "#[test] fn reads() { assert_eq!(std::fs::read_to_string(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/data\")).unwrap(), \"new\\n\") }";
    let mut project = copied(&[
        ("Cargo.toml", "[workspace]\nmembers = ['plain', 'with-path']\nresolver = '2'\n"),
        ("plain/Cargo.toml", &package("plain")),
        ("plain/src/lib.rs", ""),
        ("with-path/Cargo.toml", &package("with-path")),
        ("with-path/src/lib.rs", reader),
        ("with-path/data", "old\n"),
    ]);
    let home = std::env::var("HOME").unwrap();
    project.set("RUSTUP_HOME", &std::env::var("RUSTUP_HOME").unwrap_or(format!("{home}/.rustup")));
    project.sh("cargo test --offline --no-run 2>&1");
    let output = edit_and_check(&project, edit("with-path/data", "old", "new"), "cargo test --offline --lib");
    assert_has(&output, "Compiling with-path");
    assert_lacks(&output, "Compiling plain");
}

#[test]
fn a_configured_cmake_build_tests_the_proposal() {
    if !has_program("cmake") {
        return;
    }
    let project = copied(&[
        ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_executable(a a.c)\n"),
        ("a.c", "#include \"a.h\"\nint main(void) { return STATUS; }\n"),
        ("a.h", "#define STATUS 1\n"),
        (".gitignore", "build\n"),
    ]);
    project.sh("cmake -B build && cmake --build build");
    edit_and_check(&project, edit("a.h", "1", "0"), "cmake --build build && build/a");
}
