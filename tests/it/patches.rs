//! `apply_patch`.

use crate::support::*;

fn patch(sections: &str) -> Call {
    tool("apply_patch", json!({"input": format!("*** Begin Patch\n{sections}*** End Patch\n")}))
}

#[test]
fn one_patch_adds_changes_moves_and_deletes_and_keeps_line_endings() {
    let project = Project::new(&[
        ("dos", "\u{feff}fn a\r\n  x\r\nfn b\r\n  x\r\n"),
        ("old", "one\ntwo\n"),
        ("gone", "x\n"),
    ]);
    let sections = "*** Update File: dos\n@@ fn b\n-  x\n+  y\n+  z\n*** Update File: old\n*** Move to: sub/new\n@@\n one\n-two\n+2\n*** Add File: added\n+hello\n*** Delete File: gone\n";
    assert_has(&project.call([patch(sections)])[0], "Applied");
    assert_eq!(
        ["dos", "sub/new", "added"].map(|path| project.read(path)),
        ["\u{feff}fn a\r\n  x\r\nfn b\r\n  y\r\n  z\r\n", "one\n2\n", "hello\n"]
    );
    assert!(!project.has("old") && !project.has("gone"));
}

#[test]
fn a_patch_with_one_bad_section_changes_nothing() {
    let project = Project::new(&[("a", "one\n"), ("b", "two\n"), (".env", "A=1\n")]);
    let good = "*** Update File: a\n@@\n-one\n+1\n";
    for bad in [
        "*** Update File: b\n@@\n-absent\n+2\n",
        "*** Add File: ../out\n+x\n",
        "*** Update File: .env\n@@\n-A=1\n+A=2\n",
        "*** Delete File: missing\n",
        "*** Upd File: b\n",
    ] {
        assert_has(&project.call([patch(&format!("{good}{bad}"))])[0], "Error");
        assert_eq!(project.read("a"), "one\n", "{bad}");
    }
}

#[test]
fn only_the_models_that_know_it_are_offered_it() {
    for (model, is_offered) in [("gpt-5.2-codex", true), ("claude-test", false)] {
        let project = Project::new(&[]).scripted([say("ok")]);
        project.og(&["-p", "go", "--model", model]).exits(0);
        assert_eq!(project.model.last()["tools"].to_string().contains("apply_patch"), is_offered);
    }
}

#[test]
fn a_hunk_takes_the_files_indentation_and_must_say_which_lines_it_means() {
    let project = Project::new(&[
        ("Makefile", "a:\n\techo a\n"),
        ("a.py", "class A:\n    def f():\n        x = 1\n"),
        ("twice", "x\ny\nx\n"),
    ]);
    let results = project.call([
        patch("*** Update File: Makefile\n@@\n-    echo a\n+    echo b\n"),
        patch("*** Update File: a.py\n@@\n def f():\n-    x = 1\n+    x = 2\n"),
        patch("*** Update File: a.py\n@@\n def f():\n-x = 2\n+x = 3\n"),
        patch("*** Update File: twice\n@@\n-x\n+z\n"),
    ]);
    assert_each_has(&results, &["Applied", "Applied", "nests otherwise", "more than once"]);
    assert_eq!(
        ["Makefile", "a.py", "twice"].map(|path| project.read(path)),
        ["a:\n\techo b\n", "class A:\n    def f():\n        x = 2\n", "x\ny\nx\n"]
    );
}
