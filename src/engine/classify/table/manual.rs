//! The manual's page of rules, written from the tables.

use super::{Row, TABLES, class_named};

const INTRODUCTION: &str = "# Rules

The class of each program that the gate knows. A program that is not here is `exec.unclassified`.
Paths among the arguments are judged as well, and so is any command that a program starts.
[Classes](classes.md) says how, and how to add a program. A name in brackets holds what several
programs share.

This page is generated from `src/engine/classify/table/*.rules`. To renew it, run
`UPDATE_DOCS=1 cargo test --test it rules_page`.
";

/// The text of `docs/rules.md`.
pub fn rules_page() -> String {
    let mut page = String::from(INTRODUCTION);
    for section in TABLES.split("## ").skip(1) {
        let (title, text) = section.split_once('\n').unwrap_or_default();
        page += &format!("\n## {title}\n\n| Command | Class | Except |\n|---|---|---|\n");
        let rows = std::iter::successors(Row::first_in(text), |row| Row::first_in(row.below));
        let mut above: Vec<&str> = Vec::new();
        for row in rows {
            above.truncate(row.indent / 2);
            let prefix: String = above.iter().flat_map(|name| [name, " "]).collect();
            page += &format!(
                "| `{prefix}{}` | {} | {} |\n",
                row.names.replace('|', "`, `"),
                described(row.class()),
                exceptions(&row).join("; ")
            );
            above.push(row.names.split('|').next().unwrap_or_default());
        }
    }
    page
}

fn described(class: &str) -> String {
    class_named(class).map_or("by its arguments".into(), |class| format!("`{class}`"))
}

fn exceptions(row: &Row) -> Vec<String> {
    let operands = row
        .attribute("+")
        .map(|class| format!("with other arguments: {}", described(class)));
    let flags = row.flags().filter_map(|flag| {
        let class = flag.after('!').or(flag.after('~'))?;
        Some(format!(
            "`{}`: {}",
            flag.spellings().collect::<Vec<_>>().join("`, `"),
            described(class)
        ))
    });
    let like = row
        .attribute("like=")
        .map(|others| format!("otherwise as `{}`", others.replace(',', "`, `")));
    operands.into_iter().chain(flags).chain(like).collect()
}
