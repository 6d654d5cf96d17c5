use std::fs::File;
use std::io::{ErrorKind, Write};

use netwright::buffer::{FileRegion, OutBuf};

fn digits() -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(b"0123456789").unwrap();
    file
}

#[test]
fn chunks_cover_the_region_and_no_more() {
    let mut region = FileRegion::new(digits(), 2, 7);
    assert_eq!([(); 3].map(|()| region.read_chunk(4).unwrap()), ["2345", "678", ""]);
    assert_eq!(FileRegion::whole(digits()).unwrap().len(), 10);
}

#[test]
fn a_file_shorter_than_its_region_is_an_error() {
    let mut region = FileRegion::new(digits(), 8, 5);
    let error = region.read_chunk(100).unwrap_err();
    assert_eq!((error.kind(), region.len()), (ErrorKind::UnexpectedEof, 5));
    assert!(error.to_string().contains("13"), "{error}");
}

#[test]
fn a_directory_is_refused() {
    let directory = tempfile::tempdir().unwrap();
    let error = FileRegion::whole(File::open(directory.path()).unwrap()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[test]
#[should_panic(expected = "holds a file region")]
fn a_file_cannot_be_frozen() {
    OutBuf::from(FileRegion::new(digits(), 0, 1)).freeze();
}
