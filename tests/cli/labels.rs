//! SELinux labels, with scripts for its tools. `tests/vm/selinux.rs` has the real ones.

use crate::released::private_machine::{inside, machine};
use crate::support::Sandbox;

const APPLY: &str = "apply play.yaml -i hosts.yaml";

/// Each rename is recorded with the label that its file has by then. The policy has a label of its own for the name `special`.
fn with_selinux() -> Sandbox {
    let sandbox = machine();
    let real = r#"PATH=${PATH#*:} exec "${0##*/}" "$@""#;
    sandbox.write("machine/sys/fs/selinux/enforce", "1").write("machine/srv/dir/old", "old\n");
    let label_of = |argument: u8| format!(r#"label=$ROOT/label-$(ls -di "${argument}" | cut -d' ' -f1)"#);
    sandbox.program("bin/restorecon", &format!("{}; echo usual >$label", label_of(1)));
    sandbox.program("bin/chcon", &format!(r#"{}; echo "$2" >$label"#, label_of(3)));
    sandbox.program("bin/matchpathcon", r#"echo usual; case $5 in */special) echo "own-$3" ;; *) echo usual ;; esac"#);
    sandbox.program("bin/stat", &format!(r#"[ "$2" != %C ] || exec echo "by-hand-${{3##*/}}"; {real}"#));
    sandbox.program("bin/mv", &format!(r#"{}; echo "$3" $(cat $label) >>$ROOT/calls; : >$label; {real}"#, label_of(2)));
    sandbox
}

#[test]
fn a_new_file_has_its_label_before_it_has_its_name() {
    let sandbox = with_selinux();
    sandbox.playbook(
        "
steps:
  - file: {path: /srv/special/special, content: new}
  - file: {path: /srv/plain, content: new}
  - file: {path: /srv/dir/old, content: new}",
    );
    inside(&sandbox, APPLY).exits(0);
    let renames = "/srv/special own-dir\n/srv/special/special own-file\n/srv/plain usual\n/srv/dir/old\n";
    assert_eq!(sandbox.take_calls(), renames);
}

#[test]
fn what_was_removed_comes_back_with_its_label() {
    let sandbox = with_selinux();
    let (remove, renames) =
        ("steps: [file: {path: /srv/dir, state: absent}]", "/srv/dir by-hand-dir\n/srv/dir/old by-hand-old\n");
    inside(sandbox.playbook(&format!("{remove}\nverify: [query: 'false']")), APPLY).exits(1).says("rolled back");
    assert_eq!(sandbox.take_calls(), renames);
    inside(sandbox.playbook(remove), APPLY).exits(0);
    inside(&sandbox, "undo last -i hosts.yaml").exits(0);
    assert_eq!(sandbox.take_calls(), renames);
}
