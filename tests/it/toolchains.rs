//! Each toolchain's everyday commands work with no setting: in a draft, as a check and in place.
//!
//! Packages come from local files, since tests have no network. `scripts/toolchains` runs the slow ones too.

use crate::support::*;

const NODE_PACKAGES: &str = r#"
for name in one two; do
  mkdir -p ../$name/package; cd ../$name
  echo "{\"name\": \"$name\", \"version\": \"1.0.0\"}" > package/package.json
  echo "module.exports = '$name'" > package/index.js
  tar czf ../project/$name.tgz package; cd ../project
done
echo '{"name": "app", "scripts": {"test": "node t.js"}}' > package.json
echo 'console.log("works", require("one"), require("two"))' > t.js
printf 'node_modules\n.yarn\n.pnp.*\n' > .gitignore
"#;
const WHEELS: &str = r#"
for name in one two; do
  mkdir -p ../$name/$name-1.dist-info; cd ../$name; touch $name.py $name-1.dist-info/RECORD
  printf "Metadata-Version: 2.1\nName: $name\nVersion: 1\n" > $name-1.dist-info/METADATA
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > $name-1.dist-info/WHEEL
  python3 -m zipfile -c ../project/$name-1-py3-none-any.whl *; cd ../project
done
printf '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\n[tool.poetry]\npackage-mode = false\n' > pyproject.toml
echo 'import one, two; print("works")' > t.py; echo .venv > .gitignore
"#;
const COMMIT: &str = "git add . && git -c user.name=t -c user.email=t@example.com commit -qm first";

/// The user has run `setup`. The model then runs `add`, with the network allowed, and `test`, which prints "works".
#[track_caller]
fn works(program: &str, setup: &str, add: &str, test: &str) {
    if !has_program(program) {
        return;
    }
    for level in ["draft", "all"] {
        let mut project = Project::new(&[]);
        project.prepend_path(std::path::Path::new(env!("CARGO")).parent().unwrap());
        project.set("OG_BASH_TIMEOUT", "300");
        // Java does not take its home folder from HOME.
        project.set("JAVA_TOOL_OPTIONS", &format!("-Duser.home={}", project.home.display()));
        project.configure("permissions.allow = ['network:*']");
        project.sh(&format!("set -e; git init -q; {setup}"));
        let made = [tool("bash", json!({"command": add, "network": true})), bash(test)];
        let (results, run) = project.call_with(&["--approve", level, "--check", test], made);
        assert_lacks(&results[0], "Exit code");
        assert_has(&results[1], "works");
        assert_has(&run.stderr, &format!("✓ {test}"));
    }
}

#[test]
fn npm_on_its_first_use() {
    works("npm", NODE_PACKAGES, "npm install --no-audit ./one.tgz ./two.tgz", "npm test");
}

#[test]
fn pnpm() {
    works(
        "pnpm",
        &format!("{NODE_PACKAGES} pnpm add --offline ./one.tgz"),
        "pnpm add --offline ./two.tgz",
        "pnpm test",
    );
}

#[test]
fn yarn() {
    works(
        "yarn",
        &format!("{NODE_PACKAGES} touch yarn.lock; yarn add one@file:./one.tgz"),
        "yarn add two@file:./two.tgz",
        "yarn test",
    );
}

#[test]
fn bun() {
    works("bun", &format!("{NODE_PACKAGES} bun add ./one.tgz"), "bun add ./two.tgz", "bun t.js");
}

#[test]
fn uv() {
    works(
        "uv",
        &format!("{WHEELS} uv add --offline ./one-*.whl"),
        "uv add --offline ./two-1-py3-none-any.whl",
        "uv run --offline t.py",
    );
}

#[test]
#[ignore = "slow"]
fn pip() {
    let setup = format!("{WHEELS} python3 -m venv .venv; .venv/bin/pip install --no-index ./one-*.whl");
    works(
        "python3",
        &setup,
        ".venv/bin/pip install --no-index ./two-1-py3-none-any.whl",
        ".venv/bin/python t.py",
    );
}

#[test]
#[ignore = "slow"]
fn poetry() {
    works(
        "poetry",
        &format!("{WHEELS} poetry add ./one-*.whl"),
        "poetry add ./two-1-py3-none-any.whl",
        "poetry run python t.py",
    );
}

#[test]
fn cargo() {
    let setup = "cargo init -q --name app; cargo new -q --lib two; echo 'fn main() { println!(\"works {}\", two::add(1, 1)) }' > src/main.rs";
    works("sh", setup, "cargo add --offline --path two", "cargo run --offline");
}

