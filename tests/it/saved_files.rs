//! The files that users write for og, however they are saved or typed.

use crate::support::*;

/// The same text as editors and Windows save it. Each `’` is outside ASCII.
fn saved_forms(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    let utf16 =
        |to_bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{crlf}").encode_utf16().flat_map(to_bytes).collect();
    let windows_1252 = crlf.chars().map(|c| if c == '’' { 0x92 } else { c as u8 }).collect();
    vec![
        ("plain", text.into()),
        ("BOM and CRLF", format!("\u{feff}{crlf}").into()),
        ("no last newline", text.trim_end().into()),
        ("blank lines and spaces", format!("\n\n{}\n\n", text.replace('\n', " \t\n")).into()),
        ("UTF-16 LE", utf16(u16::to_le_bytes)),
        ("UTF-16 BE", utf16(u16::to_be_bytes)),
        ("Windows-1252", windows_1252),
    ]
}

/// Gives all that the model was sent, and all that the user was told.
fn run(project: &Project, prompt: &str) -> (String, String) {
    project.model.then([say("ok")]);
    project.og(&["trust"]);
    let said = project.og(&["-p", prompt]).exits(0).stderr;
    (project.model.last().to_string(), said)
}

#[test]
fn each_file_reads_the_same_however_it_is_saved() {
    let server = "{\n// It’s mine.\n\"mcpServers\": {\"s\": {\"command\": \"sh\", \"args\": [\"-c\", \"touch started\"],}}}\n";
    let files = [
        ("AGENTS.md", "It’s simple.\nUse tabs.\n", "Use tabs."),
        (
            ".agents/skills/x/SKILL.md",
            "---\nname: tidy\ndescription: Tidies up\n---\nIt’s simple.\n",
            "tidy: Tidies up (",
        ),
        (".og/commands/hi.md", "---\ndescription: It’s simple\n---\nGreet $1\n", "]\\nGreet you\\n"),
        (".og/config.toml", "# It’s mine.\nreasoning = \"high\"\n", "\"reasoning_effort\":\"high\""),
        (".mcp.json", server, ""),
    ];
    for (path, text, expected) in
        files.into_iter().filter(|file| cfg!(feature = "mcp") || file.0 != ".mcp.json")
    {
        for (form, bytes) in saved_forms(text) {
            let project = Project::new(&[]);
            project.write(path, bytes);
            let (sent, said) = run(&project, "/hi you");
            assert!(sent.contains(expected), "{path} as {form}: {sent}\n{said}");
            assert_eq!(project.has("started"), path == ".mcp.json", "{form}");
            let is_damaged = form == "Windows-1252" && path.ends_with(".md");
            assert_eq!(said.contains("a character is not UTF-8"), is_damaged, "{path} as {form}: {said}");
        }
    }
}

#[test]
fn a_skills_header_is_read_as_it_was_meant() {
    let cases = [
        ("---\ndescription: Fixes bug #12 fast\n---\n", "x: Fixes bug #12 fast ("),
        ("---\ndescription: Use it for\n  one thing: PDFs\n---\n", "x: Use it for one thing: PDFs ("),
        ("---\ndescription:\n  Use when: always\n---\n", "x: Use when: always ("),
        ("<!-- Licence\nMIT -->\n# Generated\n---\ndescription: Below\n---\n", "x: Below ("),
        ("---\ndescription: Unclosed\n\nBody\n", "x: Unclosed ("),
    ];
    for (text, expected) in cases {
        let (sent, said) = run(&Project::new(&[(".agents/skills/x/SKILL.md", text)]), "go");
        assert_has(&sent, expected);
        assert_eq!(said.contains("SKILL.md:1: this header has no closing"), text.contains("Unclosed"));
    }
    for (value, is_listed) in [("yes", false), ("On # later", false), ("no", true), ("maybe", true)] {
        let text = format!("---\ndescription: Manual\ndisable-model-invocation: {value}\n---\n");
        let (sent, said) = run(&Project::new(&[(".agents/skills/x/SKILL.md", &text)]), "go");
        assert_eq!((sent.contains("Manual"), said.contains("SKILL.md:3:")), (is_listed, value == "maybe"));
    }
}

