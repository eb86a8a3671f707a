//! The log reader must not panic on any bytes, and must not care where they are cut.
//!
//! `fuzz/run` runs this.
//!
//! The library exports only its command line, so the reader's modules are compiled in here.

#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../src/address.rs"]
mod address;
#[path = "../../src/limits.rs"]
mod limits;
#[path = "../../src/log/mod.rs"]
mod log;
#[path = "../../src/source.rs"]
mod source;

fn read_in_pieces(bytes: &[u8], size: usize) -> String {
    let (mut reader, mut ledger) = (log::Reader::default(), log::Ledger::default());
    for piece in bytes.chunks(size) {
        reader.feed(piece, &mut ledger);
    }
    let pending = ledger.pending();
    reader.finish(&mut ledger);
    let outcome = ledger.finish();
    for code in outcome.unresolved.iter().filter_map(log::Operation::code) {
        assert!(code.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.'));
    }
    format!("{pending:?} {outcome:?}")
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(read_in_pieces(bytes, usize::MAX), read_in_pieces(bytes, 1 + bytes.len() % 61));
});
