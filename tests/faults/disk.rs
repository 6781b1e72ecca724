//! A disk that is full, read-only or not there: what must be written fails with its cause, and the rest works.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::run;
use crate::support::klane::{Demo, Klane};

const SEARCH: &str = "search orders.dlq @offset<20";
const RESET: &str = "reset offsets analytics --writable --yes --to";

/// A tmpfs in a mount namespace of its own, since permissions do not stop root. A shell in there keeps it.
struct Disk {
    shell: Child,
    mount_point: TempDir,
}

impl Disk {
    fn new() -> Self {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut disk = Self { shell: command.spawn().unwrap(), mount_point: TempDir::new().unwrap() };
        // A sync leaves 64 MB free.
        disk.mount("-t tmpfs -o size=80m tmpfs");
        disk
    }

    fn mount(&mut self, arguments: &str) {
        let place = self.mount_point.path().display();
        let mut status = String::new();
        writeln!(self.shell.stdin.as_mut().unwrap(), "mount {arguments} '{place}'; echo $?").unwrap();
        BufReader::new(self.shell.stdout.as_mut().unwrap()).read_line(&mut status).unwrap();
        assert_eq!(status, "0\n", "mount {arguments}");
    }

    /// As seen from outside the namespace.
    fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/root{}/{name}", self.shell.id(), self.mount_point.path().display()).into()
    }

    fn fill(&self) {
        let mut filler = File::options().create(true).append(true).open(self.path("filler")).unwrap();
        let error = std::io::copy(&mut std::io::repeat(0), &mut filler).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        drop(self.shell.stdin.take());
        let _ = self.shell.wait();
    }
}

fn keeping_data_in(demo: &Demo, folder: PathBuf) -> Klane {
    Klane::new(&["-b", &demo.bootstrap, "--data-dir", folder.to_str().unwrap()])
        .config("[tuning]\nrequest_timeout = '60s'\nconsume_timeout = '60s'")
        .env("KLANE_LOG", "debug")
}

fn commit(klane: &Klane) -> Value {
    run(klane, "group analytics").row()["partitions"][0]["committed"].clone()
}

/// Every store is written to. Gives the export's file.
fn write_everything(klane: &Klane, disk: &Disk, number: u32) -> PathBuf {
    let file = disk.path("orders.json");
    run(klane, "index sync orders.dlq").exits(0);
    run(klane, &format!("saved add s{number} orders a")).exits(0);
    run(klane, &format!("{RESET} {number}")).exits(0);
    run(klane, "history record --for 1ms").exits(0);
    run(klane, &format!("export orders.dlq @offset<{number} --overwrite --file {}", file.display())).exits(0);
    file
}

fn writing_fails_and_reading_works(demo: &Demo, klane: &Klane, cause: &str, index_code: &str) {
    let before = commit(klane);
    run(klane, "index sync customers").fails(index_code, &["--data-dir"]);
    run(klane, "saved add other orders b").fails("searches", &[cause, "--data-dir"]);
    run(klane, &format!("{RESET} 9")).fails("store", &[cause, "changes nothing"]);
    assert_eq!(commit(klane), before);
    let changed = run(klane, "changed");
    assert!(matches!(changed.status, Some(2 | 3)) && changed.stderr.contains(cause), "{changed:?}");

    let search = run(klane, SEARCH).exits(0);
    assert_eq!(search.stdout, run(&demo.klane(), SEARCH).stdout);
    assert!(search.messages("error").is_empty() && search.summary()["complete"] == true);

    let mut pty = klane.on_terminal(&["-t", "orders.dlq"]);
    pty.wait_for("ord-");
    pty.press("/@offset<3\r");
    pty.wait_for("3 matches");
    pty.press(":save-query mine\r");
    pty.wait_for("Cannot use the");
    pty.press(":q\r");
    assert_eq!(pty.process.exit_code(), 0);
    pty.assert_restored();
}

