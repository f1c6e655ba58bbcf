//! Seeded properties, through a real `sh`.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::Sandbox;

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(9345),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    }
}

/// Every path under `top` with its mode, owner and content or target.
fn snapshot(top: &Path) -> BTreeMap<String, (u32, u32, u32, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for entry in std::fs::read_dir(top).unwrap() {
        let path = entry.unwrap().path();
        let metadata = path.symlink_metadata().unwrap();
        let content = match metadata.file_type() {
            kind if kind.is_symlink() => path.read_link().unwrap().into_os_string().into_encoded_bytes(),
            kind if kind.is_dir() => {
                found.extend(snapshot(&path));
                Vec::new()
            }
            _ => std::fs::read(&path).unwrap(),
        };
        found.insert(path.display().to_string(), (metadata.mode(), metadata.uid(), metadata.gid(), content));
    }
    found
}

/// Text, binary, YAML, a link to the text, a dangling link and a folder.
fn furnished(binary: &[u8]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("t/text", "A=0\nB=0")
        .write_bytes("t/binary", binary)
        .write("t/config.yaml", "# kept\na: 0\n")
        .write("t/folder/inner", "x");
    std::fs::set_permissions(sandbox.path("t/binary"), PermissionsExt::from_mode(0o751)).unwrap();
    symlink("text", sandbox.path("t/link")).unwrap();
    symlink("folder/../target", sandbox.path("t/dangling")).unwrap();
    // Only root can give a file away; the lab's run of this test does.
    let _ = std::os::unix::fs::chown(sandbox.path("t/text"), Some(1234), Some(4321));
    sandbox
}

/// Each step owns one aspect of one file, so the playbook never contradicts itself. Several share a file.
fn steps() -> impl Strategy<Value = Vec<Value>> {
    let at = |name: &str| format!("$ROOT/t/{name}");
    let mode = || prop::sample::select(vec![Value::Null, "0600".into(), "0755".into(), "2750".into()]);
    let word = || "[a-z' ]{0,3}";
    let all = (word(), word(), word(), word(), mode(), mode(), any::<bool>()).prop_map(move |(a, b, c, d, first, second, remove)| {
        vec![
            json!({"line": {"path": at("text"), "match": "^A=", "line": format!("A={a}"), "mode": first}}),
            json!({"line": {"path": at("link"), "match": "^C=", "line": format!("C={b}")}}),
            json!({"line": {"path": at("text"), "match": "^B=", "state": "absent"}}),
            json!({"yaml": {"path": at("config.yaml"), "merge": {"a": c, "b": {"x": [d]}}}}),
            json!({"yaml": {"path": at("config.yaml"), "merge": {"b": {"z": 1}}}}),
            json!({"file": if remove { json!({"path": at("binary"), "state": "absent"}) } else { json!({"path": at("binary"), "content": d, "mode": second}) }}),
            json!({"file": {"path": at("new/deep"), "state": "directory", "mode": second}}),
            json!({"file": {"path": at("new/deep/er/file"), "src": "t.src"}}),
            json!({"file": if remove { json!({"path": at("dangling"), "state": "absent"}) } else { json!({"path": at("dangling"), "content": a}) }}),
            json!({"file": {"path": at("folder/inner"), "state": "absent"}}),
        ]
    });
    all.prop_flat_map(|all| prop::sample::subsequence(all, 1..=8).prop_shuffle())
}

fn play(sandbox: &Sandbox, steps: &[Value]) {
    sandbox.write("play.yaml", &json!({"hosts": "local", "steps": steps}).to_string());
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn predicted_is_performed_once_and_undo_restores_it(steps in steps(), binary: Vec<u8>, source: Vec<u8>) {
        let sandbox = furnished(&binary);
        play(sandbox.write_bytes("t.src", &source), &steps);
        let before = snapshot(&sandbox.path("t"));
        let predicted = sandbox.apply("--dry-run").exits(0).diffs();
        prop_assert_eq!(&snapshot(&sandbox.path("t")), &before);
        prop_assert_eq!(&sandbox.apply("").exits(0).diffs(), &predicted);
        let after = snapshot(&sandbox.path("t"));
        sandbox.apply("").exits(0).has_hosts("here=ok");
        prop_assert_eq!(&snapshot(&sandbox.path("t")), &after);
        if !predicted.is_empty() {
            sandbox.run("undo last -i hosts.yaml").exits(0);
        }
        prop_assert_eq!(snapshot(&sandbox.path("t")), before);
    }

    #[test]
    fn any_bytes_in_a_value_or_a_path_arrive_unchanged(
        name in r#"([-'"$`\\*?%\n\t ;&|(){}!#~\u{81}é]|\{\{ 7 \}\}|[^/\x00.]){1,12}"#,
        value in r#"([-'"$`\\%\n\r\x01\x1b\x7f ]|\{\{ 7 \}\}|\$\(id\)|[^\x00]){0,24}"#,
        bytes in prop::collection::vec(any::<u8>(), 0..400),
        repeat in prop::sample::select(vec![1usize, 300]),
    ) {
        let sandbox = Sandbox::new();
        let bytes = bytes.repeat(repeat);
        sandbox.write_bytes("source", &bytes).playbook("
inputs: {name: {}, value: {}}
steps:
  - file: {path: '$ROOT/t/{{ name }}/content', content: \"{{ value }}\\0\"}
  - file: {path: '$ROOT/t/{{ name }}/{{ name }}.bin', src: source}
  - command: {run: 'printf %s {{ value | quote }} >$ROOT/quoted', creates: $ROOT/quoted}
  - command: {run: [sh, -c, 'printf %s \"$1$V\" >$ROOT/argv', sh, '{{ value }}'], creates: $ROOT/argv, env: {V: '{{ value }}'}}
  - query: {run: cat, stdin: '{{ value }}.'}
    register: echoed
  - file: {path: $ROOT/echoed, content: '{{ echoed.stdout }}'}
");
        let apply = || crate::support::run(sandbox.applying("").args(["-e", &format!("name={name}"), "-e", &format!("value={value}")])).exits(0);
        apply().never_says("\x1b");
        apply().has_hosts("here=ok");
        prop_assert_eq!(sandbox.read(&format!("t/{name}/content")), Some(format!("{value}\0")));
        prop_assert_eq!(std::fs::read(sandbox.path(&format!("t/{name}/{name}.bin"))).unwrap(), bytes);
        prop_assert_eq!(["quoted", "argv", "echoed"].map(|file| sandbox.read(file).unwrap()), [value.clone(), value.repeat(2), format!("{value}.")]);
    }
}
