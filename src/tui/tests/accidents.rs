//! The rules that keep an answer from being given by accident.

use std::sync::Arc;

use super::rig::{Rig, key};
use crate::engine::gate::Answer;
use crate::engine::loss::Loss;
use crate::engine::state::Status;
use crate::tui::message::{Decision, Message};

const NONE: [u64; 0] = [];

#[test]
fn every_answer_arms_600_ms_after_the_first_drawing() {
    for keys in ["y", "n", "w", "rno\n", "xn"] {
        for (wait, answered) in [(599, 0), (600, 1)] {
            let mut rig = Rig::new();
            rig.wait(5000);
            rig.ask_to_run("a");
            rig.wait(wait);
            rig.press(keys);
            assert_eq!(rig.decided.len(), answered, "{keys}");
        }
    }
}

#[test]
fn no_key_lands_on_the_question_that_replaces_an_answered_one() {
    for (first, second) in [
        ("y", "n"),
        ("n", "n"),
        ("w", "w"),
        ("n", "y"),
        ("n", "rno\n"),
    ] {
        let mut rig = Rig::with(&["a", "b"]);
        rig.wait(1000);
        rig.press(first);
        rig.wait(3000);
        rig.settle(1, Status::Rejected);
        rig.press(second);
        rig.shows("Too soon");
        assert_eq!(rig.answered(), [1]);
    }
}

#[test]
fn a_key_meant_for_marks_that_have_just_ended_spares_the_selection() {
    let mut rig = Rig::with(&["a", "b"]);
    rig.press("x");
    rig.wait(1000);
    rig.settle(1, Status::Expired);
    rig.press("n");
    assert_eq!((rig.selected(), rig.answered()), (2, vec![]));
}

#[test]
fn a_denial_waits_after_stray_typing_but_not_after_reading() {
    for (keys, answered) in [("then", 0), ("how", 0), (" bvn", 1)] {
        let mut rig = Rig::with(&["a"]);
        rig.wait(1000);
        rig.press(keys);
        assert_eq!(rig.decided.len(), answered, "{keys}");
    }
}

#[test]
fn granting_waits_until_what_is_at_stake_has_been_looked_at() {
    let mut rig = Rig::new();
    rig.is_slow = true;
    rig.ask_to_run("a");
    rig.wait(1500);
    rig.shows("Finding what is at stake");
    rig.press("ya");
    assert!(rig.decided.is_empty() && rig.model.dialog.is_none());
    for why in ["a guess", "another guess"] {
        rig.wait(1000);
        rig.would_lose(Loss::Unknown(why));
        rig.press("y");
        assert_eq!(rig.answered(), NONE);
    }
    rig.wait(1000);
    rig.would_lose(Loss::Unknown("another guess"));
    rig.press("y");
    assert_eq!(rig.answered(), [1]);
}

#[test]
fn no_standing_grant_is_made_over_a_change_that_its_dialog_hides() {
    let mut rig = Rig::with(&["a"]);
    rig.would_lose(Loss::Unknown("a little"));
    rig.wait(1000);
    rig.press("a");
    rig.offer(&[]);
    rig.wait(1000);
    rig.would_lose(Loss::Unknown("a lot"));
    rig.shows("a lot");
    rig.press("y");
    assert!(rig.decided.is_empty() && rig.model.dialog.is_none());
}

#[test]
fn what_is_at_stake_must_have_been_on_screen() {
    let mut rig = Rig::with(&["a"]);
    rig.size = (60, 10);
    rig.would_lose(Loss::LeftBehind(
        ["a", "b", "c", "last"].map(String::from).into(),
    ));
    rig.wait(1000);
    rig.press("y");
    assert_eq!(rig.answered(), NONE);
    rig.press(">");
    rig.shows("At stake");
    rig.shows("│ last");
    rig.wait(1000);
    rig.press("y");
    assert_eq!(rig.answered(), [1]);
}

