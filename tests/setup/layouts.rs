//! The core alone: however a file is laid out, undoing gives its bytes back with no saved copy.

use acpscope::setup::{AgentChoice, AgentDecision, EarlierOptions, Editor, WrapRequest, plan_undo, plan_wrap};

const GAPS: &[&str] = &["", "", " ", "\t", "\n  ", "\r\n\t", "\n\n", " /* , ] */ ", " // \"a\", }\n"];

fn request(options: &[&str]) -> WrapRequest {
    WrapRequest {
        proxy: "/bin/acpscope".into(),
        launcher: "/bin/acpscope-debugger".into(),
        options: options.iter().map(|option| option.to_string()).collect(),
        earlier_options: EarlierOptions::Replace,
        choice: AgentChoice::default(),
        home: "/home/é".into(),
        is_windows: false,
    }
}

/// Each space becomes some gap, and each `?` a trailing comma or nothing.
fn lay_out(template: &str, random: &mut fastrand::Rng) -> String {
    let spell = |c: char| match c {
        ' ' => GAPS[random.usize(..GAPS.len())].to_owned(),
        '?' => if random.bool() { "," } else { "" }.to_owned(),
        _ => c.to_string(),
    };
    template.chars().map(spell).collect()
}

#[test]
fn undo_is_exact_for_any_layout() {
    let zed = r#" { "agent_servers" : { "a" : { "command" : "~/a" ? } , "b" : { "args" : [ ] , "command" : "\u0062" , "env" : { } ? } , "c" : { "command" : "c" , "args" : [ "--" , "x" ? ] ? } ? } } "#;
    let acpx = r#" { "agents" : { "a" : { "argv" : [ "a" ? ] } , "b" : { "command" : "\tb\t--\t\"é\"" } , "c" : { "argv" : [ "c" , "x" ] } } } "#;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        for (editor, template) in [(Editor::Zed, zed), (Editor::Acpx, acpx)] {
            let original = lay_out(template, &mut random);
            let mut text = original.clone();
            for options in [&["--tape"][..], &["--notify", "a -- b", "--snapshots"], &[]] {
                let plan = plan_wrap(editor, &text, &[], &request(options)).unwrap();
                assert!(
                    plan.agents.len() == 3 && plan.agents.iter().all(|agent| agent.decision.uses_proxy()),
                    "{text}"
                );
                text = plan.text.unwrap();
                assert_eq!(plan_wrap(editor, &text, &[], &request(options)).unwrap().text, None);
                let undone = plan_undo(editor, &text, &AgentChoice::default(), "/home/é").unwrap();
                assert_eq!(undone.text.as_ref(), Some(&original), "{text}");
            }
        }
    }
}

#[test]
fn vs_code_on_windows_quotes_nothing() {
    let text = r#"{"acp.agents": {"a": {"command": "npx", "args": ["agent"]}}}"#;
    for (proxy, is_left) in [(r"C:\Users\Ann Lee\acpscope.exe", true), (r"C:\Users\Ann\acpscope.exe", false)] {
        let request = WrapRequest { proxy: proxy.into(), is_windows: true, ..request(&["--tape"]) };
        let plan = plan_wrap(Editor::VsCode, text, &[], &request).unwrap();
        assert_eq!(matches!(plan.agents[0].decision, AgentDecision::Leave { .. }), is_left);
    }
}