/// What was stored before the disk failed is still served, and all goes on once it is mended.
fn nothing_is_lost(spoil: fn(&mut Disk), mend: fn(&mut Disk), cause: &str, index_code: &str) {
    let demo = Demo::start();
    let mut disk = Disk::new();
    let klane = keeping_data_in(&demo, disk.path("data"));
    let file = write_everything(&klane, &disk, 5);
    let exported = fs::read(&file).unwrap();

    spoil(&mut disk);
    writing_fails_and_reading_works(&demo, &klane, cause, index_code);
    run(&klane, &format!("export orders.dlq --overwrite --file {}", file.display())).fails("output", &["orders.json"]);
    assert!(fs::read(&file).unwrap() == exported);
    assert_eq!(run(&klane, SEARCH).summary()["scanned"], 0);
    assert_eq!(run(&klane, "saved").exits(0).column("name"), ["s5"]);
    assert_eq!(run(&klane, "journal").exits(0).column("state"), ["done"]);
    assert!(run(&klane, "index status").exits(0).column("topic").contains(&json!("orders.dlq")));

    mend(&mut disk);
    write_everything(&klane, &disk, 6);
    assert_eq!(run(&klane, "index sync customers --max-records 50").exits(0).row()["records"], 50);
    assert_eq!(run(&klane, "journal").exits(0).column("state"), ["done", "done"]);
    assert!(run(&klane, SEARCH).exits(0).messages("warning").is_empty());
}

#[test]
#[ignore = "needs a mount namespace: run lab/test"]
fn mounted_full_disk_loses_nothing() {
    nothing_is_lost(|disk| disk.fill(), |disk| fs::remove_file(disk.path("filler")).unwrap(), "No space", "disk_full");
}

#[test]
#[ignore = "needs a mount namespace: run lab/test"]
fn mounted_full_disk_fails_an_answer_that_does_not_fit_in_memory() {
    let demo = Demo::start();
    let disk = Disk::new();
    let klane = keeping_data_in(&demo, disk.path("")).config("[tuning]\naggregate_bytes = '20KB'");
    let lines = ["count customers --group-by @key", "latest customers", "reconcile customers customers"];
    disk.fill();
    for line in lines {
        assert_eq!(run(&klane, line).fails("disk_full", &["temporary file", "--data-dir"]).stdout, "");
    }
    run(&klane, "count customers --group-by vip").exits(0);
}

#[test]
#[ignore = "needs a mount namespace: run lab/test"]
fn mounted_read_only_disk_loses_nothing() {
    let spoil = |disk: &mut Disk| disk.mount("-o remount,ro");
    let mend = |disk: &mut Disk| disk.mount("-o remount,rw");
    nothing_is_lost(spoil, mend, "Read-only", "index_failed");
}

#[test]
#[ignore = "needs a mount namespace: run lab/test"]
fn mounted_full_disk_gets_its_space_back_from_a_dropped_index() {
    let demo = Demo::start();
    let disk = Disk::new();
    let klane = keeping_data_in(&demo, disk.path("data"));
    run(&klane, "index sync orders.dlq").exits(0);
    disk.fill();
    run(&klane, "index drop --all").exits(0);
    fs::write(disk.path("room"), "again").unwrap();
    assert_eq!(run(&klane, "index status").exits(0).stdout, "");
}

#[test]
fn a_data_folder_that_cannot_be_made_costs_only_what_is_stored() {
    let demo = Demo::start();
    let file = tempfile::NamedTempFile::new().unwrap();
    let klane = keeping_data_in(&demo, file.path().join("data"));
    writing_fails_and_reading_works(&demo, &klane, "Not a directory", "index_failed");
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_finds_no_room_is_an_error_and_never_called_complete() {
    let demo = Demo::start();
    for line in
        ["export orders.dlq", "export orders.dlq --format csv", "get orders 0 0", SEARCH, "topics", "tail orders"]
    {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let output = demo.klane().command(&Vec::from_iter(line.split(' '))).stdout(full).output().unwrap();
        let told = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && told.contains("No space"), "{line}: {output:?}");
        assert!(!told.contains(r#""complete":true"#), "{line}: {told}");
    }
}
