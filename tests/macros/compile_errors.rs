//! The compile errors. `TRYBUILD=overwrite` records them anew.
//!
//! This test belongs to the `netwright-macros` package, so that trybuild builds few dependencies.

use std::fs;

const CASES: &str = "../tests/macros/ui";

#[test]
fn mistakes_give_the_recorded_errors() {
    trybuild::TestCases::new().compile_fail(format!("{CASES}/*.rs"));
    for entry in fs::read_dir(CASES).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let recorded = fs::read_to_string(path.with_extension("stderr")).unwrap();
            assert_errors_are_the_marked_ones(&fs::read_to_string(&path).unwrap(), &recorded);
        }
    }
}

/// A case marks each line that must get an error with `//~ words of the error`, with a further `~` for a
/// second error. So recording cannot let in an extra error, or one in the wrong place.
fn assert_errors_are_the_marked_ones(source: &str, recorded: &str) {
    let marks = source.lines().filter_map(|line| Some((line.split_once("//~")?.1, line.trim())));
    let marks: Vec<_> =
        marks.flat_map(|(mark, line)| mark.split('~').map(move |words| (words.trim(), line))).collect();
    let errors: Vec<_> = recorded.split("\n\n").collect();
    assert_eq!(errors.len(), marks.len(), "one error for each mark:\n{recorded}");
    for (error, (words, line)) in errors.into_iter().zip(marks) {
        let quoted = error.lines().nth(3).unwrap();
        assert!(quoted.ends_with(line), "not on the line `{line}`:\n{error}");
        let mut own_words = error.lines().filter(|line| !line.contains("//~"));
        assert!(own_words.any(|line| line.contains(words)), "does not say {words}:\n{error}");
    }
}