#[test]
fn a_held_key_grants_one_question() {
    let mut rig = Rig::with(&["a", "b", "c"]);
    rig.wait(600);
    rig.press("y");
    rig.settle(1, Status::Granted);
    rig.wait(660);
    for _ in 0..100 {
        rig.press("y");
        rig.wait(40);
    }
    assert_eq!(
        rig.decided,
        [(vec![1], Decision::Answer(Answer::Grant(None)), None)]
    );
    rig.wait(700);
    rig.press("y");
    assert_eq!(rig.answered(), [1, 2]);
}

#[test]
fn whatever_takes_the_eye_away_restarts_the_wait() {
    let distractions: [fn(&mut Rig); 8] = [
        |rig| rig.press("b"),
        |rig| rig.press("/\n"),
        |rig| rig.send(Message::Focus(true)),
        |rig| rig.press("j"),
        |rig| rig.press("?\x1b"),
        |rig| rig.press("21"),
        |rig| rig.press("ok"),
        |rig| {
            rig.at(10, 3);
            rig.wait(1000);
            rig.at(80, 24);
        },
    ];
    for distract in distractions {
        let mut rig = Rig::with(&["a", "b"]);
        rig.wait(1000);
        distract(&mut rig);
        rig.press("y");
        assert_eq!(rig.answered(), NONE);
        rig.shows("Too soon");
    }
}

#[test]
fn a_jump_to_the_end_and_a_grant_cannot_be_typed_blind() {
    let mut rig = Rig::with(&[&"echo\n".repeat(60)]);
    rig.wait(1000);
    rig.press(">y");
    assert_eq!(rig.answered(), NONE);
}

#[test]
fn neither_a_sentence_nor_a_reach_just_chosen_makes_a_standing_grant() {
    for keys in ["so say", "jy"] {
        let mut rig = Rig::with(&["a"]);
        rig.press("a");
        rig.offer(&[]);
        rig.wait(1000);
        rig.press(keys);
        assert_eq!(rig.answered(), NONE);
        rig.wait(1000);
        rig.press("y");
        assert_eq!(rig.answered(), [1]);
    }
}

#[test]
fn the_part_that_asks_is_one_key_away_in_a_long_command() {
    let (mut rig, padding) = (Rig::new(), "echo fine; ".repeat(400));
    let command = format!("{padding}pip install it; {padding}");
    let span = padding.len()..padding.len() + 14;
    rig.ask_about(&command, "deps.add", "installs a package", span);
    assert!(!rig.screen.contains("^^^"));
    rig.press("]");
    rig.shows("^^^");
}

#[test]
fn enter_pasted_text_and_quitting_answer_nothing() {
    let mut rig = Rig::with(&["a"]);
    rig.wait(1000);
    rig.send(Message::Paste("ynw".into()));
    rig.press("\n\na");
    rig.wait(1000);
    rig.press("\n\x1bq");
    assert_eq!(rig.answered(), NONE);
}

#[test]
fn a_pasted_line_break_does_not_send_a_note() {
    let mut rig = Rig::with(&["a"]);
    rig.wait(1000);
    rig.press("r");
    rig.send(Message::Paste("not\nyet".into()));
    assert_eq!(rig.answered(), NONE);
    rig.press("\n");
    assert_eq!(
        rig.decided,
        [(
            vec![1],
            Decision::Answer(Answer::Reject),
            Some("not yet".into())
        )]
    );
}

#[test]
fn arrivals_and_departures_never_move_the_selection() {
    let mut rig = Rig::with(&["a", "b"]);
    rig.press("j");
    rig.ask_to_run("c");
    rig.settle(1, Status::Rejected);
    assert_eq!(rig.selected(), 2);
}

#[test]
fn a_key_binds_only_what_was_drawn() {
    let mut rig = Rig::with(&["a", "b"]);
    rig.wait(1000);
    for character in "jyn".chars() {
        rig.update(key(character));
    }
    assert_eq!(rig.answered(), NONE);
}

#[test]
fn a_note_stays_with_the_question_that_it_was_begun_for() {
    let mut rig = Rig::with(&["a", "b"]);
    rig.wait(1000);
    rig.press("r");
    rig.settle(1, Status::Expired);
    rig.press("no way\n");
    assert_eq!(rig.answered(), [1]);
}