#[test]
#[ignore = "slow"]
fn go() {
    let setup = r#"mkdir -p proxy/example.com/two/@v ../m/example.com/two@v1.0.0; cd ../m
        echo 'module example.com/two' | tee example.com/two@v1.0.0/go.mod > ../project/proxy/example.com/two/@v/v1.0.0.mod
        echo 'package two; const W = "works"' > example.com/two@v1.0.0/two.go
        python3 -c 'import zipfile, glob; z = zipfile.ZipFile("../project/proxy/example.com/two/@v/v1.0.0.zip", "w"); [z.write(f) for f in glob.glob("*/*/*")]; z.close()'
        cd ../project; echo '{"Version": "v1.0.0"}' > proxy/example.com/two/@v/v1.0.0.info; go mod init app
        go env -w GOPROXY=file://$PWD/proxy GONOSUMDB='*' GOFLAGS=-modcacherw
        printf 'package main\nimport "example.com/two"\nfunc main() { println(two.W) }\n' > a.go"#;
    works("go", setup, "go get example.com/two@v1.0.0", "go run .");
}

#[test]
#[ignore = "slow"]
fn maven_with_a_mirror() {
    let setup = r#"pom() { echo "<project><modelVersion>4.0.0</modelVersion>$1</project>"; }
        id='<groupId>x</groupId><artifactId>two</artifactId><version>1</version>'
        mkdir -p mirror/x/two/1 ~/.m2; pom "$id<packaging>pom</packaging>" > mirror/x/two/1/two-1.pom
        pom "<parent>$id<relativePath/></parent><artifactId>works</artifactId>" > pom.xml
        echo "<settings><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>file://$PWD/mirror</url></mirror></mirrors></settings>" > ~/.m2/settings.xml"#;
    works("mvn", setup, "mvn -B validate", "mvn -B -o validate");
}

#[test]
#[ignore = "slow"]
fn gradle() {
    let setup = r#"mkdir -p src/main/java; echo 'class A { public static void main(String[] a) { System.out.println("works"); } }' > src/main/java/A.java
        printf 'plugins { id "application" }\napplication { mainClass = "A" }\n' > build.gradle; printf 'build\n.gradle\n' > .gitignore"#;
    works("gradle", setup, "gradle --offline build", "gradle --offline run");
}

#[test]
fn cmake() {
    let setup = r#"printf 'cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_executable(a a.c)\n' > CMakeLists.txt
        printf '#include <stdio.h>\nint main() { puts("real"); }\n' > a.c; echo build > .gitignore; cmake -B build; cmake --build build"#;
    works("cmake", setup, "sed -i s/real/works/ a.c", "cmake --build build && build/a");
}

#[test]
fn mise() {
    let setup = r#"printf '[env]\nW = "works"\n[tasks.test]\nrun = "echo $W"\n' > mise.toml; mise trust"#;
    works("mise", setup, "mise exec -- true", "mise run test");
}

#[test]
fn pre_commit() {
    let setup = format!(
        r#"mkdir ../hooks; cd ../hooks; git init -q
        echo '[{{id: say, name: works, entry: "true", language: system}}]' > .pre-commit-hooks.yaml; {COMMIT}
        echo "repos: [{{repo: $PWD, rev: $(git rev-parse HEAD), hooks: [{{id: say}}]}}]" > ../project/.pre-commit-config.yaml
        cd ../project; {COMMIT}; pre-commit install --install-hooks"#
    );
    works("pre-commit", &setup, "touch new", "pre-commit run --all-files");
}

#[test]
fn git_lfs() {
    let setup = format!(
        "git lfs install; git lfs track '*.psd'; echo one > works.psd; {COMMIT}; echo three > works.psd"
    );
    works("git-lfs", &setup, "git status --short", "git diff --stat");
}

#[test]
fn a_toolchains_settings_are_shown_and_its_credentials_are_not() {
    let project = Project::new(&[]);
    let files = [
        (".m2/settings.xml", "<settings><url>mirror</url><password>\nhunter2</password></settings>"),
        (".gradle/gradle.properties", "url=mirror\nrepoPassword=hunter2\n"),
        (".yarnrc.yml", "npmRegistryServer: mirror\nnpmAuthToken: hunter2\n"),
        (".config/pypoetry/auth.toml", "hunter2"),
    ];
    files.iter().for_each(|(path, text)| project.write_home(path, text));
    let show = || [bash(&format!("cd; cat {}", files.map(|(path, _)| path).join(" ")))];
    let in_draft = project.call_with(&["--approve", "draft"], show()).0.remove(0);
    assert_eq!(in_draft.matches("mirror").count(), 3);
    assert_lacks(&(in_draft + &project.call(show())[0]), "hunter2");
}

#[test]
fn a_toolchain_from_a_snap_runs_without_its_launcher() {
    let mut project = Project::new(&[]);
    project.write("../snap/bin/tool", "#!/bin/sh\necho snap-confine has no rights; exit 1\n");
    project.write("../snap/tool/7/bin/tool", "#!/bin/sh\necho works\n");
    project.write("../snap/tool/7/meta/snap.yaml", "confinement: classic\n");
    project.sh("cd ../snap; ln -s 7 tool/current; chmod +x bin/tool tool/7/bin/tool");
    project.prepend_path(&project.root.with_file_name("snap/bin"));
    for level in ["draft", "all"] {
        assert_eq!(project.call_with(&["--approve", level], [bash("tool")]).0, ["works"]);
    }
}
