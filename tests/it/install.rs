//! The install script, on a release that is a folder.

use crate::support::*;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/install");

#[test]
fn it_installs_this_systems_binary_unless_the_archive_is_damaged() {
    if !has_program("curl") {
        return;
    }
    let name = format!("og-9.9.9-{}-unknown-linux-gnu", std::env::consts::ARCH);
    let project = Project::new(&[(&format!("{name}/og"), "#!/bin/sh\necho og 9.9.9\n")]);
    project.sh(&format!(
        "tar -czf {name}.tar.gz {name} && sha256sum *.tar.gz > SHA256SUMS && cp {name}.tar.gz good"
    ));
    let install = || project.pipe("bash", &[SCRIPT, &format!("file://{}", project.root.display())], "");

    project.write(&format!("{name}.tar.gz"), "damaged");
    assert_has(&install().exits(1).stderr, "nothing was installed");
    assert!(!project.home.join(".local/bin/og").exists());
    project.sh(&format!("cp good {name}.tar.gz"));
    assert_has(&install().exits(0).stdout, "Installed og 9.9.9");

    project.write(&format!("{name}/og"), "#!/bin/sh\nexit 1\n");
    project.sh(&format!("tar -czf {name}.tar.gz {name} && sha256sum *.tar.gz > SHA256SUMS"));
    let failed = install().exits(1);
    assert_has(&failed.stderr, "cannot start");
    assert_lacks(&failed.stdout, "Installed");
    assert_eq!(project.sh("ls -A ~/.local/bin; ~/.local/bin/og"), "og\nog 9.9.9\n");
}
