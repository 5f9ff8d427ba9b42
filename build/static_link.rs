//! Links an optimised Linux binary statically. Loading shared libraries is a quarter of a hook call.
//!
//! `crt-static` would do this, but `cargo install` takes no compiler flags from the package. So the
//! libraries that rustc asks for are answered by linker scripts, which name the static archives.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Each library that rustc links, and the archives that stand in for it.
const ARCHIVES: [(&str, &[&str]); 7] = [
    ("c", &["libc.a", "libgcc_eh.a", "libgcc.a"]),
    ("gcc_s", &["libgcc_eh.a"]),
    ("m", &["libm.a"]),
    ("dl", &["libdl.a"]),
    ("pthread", &["libpthread.a"]),
    ("rt", &["librt.a"]),
    ("util", &["libutil.a"]),
];

/// Needs threads and unwinding, as the hook does to turn a panic into a denial.
const PROBE: &str = "fn main() { assert!(std::thread::spawn(|| panic!()).join().is_err()) }";

pub fn emit() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=APPROVAL_LINK_DYNAMIC");
    let wanted = variable("PROFILE") == "release"
        && variable("TARGET") == variable("HOST")
        && variable("TARGET").ends_with("-linux-gnu")
        && ["APPROVAL_LINK_DYNAMIC", "RUSTC_LINKER"].map(variable) == ["", ""];
    // Some distributions ship the archives apart, and then the binary is linked as usual.
    let Some(scripts) = wanted.then(scripts).flatten() else {
        return Ok(());
    };
    let folder = PathBuf::from(variable("OUT_DIR"));
    for (library, script) in scripts {
        fs::write(folder.join(format!("lib{library}.a")), script)?;
    }
    let layout = folder.join("layout.ld");
    fs::write(&layout, hot_layout())?;
    fs::write(folder.join("probe.rs"), PROBE)?;
    let all = [
        format!("-L{}", folder.display()),
        "-static-pie".into(),
        format!("-T{}", layout.display()),
    ];
    // The user's flags may choose a linker that takes no layout, as mold, or rule all this out.
    let [without_layout @ .., _] = &all;
    let choices = [all.as_slice(), without_layout];
    let chosen = choices.into_iter().find(|flags| works(flags, &folder));
    for flag in chosen.unwrap_or_default() {
        println!("cargo::rustc-link-arg-bins={flag}");
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Whether the probe in `folder` links with these flags and the user's, and then runs.
fn works(flags: &[String], folder: &Path) -> bool {
    let succeeds = |command: &mut Command| command.output().is_ok_and(|it| it.status.success());
    succeeds(
        Command::new(variable("RUSTC"))
            .arg(folder.join("probe.rs"))
            .arg("--out-dir")
            .arg(folder)
            .args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'))
            .args(flags.iter().map(|flag| format!("-Clink-arg={flag}"))),
    ) && succeeds(&mut Command::new(folder.join("probe")))
}

/// Puts the functions that a hook call runs side by side, so that it maps few pages of a large
/// binary. `build/profile` writes the list. One that is out of date only costs time.
fn hot_layout() -> String {
    let names = include_str!("hot-functions.txt").lines();
    let section = |name: &str| {
        if name.ends_with(".o") {
            format!("    *libc.a:{name}(.text .text.*)\n")
        } else {
            format!("    *(.text.{name} .text.unlikely.{name})\n")
        }
    };
    let sections: String = names.map(section).collect();
    format!("SECTIONS {{\n  .text.hook : {{\n{sections}  }}\n}} INSERT BEFORE .text;\n")
}

fn scripts() -> Option<Vec<(&'static str, String)>> {
    locate("rcrt1.o")?;
    let script = |(library, archives): (&'static str, &[&str])| {
        let paths: Option<Vec<_>> = archives.iter().map(|name| locate(name)).collect();
        Some((library, format!("GROUP(\"{}\")\n", paths?.join("\" \""))))
    };
    ARCHIVES.into_iter().map(script).collect()
}

/// The compiler gives a bare name back when it has no such file.
fn locate(name: &str) -> Option<String> {
    let output = Command::new("cc")
        .arg(format!("-print-file-name={name}"))
        .output()
        .ok()?;
    let path = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    path.starts_with('/').then_some(path)
}
