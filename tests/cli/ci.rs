//! Saved plans, and the reports for pipelines.

use crate::support::{Sandbox, repository};

const PLAYBOOK: &str =
    "inputs: {v: {default: one}}\nsteps:\n  - file: {path: '$ROOT/{{ host.name }}', content: '{{ v }}'}";

#[test]
fn a_saved_plan_lets_through_only_what_it_showed() {
    let sandbox = Sandbox::new();
    sandbox.hosts(&["a", "b", "c"]);
    sandbox.playbook(PLAYBOOK).write("c", "one").apply("--dry-run --save-plan plan.json").exits(0);
    sandbox.apply("--plan plan.json -e v=two").exits(1).has_hosts("a=refused b=refused c=refused");
    sandbox.write("b", "drift").write("c", "drift");
    let ran = sandbox.run("apply --plan plan.json -i hosts.yaml -o json").exits(1);
    ran.has_hosts("a=changed b=refused c=refused").says("differ from those in the saved plan").says("approves none");
    assert_eq!(["a", "b"].map(|name| sandbox.read(name).unwrap()), ["one", "drift"]);
    sandbox.apply("--plan plan.json -l a").exits(0).has_hosts("a=ok");
}

#[test]
fn a_step_that_the_dry_run_could_not_foresee_is_held_to_its_definition() {
    let sandbox = Sandbox::new();
    let steps = "inputs: {v: {default: one}}\nsteps:\n  - command: {run: cat >$ROOT/first, stdin: x, creates: $ROOT/first}\n  - command: {run: 'echo {{ v }} >$ROOT/second', unless: test -e $ROOT/second}";
    sandbox.playbook(steps).apply("--dry-run --save-plan plan.json").exits(0).has_steps("changed maybe");
    sandbox.apply("--plan plan.json -e v=two").exits(1).says("differ from");
    sandbox
        .playbook(&steps.replace("stdin: x", "stdin: y"))
        .apply("--plan plan.json")
        .exits(1)
        .says("playbook has changed");
    sandbox.playbook(steps).apply("--plan plan.json").exits(0).has_steps("changed changed");
}

#[test]
fn a_plan_holds_templates_answers_and_hosts_to_what_was_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("t.j2", "shown").playbook(
        "steps:\n  - command: {run: touch $ROOT/a, creates: $ROOT/a}\n  - file: {path: $ROOT/b, template: t.j2}",
    );
    sandbox.apply("--dry-run --save-plan plan.json").exits(0).has_steps("changed maybe");
    sandbox.write("t.j2", "other").apply("--plan plan.json").exits(1).has_hosts("here=refused");

    // It answers as in the dry run until the moment of the change.
    sandbox.playbook("steps:\n  - {query: 'echo >>$ROOT/n; expr $(wc -l <$ROOT/n) / 4; true', register: q}\n  - file: {path: $ROOT/b, content: '{{ q.stdout }}'}");
    sandbox.apply("--dry-run --save-plan plan.json").exits(0);
    sandbox.apply("--plan plan.json").exits(1).says("has come to differ");
    assert_eq!(sandbox.read("b"), None);
    sandbox.hosts(&["there"]);
    sandbox.apply("--plan plan.json").exits(2).says("changes for here");
}

#[test]
fn a_plan_of_the_first_format_still_opens() {
    let sandbox = Sandbox::new();
    let plan = std::fs::read_to_string(repository("tests/cli/plan-v1.json")).unwrap();
    sandbox.playbook(PLAYBOOK).write("plan.json", &plan).apply("--plan plan.json").exits(1).has_hosts("here=refused");
    sandbox
        .write("plan.json", &plan.replace("\"version\": 1", "\"version\": 2"))
        .apply("--plan plan.json")
        .exits(2)
        .says("newer rkefix");
    sandbox
        .write("plan.json", &plan.replace("\"test\"", "\"other\""))
        .apply("--plan plan.json")
        .exits(2)
        .says("for the playbook other");
    sandbox.write("plan.json", &plan[..60]).apply("--plan plan.json").exits(2).says("no saved plan");
    sandbox.apply("--dry-run --save-plan nowhere/plan.json").exits(2).says("cannot write");
    sandbox.apply("--save-plan plan.json").exits(2).says("--dry-run");
}

const HOSTILE: &str = "```\n<img src=x> @all [a](b) ]]></failure> &amp; \x1b[2J\x01\n````";

#[test]
fn a_hosts_text_stays_text_in_markdown_and_xml() {
    let sandbox = Sandbox::new();
    sandbox.write("f", HOSTILE).write("log", &format!("level=fatal {}", HOSTILE.replace('\n', " ")));
    sandbox.playbook("steps:\n  - {query: cat $ROOT/f, register: seen}\n  - {name: 'Saw {{ seen.stdout }}', file: {path: $ROOT/f, content: x}}");
    for (command, code) in [("apply play.yaml -i hosts.yaml --dry-run --fail-on-change", 3), ("doctor --log log", 3)] {
        let markdown =
            sandbox.run(&format!("{command} -o markdown --color always")).exits(code).never_says("\x1b").stdout;
        let (mut in_block, mut quoted) = (false, false);
        for event in pulldown_cmark::Parser::new(&markdown) {
            use pulldown_cmark::{Event, Tag, TagEnd};
            match event {
                Event::Start(Tag::CodeBlock(_)) => in_block = true,
                Event::End(TagEnd::CodeBlock) => in_block = false,
                Event::Text(text) if in_block => quoted |= text.contains("<img"),
                Event::Text(text) => assert!(!text.contains('@'), "{markdown}"),
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => panic!("{markdown}"),
                _ => {}
            }
        }
        assert!(quoted, "{markdown}");

        let xml = sandbox.run(&format!("{command} -o junit")).exits(code).stdout;
        let document = roxmltree::Document::parse(&xml).unwrap();
        let failures: Vec<_> = document.descendants().filter(|node| node.has_tag_name("failure")).collect();
        assert!(failures.len() == 1 && failures[0].text().unwrap().contains("]]></failure> &amp;"), "{xml}");
    }
}

#[test]
fn markdown_fits_a_comment() {
    let sandbox = Sandbox::new();
    sandbox.playbook("steps:\n  - {file: {path: '$ROOT/{{ item }}', content: \"{{ 'é\\n' * 9000 }}\"}, loop: '{{ range(9) | list }}'}");
    let ran = sandbox.run("apply play.yaml -i hosts.yaml --dry-run -o markdown").exits(0).says("left out").says("/8`");
    assert!(ran.stdout.len() < 65_536 && ran.stdout.matches("```").count().is_multiple_of(2));
}
