//! Keeps the manual true. The tutorial builds one file in steps and has tests of its own, which doctests
//! cannot do, so its programs are modules here.

#[allow(dead_code, reason = "its `main` serves for ever")]
mod scores;
#[allow(dead_code, reason = "its `main` serves for ever")]
mod shout;

use netwright::channel::ChannelConfig;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The README and every page under `docs/`, with their text.
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain([root.join("README.md")]).filter(|path| path.extension() == Some("md".as_ref()));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Each part of `text` that lies between `open` and the next `close`.
fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

#[test]
fn the_tutorial_shows_exactly_the_programs_that_are_tested() {
    let blocks: Vec<_> = between(include_str!("../../docs/tutorial.md"), "```rust\n", "```").collect();
    assert_eq!(blocks[0], include_str!("shout.rs"));
    assert_eq!(blocks[1..].join("\n"), include_str!("scores.rs"));
}

#[test]
fn every_other_page_with_rust_in_it_is_a_doctest() {
    for (path, text) in pages() {
        let name = path.file_name().unwrap().to_str().unwrap();
        let listed = name == "tutorial.md" || include_str!("../support/manual.rs").contains(name);
        assert!(listed || !text.contains("```rust"), "{name} is not in tests/support/manual.rs");
    }
}

#[test]
fn links_lead_to_files_and_headings_that_exist() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (path, text) in pages() {
        for link in between(&text, "](", ")").filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                let page = fs::read_to_string(&target).unwrap();
                page.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{}: {link}", path.display());
        }
    }
}

#[test]
fn the_table_gives_the_real_defaults_of_a_channel() {
    let size = |bytes: usize| match bytes {
        0..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{} KiB", bytes >> 10),
        _ => format!("{} MiB", bytes >> 20),
    };
    let time = |time: Duration| format!("{} s", time.as_secs());
    let switch = |on: bool| if on { "On" } else { "Off" }.to_owned();
    let config = ChannelConfig::default();
    let reads = config.read_sizes;
    let rows = [
        ("low_water_mark", size(config.low_water_mark)),
        ("high_water_mark", size(config.high_water_mark)),
        ("max_pending", size(config.max_pending)),
        ("back_pressure", switch(config.back_pressure)),
        ("write_spin_count", config.write_spin_count.to_string()),
        ("auto_close", switch(config.auto_close)),
        ("auto_read", switch(config.auto_read)),
        ("max_reads", config.max_reads.to_string()),
        ("read_sizes", [reads.minimum, reads.initial, reads.maximum].map(size).join(", ")),
        ("max_undecoded", size(config.max_undecoded)),
        ("allow_half_closure", switch(config.allow_half_closure)),
        ("reply_timeout", time(config.reply_timeout)),
        ("close_timeout", time(config.close_timeout)),
        ("drain_timeout", time(config.drain_timeout)),
        ("connect_timeout", time(config.connect_timeout)),
        ("max_switch_depth", config.max_switch_depth.to_string()),
    ];
    for (name, value) in rows {
        let row = format!("| `{name}` | {value} |");
        assert!(include_str!("../../docs/defaults.md").contains(&row), "no row {row}");
    }
}
