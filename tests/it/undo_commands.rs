//! Undo takes back what commands did to the project.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::support::*;

#[test]
fn every_kind_of_change_is_restored_to_the_byte() {
    let files: [(&str, &[u8]); 11] = [
        ("edited", b"one\ntwo\n"),
        ("same-size-and-time", b"aaa\n"),
        ("deep/deleted.sh", b"#!/bin/sh\n"),
        ("empty", b""),
        ("moved", b"m\n"),
        ("binary", b"\0\xff\x01"),
        ("latin-1", b"caf\xe9\n"),
        ("crlf", b"a\r\nb\r\n"),
        ("bom", b"\xef\xbb\xbfa\n"),
        ("no-newline", b"a"),
        ("mode", b"m\n"),
    ];
    let project = Project::new(&[(".gitignore", "ignored\n")]);
    files.iter().for_each(|(path, bytes)| project.write(path, bytes));
    fs::set_permissions(project.root.join("deep/deleted.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    let modes = || files.map(|(path, _)| fs::metadata(project.root.join(path)).unwrap().mode());
    let before = modes();
    let results = project.call([
        edit("edited", "one", "1"),
        bash("echo three >> edited; rm -r deep empty latin-1; mv moved there; echo x >> binary; chmod +x mode"),
        bash("touch -r same* $TMPDIR/t; echo bbb > same-size-and-time; touch -r $TMPDIR/t same*; echo x > ignored"),
        bash(r"printf 'a\nb\n' > crlf; echo a > bom; echo a > no-newline; echo new > created; printf '\0' > created.bin"),
    ]);
    results[1..].iter().for_each(|result| assert_has(result, "(no output)"));
    assert_has(&project.og(&["changes", "0"]).exits(0).stdout, "+three\n");

    project.og(&["undo"]).exits(0);
    files
        .iter()
        .for_each(|(path, bytes)| assert_eq!(&fs::read(project.root.join(path)).unwrap(), bytes, "{path}"));
    assert_eq!(modes(), before);
    assert!(
        project.has("ignored") && !["there", "created", "created.bin"].iter().any(|path| project.has(path))
    );
}

#[test]
fn a_file_and_a_folder_can_trade_places() {
    let project = Project::new(&[("tool", "script\n"), ("folder/deep/inner", "inner\n")]);
    project.call([bash("mv tool t; mkdir -p tool/src; mv t tool/src/main; rm -r folder; echo x > folder")]);
    project.og(&["undo"]).exits(0);
    assert_eq!([project.read("tool"), project.read("folder/deep/inner")], ["script\n", "inner\n"]);
}

#[test]
fn changes_that_are_gone_already_are_not_called_undone() {
    let project = Project::new(&[("text", "one\n"), ("binary", "\0")]);
    project.call([bash("echo two >> text; echo x >> binary")]);
    project.write("text", "one\n");
    project.write("binary", "\0");
    let said = project.og(&["undo"]).exits(0).stdout;
    assert_has(&said, "gone already");
    assert_lacks(&said, "Undid");
}

#[test]
fn later_work_and_files_that_only_came_into_view_are_kept() {
    let project = Project::new(&[
        (".gitignore", "private\n"),
        ("private", "mine"),
        ("text", &numbered(20)),
        ("binary", "\0"),
    ]);
    // Older than any tick of the file system's clock.
    std::thread::sleep(std::time::Duration::from_millis(50));
    project.call([bash("echo text > .gitignore; echo end >> text; echo x >> binary")]);
    project.write("text", format!("typed\n{}", project.read("text")));
    project.write("binary", "\0later");
    assert_has(&project.og(&["undo"]).exits(1).stdout, "In conflict: lines of binary");
    assert_eq!(
        ["private", "text", "binary"].map(|path| project.read(path)),
        ["mine", &format!("typed\n{}", numbered(20)), "\0later"]
    );
}

#[test]
fn a_save_in_the_editor_is_not_the_commands_doing() {
    let waits = bash("touch begun; until [ -e ../go ]; do sleep 0.02; done");
    let project = Project::new(&[("a", "old\n")]).scripted([calls([waits]), say("ok")]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    editor.until("the command", |_| project.has("begun"));
    editor.type_at("a", 0, 0, "typed ");
    editor.save("a");
    editor.request("og/sessions", json!({}));
    project.write("../go", "");
    editor.until_turns(1);
    editor.execute("og.undo", json!([]));
    editor.decide("command", "accept", json!({}));
    editor.until("the undo", |_| !project.has("begun"));
    assert_eq!(editor.text("a"), "typed old\n");
}

#[test]
fn a_file_that_is_saved_during_a_command_and_then_moved_by_it_is_not_lost() {
    let waits = bash("touch begun; until [ -e ../go ]; do sleep 0.02; done; mv a b");
    let project = Project::new(&[("a", "old\n")]).scripted([calls([waits]), say("ok")]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    editor.until("the command", |_| project.has("begun"));
    editor.type_at("a", 0, 0, "typed ");
    editor.save("a");
    editor.request("og/sessions", json!({}));
    project.write("../go", "");
    editor.until_turns(1);
    editor.execute("og.undo", json!([]));
    editor.decide("command", "accept", json!({}));
    editor
        .until("the undo", |editor| json!(editor.events("notice")).to_string().contains("Not undone: a, b."));
    assert_eq!(project.read("b"), "typed old\n");
}

#[test]
fn a_file_past_the_limit_is_named() {
    let project = Project::new(&[("big", &"x".repeat(5 << 20)), ("untouched", &"x".repeat(5 << 20))]);
    project.model.then([calls([bash("rm big; touch small")]), say("ok")]);
    assert_has(
        &project.og(&["-p", "go", "--approve", "all"]).exits(0).stderr,
        "Too large for undo to cover: the changes to big.\n",
    );
    assert_has(&project.og(&["undo"]).exits(1).stdout, "Undid the changes to small.\nNot undone: big.");
}

#[test]
fn undo_never_deletes_what_may_be_the_only_copy() {
    let cases = [
        ("gzip big", "big.gz"),
        ("gzip notes.log", "notes.log.gz"),
        ("tar cf all.tar private; rm -r private", "all.tar"),
        ("cp private/deep/key key; rm private/deep/key", "key"),
        ("cp notes.log notes.txt; : > notes.log", "notes.txt"),
        ("gzip -c big > old.gz; rm big", "old.gz"),
        ("cp notes.log kept; echo a longer text > notes.log", "kept"),
        // Two commands each.
        ("gzip -k big\nrm big", "big.gz"),
        ("gzip -k notes.log\nrm notes.log", "notes.log.gz"),
    ];
    for (command, copy) in cases {
        let project = Project::new(&[
            (".gitignore", "*.log\nprivate/\n"),
            ("big", &"x".repeat(5 << 20)),
            ("notes.log", "mine\n"),
            ("private/deep/key", "mine\n"),
            ("old.gz", "\0"),
            ("text", "one\n"),
        ]);
        project.call(command.lines().chain(["echo two >> text"]).map(bash));
        let bytes = fs::read(project.root.join(copy)).unwrap();
        let said = project.og(&["undo"]).exits(1).stdout;
        assert_has(said.split_once("Not undone").unwrap().1, copy);
        assert_eq!(fs::read(project.root.join(copy)).unwrap(), bytes, "{command}");
        assert_eq!(project.read("text"), "one\n");
    }
}

#[test]
fn a_move_is_restored_as_a_move_at_any_size() {
    let commands = [
        "mv images assets",
        "mkdir assets; mv images/* assets; rmdir images",
        "mv big swap; mv images/1 big; mv swap images/1",
        "mv big old; mkdir big; mv old big/in",
        "mv notes.log notes.txt; mv images private",
    ];
    for command in commands {
        let project = Project::new(&[(".gitignore", "*.log\nprivate\n"), ("notes.log", "mine\n")]);
        project.write("big", vec![9; 17 << 20]);
        for number in 0..8 {
            project.write(&format!("images/{number}"), vec![number; 5 << 20]);
        }
        let inodes = || project.sh("find . -type f -exec ls -i {} + | sort; find . -type d | sort");
        let before = inodes();
        project.call([bash(command)]);
        let after = inodes();
        project.og(&["undo"]).exits(0);
        assert_eq!(inodes(), before, "{command}");
        project.og(&["redo"]).exits(0);
        assert_eq!(inodes(), after, "{command}");
    }
}

#[test]
fn links_folders_and_modes_are_restored() {
    let project =
        Project::new(&[("a", "a\n"), ("b", "b\n"), ("c", "c\n"), ("pipe", "p\n"), ("own/x", "x\n")]);
    project.sh("ln -s a link; ln -s /nowhere dangling; mkdir empty; chmod 700 own; chmod 666 own/x");
    let look = || {
        project.sh("find . -mindepth 1 -exec ls -ld {} + | awk '{print $1, $9, $11}' | sort; cat a b c own/x")
    };
    let before = look();
    project.call([bash(
        "ln -f a b; ln -sf a c; ln -sf b link; rm -r dangling empty own pipe; mkfifo pipe; ln -s a new; mkdir -p x/y",
    )]);
    project.og(&["undo"]).exits(0);
    assert_eq!(look(), before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_unicode_is_reported() {
    let project = Project::new(&[("a", "a\n")]);
    project.call([bash(r"mv a $'caf\xe9'")]);
    assert_has(&project.og(&["undo"]).exits(1).stdout, "Not undone: caf\u{fffd}.");
    assert_eq!(project.read("a"), "a\n");
}

#[cfg(target_os = "linux")]
#[test]
fn extended_attributes_survive_edits_and_undo() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};
    let names = ["edited", "deleted", "removed", "replaced"];
    let project = Project::new(&names.map(|name| (name, "old\n")));
    for name in names {
        setxattr(project.root.join(name), "user.tag", name.as_bytes(), XattrFlags::empty()).unwrap();
    }
    let tag = |name: &str| {
        let mut value = [0; 20];
        let length = getxattr(project.root.join(name), "user.tag", &mut value).unwrap_or(0);
        String::from_utf8_lossy(&value[..length]).into_owned()
    };
    project.call([
        edit("edited", "old", "new"),
        delete("deleted"),
        bash("rm removed; echo new > t; mv t replaced"),
    ]);
    assert_eq!(names.map(tag), ["edited", "", "", ""]);
    for verb in ["undo", "redo", "undo"] {
        project.og(&[verb]).exits(0);
    }
    assert_eq!(names.map(tag), names);
}

#[test]
fn undo_writes_through_no_link_that_has_come_since() {
    let project = Project::new(&[("a", "one\n"), ("folder/b", "b\n"), ("other/keep", ""), ("twin", "two\n")]);
    project.call([bash("echo two > a; rm folder/b")]);
    project.sh("ln -sf twin a; rmdir folder; ln -s other folder");
    assert_has(&project.og(&["undo"]).exits(1).stdout, "In conflict: lines of a, folder/b");
    assert_eq!((project.read("twin").as_str(), project.has("other/b")), ("two\n", false));
}

#[test]
fn emptying_a_cache_does_not_hold_back_undo() {
    let project =
        Project::new(&[(".gitignore", "target\n"), ("target/CACHEDIR.TAG", "x"), ("target/a", "x")]);
    project.call([bash("rm -r target; echo x > Cargo.lock")]);
    project.og(&["undo"]).exits(0);
    assert!(!project.has("Cargo.lock"));
}

#[test]
fn a_move_whose_old_name_is_taken_again_is_undone_whole_or_not_at_all() {
    let project = Project::new(&[(".gitignore", "local\n"), ("local", "mine\n")]);
    project.call([bash("mv local local.bak && echo sample > local")]);
    project.og(&["undo"]).exits(0);
    assert_eq!(project.sh("ls; cat local"), "local\nmine\n");

    project.og(&["redo"]).exits(0);
    project.write("local", "edited since\n");
    assert_lacks(&project.og(&["undo"]).exits(1).stderr, "og-moving");
    assert_eq!(project.sh("ls; cat local local.bak"), "local\nlocal.bak\nedited since\nmine\n");
}