#[test]
fn a_selection_that_ends_elsewhere_stays_until_the_person_moves() {
    let mut rig = Rig::with(&["a", "b", "c"]);
    rig.press("j");
    rig.settle(2, Status::Expired);
    rig.ask_to_run("d");
    rig.wait(5000);
    rig.press("ynw");
    rig.shows("Expired");
    assert_eq!((rig.selected(), rig.answered()), (2, vec![]));
    rig.press("j");
    assert_eq!((rig.selected(), rig.model.list().rows.len()), (3, 3));
}

#[test]
fn granting_is_off_until_the_end_has_been_on_screen() {
    for (size, keys) in [
        ((80, 24), ">"),
        ((60, 15), ">"),
        ((36, 8), ">"),
        ((80, 24), "      "),
    ] {
        let mut rig = Rig::new();
        rig.size = size;
        rig.ask_to_run(&format!("{}the-end", "echo\n".repeat(60)));
        rig.wait(1000);
        rig.press("ya");
        assert!(rig.decided.is_empty() && rig.model.dialog.is_none());
        rig.press(keys);
        rig.wait(1000);
        rig.press("y");
        assert_eq!(rig.answered(), [1], "{}", rig.screen);
    }
}

#[test]
fn a_broken_log_is_read_only() {
    let mut rig = Rig::with(&["a"]);
    rig.project.trouble = Some("line 3 of the log does not verify".into());
    rig.publish();
    rig.wait(1000);
    rig.press("ynwaXn");
    rig.shows("READ-ONLY");
    assert_eq!(rig.answered(), NONE);
}

#[test]
fn marks_deny_together_and_never_grant() {
    let mut rig = Rig::with(&["a", "b", "c"]);
    rig.press("xjx");
    rig.wait(1000);
    rig.press("y");
    assert_eq!(rig.answered(), NONE);
    rig.wait(1000);
    rig.press("n");
    assert_eq!(
        rig.decided,
        [(vec![1, 3], Decision::Answer(Answer::Reject), None)]
    );
}

#[test]
fn marking_all_leaves_out_what_is_hidden_or_comes_later() {
    let mut rig = Rig::with(&["pip one", "npm two", "pip three"]);
    rig.press("/PIP\nX");
    rig.shows("hides 1");
    rig.ask_to_run("pip four");
    rig.wait(1000);
    rig.press("n");
    assert_eq!(rig.answered(), [1, 3]);
}

#[test]
fn a_refused_answer_can_be_given_again() {
    let mut rig = Rig::with(&["a"]);
    for _ in 0..2 {
        rig.wait(1000);
        rig.press("n");
    }
    assert_eq!(rig.answered(), [1]);
    let failed = vec![rig.model.list().selected().unwrap().key()];
    rig.send(Message::Decided(Err("busy".into()), failed));
    rig.wait(1000);
    rig.press("n");
    assert_eq!(rig.answered(), [1, 1]);
}

#[test]
fn an_idle_console_sets_no_timer() {
    let mut rig = Rig::new();
    rig.wait(1000);
    assert_eq!(rig.model.next_tick(), None);
}

#[test]
fn no_keys_at_any_size_answer_without_a_wait_or_panic() {
    let (mut random, keys) = (
        fastrand::Rng::with_seed(1),
        "yanrwxXjkgG/ bJK<>[]v?1234\n\x1b\x1b\x1b",
    );
    let mut rig = Rig::with(&["a", "日本語 \u{202E}", &"long ".repeat(300)]);
    for _ in 0..600 {
        match random.u8(..30) {
            0 => rig.ask_to_run("more"),
            1 => rig.settle(
                random.u64(1..=rig.project.position.records()),
                Status::Spent,
            ),
            2 => rig.size = (random.u16(..130), random.u16(..30)),
            3 => rig.send(Message::Watching(Vec::new())),
            4 | 5 => rig.send(Message::Watching(vec![Arc::new(rig.project.clone())])),
            _ => rig.send(key(random
                .choice(keys.chars().collect::<Vec<_>>())
                .unwrap())),
        }
    }
    assert_eq!(rig.answered(), NONE);
}
