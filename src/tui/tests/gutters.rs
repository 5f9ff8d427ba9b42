//! Whatever an agent writes, it cannot pose as the console.

use std::sync::Arc;

use serde_json::{Value, json};

use super::rig::{Rig, finding};
use crate::engine::call::Subagent;
use crate::engine::classify::Finding;
use crate::engine::gate::{Circumstances, Details};
use crate::engine::loss::Loss;
use crate::tui::project::Asked;

/// Its letter is in no word of ours.
const POSING: &str = "ZZ, ZZZ ZZZZ  Z ZZZZZ ZZ ZZZZZZZZZZZZZZZZZZZZZZZZZZZ Z ZZZ";

/// A question with `POSING` wherever an agent has a say. One that a floor asks cannot stand.
fn posing(payload: Value, has_floor: bool) -> Rig {
    let mut rig = Rig::new();
    rig.ask(POSING, POSING, payload, finding("deps.add", POSING, None));
    let known = rig.project.questions.pop().unwrap();
    let findings = ["deps.add", "exec.local"].map(|class| Finding {
        rule: POSING.into(),
        ..finding(class, POSING, None)
    });
    let call = Circumstances {
        tool: POSING.into(),
        cwd: POSING.into(),
        session: Some(POSING.into()),
        subagent: Some(Subagent {
            id: POSING.into(),
            kind: Some(POSING.into()),
        }),
        claim: Some(POSING.into()),
        floor: has_floor.then(|| POSING.into()),
        findings: findings.into(),
        ..Circumstances::default()
    };
    let mut question = known.question.clone();
    question.actor = format!("agent:{POSING}");
    let details = Arc::new(Details {
        summary: POSING.into(),
        circumstances: Some(call),
    });
    rig.project.questions.push(Arc::new(Asked {
        question,
        details,
        ..*known
    }));
    rig.publish();
    rig
}

#[track_caller]
fn assert_guttered(rig: &mut Rig) {
    for columns in (36..110).step_by(3) {
        let screen = rig.at(columns, 90);
        let leads: Vec<_> = screen.lines().filter_map(|it| it.split_once('Z')).collect();
        let is_guttered = |(lead, _): &(&str, &str)| lead.contains(['│', '┆']);
        assert!(leads.len() > 1 && leads.iter().all(is_guttered), "{screen}");
    }
}

#[test]
fn no_row_of_a_question_has_an_agents_text_without_a_gutter() {
    for payload in [
        json!({ "tool": POSING }),
        json!({ "command": POSING, "cwd": POSING }),
        json!({ "file": POSING, "content": POSING }),
        json!({ "patch": format!("*** Delete File: {POSING}\n{POSING}") }),
    ] {
        let mut rig = posing(payload, true);
        rig.would_lose(Loss::Commits {
            branch: POSING.into(),
            commits: vec![POSING.into()],
        });
        assert_guttered(&mut rig);
    }
}

#[test]
fn nor_has_a_row_of_the_terms_that_are_made_from_it() {
    let mut rig = posing(json!({}), false);
    rig.press("a");
    rig.offer(&[1]);
    rig.press("j");
    rig.shows("any `ZZ");
    assert_guttered(&mut rig);
}