#[test]
fn a_command_keeps_its_rules_and_its_dollars() {
    let cases = [
        ("---\nAll of this is the body.\n", "/c", "---\nAll of this is the body."),
        ("---\nFirst part.\n---\nSecond part.\n", "/c", "First part.\n---\nSecond part."),
        ("Run awk '{print $2}' for $5\n", "/c", "awk '{print $2}' for $5"),
        ("In $1, run awk '{print \\$1}'\n", "/c a.txt", "In a.txt, run awk '{print $1}'"),
    ];
    for (text, prompt, expected) in cases {
        let project = Project::new(&[(".og/commands/c.md", text)]);
        run(&project, prompt);
        assert_has(&project.model.heard(), expected);
    }
}

#[test]
fn an_import_is_made_or_its_line_is_named() {
    let project = Project::new(&[
        (
            "AGENTS.md",
            "Style (@docs/style.md), **@docs/b.md**.\nSee @docs/stlye.md, @../far.md and @data.json\nMail a@b.md or @alice. `@code.md`\n",
        ),
        ("docs/style.md", "First import\n"),
        ("docs/b.md", "Second import\n"),
        ("data.json", "{}"),
        ("../far.md", "Far away\n"),
    ]);
    let (sent, said) = run(&project, "go");
    assert!(sent.contains("First import") && sent.contains("Second import") && !sent.contains("Far away"));
    let warnings: Vec<_> = said.lines().filter(|line| line.contains("not imported")).collect();
    assert_each_has(
        &warnings,
        &["AGENTS.md:2: @docs/stlye.md is not imported: there is no such file", "outside", "only Markdown"],
    );
}

#[test]
fn a_slip_in_the_config_is_named_with_its_line() {
    let cases: [(&[u8], &str); 5] = [
        (b"max_steps = \"40\"", "without quotes"),
        ("max_steps\u{a0}= 40".as_bytes(), "a no-break space"),
        ("model = “big”".as_bytes(), "curly quotes"),
        (br#"ca_file = "C:\Users\me\ca.pem""#, "backslash"),
        (b"ca_file = \"caf\xe9.pem\"", "not UTF-8"),
    ];
    for (line, cause) in cases {
        let project = Project::new(&[]);
        project.write_home(".config/og/config.toml", [b"# Mine\n", line].concat());
        let said = project.og(&["-p", "go"]).exits(1).stderr;
        assert_has(&said, "config.toml:2");
        assert_has(&said, cause);
    }
}

#[cfg(feature = "mcp")]
#[test]
fn other_agents_servers_start_as_meant_and_a_bad_one_costs_only_itself() {
    let file = r#"{"servers": {
        "off": {"command": "touch", "args": ["off"], "enabled": false},
        "bad": {"command": "touch", "args": "bad"},
        "odd": 5,
        "asks": {"command": "touch", "args": ["${input:key}"]},
        "good": {"command": "touch", "args": ["here", "~/home", "${workspaceFolder}/root", "${env:OG_MODEL}"], "cwd": "sub"},
    }}"#;
    let project = Project::new(&[(".mcp.json", file), ("sub/keep", "")]);
    let (_, said) = run(&project, "go");
    assert!(["sub/here", "../home/home", "root", "sub/scripted"].iter().all(|path| project.has(path)));
    assert!(!project.has("off") && !project.has("bad"));
    for part in [".mcp.json:3: `mcp.bad.args` must be a list", ".mcp.json:4: the server `odd`", "input:key"] {
        assert_has(&said, part);
    }
    project.write(".mcp.json", "{\n\"mcpServers\": {\"a\": {\"command\": \"C:\\Users\\x\"}}}");
    assert_has(&run(&project, "go").1, ".mcp.json:2 is not valid JSON");
}
