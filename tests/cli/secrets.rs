//! Secrets stay out of every output, and a host's text stays text.

use crate::support::Sandbox;

pub const FORMATS: [&str; 2] = ["text", "json"];

#[test]
fn no_output_holds_a_secret() {
    for format in FORMATS {
        let sandbox = Sandbox::new();
        sandbox.write("vars.yaml", "phrase: \"in'put S3CRET/1\"\n");
        sandbox.write("config.yaml", "token: old-S3CRET-2\nproxy: http://me:S3CRET-3@proxy:3128\nkey: |\n  -----BEGIN EC PRIVATE KEY-----\n  a\n  b\n  S3CRET4\n  -----END EC PRIVATE KEY-----\nlevel: 1\n");
        sandbox.playbook("
inputs: {phrase: {secret: true}}
steps:
  - name: Use {{ phrase }}
    yaml: {path: $ROOT/config.yaml, merge: {level: 2, token: '{{ phrase }}', plain: '{{ phrase }}', coded: '{{ (\"u:\" ~ phrase) | b64encode }}'}}
  - file: {path: $ROOT/whole, content: S3CRET-5}
    sensitive: true
  - command: {run: 'echo {{ phrase | quote }} password=S3CRET-6; echo saw old-S3CRET-2; tr \"\\0\" \" \" </proc/$PPID/cmdline >$ROOT/argv; exit 1', always: true}
");
        for flags in ["--dry-run", ""] {
            let ran = sandbox.run(&format!("apply play.yaml -i hosts.yaml -e @vars.yaml -vvv -o {format} {flags}"));
            ran.says("[redacted]").says("level: 2").never_says("S3CRET").never_says("dTppbidwdXQgUzNDUkVU");
        }
        sandbox.run("history -i hosts.yaml -v").exits(0).never_says("S3CRET");
        assert!(!sandbox.read("argv").unwrap().contains("S3CRET"));
    }
}

#[test]
fn an_error_does_not_quote_a_secret() {
    let sandbox = Sandbox::new();
    sandbox.playbook("inputs: {pin: {type: integer, secret: true}}\nsteps:\n  - query: id");
    sandbox
        .write("vars.yaml", "pin: S3CRET")
        .apply("-e @vars.yaml")
        .exits(2)
        .says("vars.yaml:1:6")
        .never_says("S3CRET");
    sandbox.write("vars.yaml", "pin: [S3CRET").apply("-e @vars.yaml").exits(2).never_says("S3CRET");
    sandbox
        .write("hosts.yaml", "hosts: {a: {vars: {token: S3CRET}, adress: b}}")
        .apply("")
        .exits(2)
        .says("adress")
        .never_says("S3CRET");
}

#[test]
fn hostile_text_from_a_host_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.write("f", "\x1b]0;title\x07\x1b[2J\r{{ 7 * 7 }}\n").playbook(
        "
steps:
  - query: cat $ROOT/f
    register: seen
  - file: {path: $ROOT/f, content: '{{ seen.stdout }}!'}
",
    );
    sandbox
        .run("apply play.yaml -i hosts.yaml --color always")
        .exits(0)
        .says("\\u{1b}[2J\\r{{ 7 * 7 }}!")
        .never_says("\x1b[2J")
        .never_says("\x07");
}

#[test]
fn undo_hides_what_the_run_hid() {
    let sandbox = Sandbox::new();
    sandbox.playbook("inputs: {k: {secret: true}}\nsteps:\n  - file: {path: $ROOT/a, content: 'join {{ k }}'}\n  - {file: {path: $ROOT/b, content: S3CRET-2}, sensitive: true}");
    sandbox.apply("-e k=S3CRET-1").exits(0);
    sandbox.run("undo last -i hosts.yaml --dry-run").exits(0).says("remove").never_says("S3CRET");
}
